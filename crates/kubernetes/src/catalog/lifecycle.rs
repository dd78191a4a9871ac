//! When each built-in API version was deprecated.

use porteiro_core::TypeName;

use crate::Platform;

/// The `apiVersion`, the kind or `*`, the minor version that deprecated it, and its successor.
const DEPRECATED: [(&str, &str, u8, &str); 2] = [
    ("v1", "ComponentStatus", 19, "the API server's /readyz"),
    ("v1", "Endpoints", 33, "EndpointSlice (discovery.k8s.io/v1)"),
];

pub fn deprecation(kind: TypeName<'_>, platform: Platform) -> Option<String> {
    let is_it =
        |api_version: &str, name: &str| TypeName::new(api_version, if name == "*" { kind.name } else { name }) == kind;
    let (.., since, successor) = DEPRECATED
        .iter()
        .find(|(api_version, name, since, _)| is_it(api_version, name) && *since <= platform.minor())?;
    Some(format!("{kind} is deprecated since Kubernetes 1.{since}; move to {successor}"))
}
