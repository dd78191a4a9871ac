//! When each built-in API version came, was deprecated, and went.

use std::ops::RangeInclusive;

use porteiro_core::TypeName;

use crate::{MINORS, Platform};

const STILL: u8 = *MINORS.end();

/// What only some supported versions can serve: the `apiVersion`, the kind or `*`, and those minor versions.
const SERVED: [(&str, &str, RangeInclusive<u8>); 13] = [
    ("admissionregistration.k8s.io/v1alpha1", "*", 32..=STILL),
    ("admissionregistration.k8s.io/v1beta1", "*", 34..=STILL),
    ("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicy", 36..=STILL),
    ("admissionregistration.k8s.io/v1", "MutatingAdmissionPolicyBinding", 36..=STILL),
    ("certificates.k8s.io/v1", "ClusterTrustBundle", 37..=STILL),
    ("certificates.k8s.io/v1", "PodCertificateRequest", 37..=STILL),
    ("flowcontrol.apiserver.k8s.io/v1beta3", "*", 30..=31),
    ("networking.k8s.io/v1", "IPAddress", 33..=STILL),
    ("networking.k8s.io/v1", "ServiceCIDR", 33..=STILL),
    ("resource.k8s.io/v1", "DeviceTaintRule", 37..=STILL),
    ("resource.k8s.io/v1", "*", 34..=STILL),
    ("storage.k8s.io/v1", "VolumeAttributesClass", 34..=STILL),
    ("storagemigration.k8s.io/v1", "*", 37..=STILL),
];

/// The `apiVersion`, the kind or `*`, the minor version that deprecated it, and its successor.
const DEPRECATED: [(&str, &str, u8, &str); 3] = [
    ("flowcontrol.apiserver.k8s.io/v1beta3", "*", 29, "flowcontrol.apiserver.k8s.io/v1 before 1.32, which removes it"),
    ("v1", "ComponentStatus", 19, "the API server's /readyz"),
    ("v1", "Endpoints", 33, "EndpointSlice (discovery.k8s.io/v1)"),
];

fn selects(api_version: &str, name: &str, kind: TypeName<'_>) -> bool {
    (name == "*" || name == kind.name) && TypeName::new(api_version, kind.name) == kind
}

/// The minor versions that serve a built-in kind.
pub fn served_by(kind: TypeName<'_>) -> RangeInclusive<u8> {
    let listed = SERVED.iter().find(|(api_version, name, _)| selects(api_version, name, kind));
    listed.map_or(MINORS, |(.., minors)| minors.clone())
}

pub fn deprecation(kind: TypeName<'_>, platform: Platform) -> Option<String> {
    let (.., since, successor) = DEPRECATED
        .iter()
        .find(|(api_version, name, since, _)| selects(api_version, name, kind) && *since <= platform.minor())?;
    Some(format!("{kind} is deprecated since Kubernetes 1.{since}; move to {successor}"))
}
