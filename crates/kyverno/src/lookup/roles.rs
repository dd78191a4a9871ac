//! The roles that are bound to a request's user.

use porteiro_core::Request;
use porteiro_core::value::Value;

use crate::admission::Admission;
use crate::formats::wildcard;

pub const BINDING_KINDS: [&str; 2] = ["RoleBinding", "ClusterRoleBinding"];

const UNKNOWN_ROLES: &str = "the user's roles were not checked against the cluster's bindings, which are not known; \
    give them with --context, and the user with --as";

#[derive(Clone, Default)]
pub struct Roles {
    /// Each as `namespace:name`.
    pub roles: Vec<String>,
    pub cluster_roles: Vec<String>,
}

impl Roles {
    pub fn of(admission: Admission<'_>) -> Roles {
        let mut found = admission.givens.map(|givens| givens.roles.clone()).unwrap_or_default();
        let sets = BINDING_KINDS.iter().filter_map(|kind| admission.context.objects("rbac.authorization.k8s.io", kind));
        if admission.request.origin.is_file() && sets.clone().all(|set| set.is_only_inputs) {
            admission.assume([UNKNOWN_ROLES.to_owned()]);
        }
        for (namespace, binding) in sets.flat_map(|set| set.iter()) {
            let is_user = |subject| is_subject(subject, namespace, admission.request, |name, own| name == own);
            if binding.value.get("subjects").items().iter().any(is_user) {
                let [kind, name] = ["kind", "name"].map(|field| binding.value.get("roleRef").get(field).text());
                match kind {
                    "Role" => found.roles.push(format!("{namespace}:{name}")),
                    _ => found.cluster_roles.push(name.to_owned()),
                }
            }
        }
        for names in [&mut found.roles, &mut found.cluster_roles] {
            names.sort();
            names.dedup();
        }
        found
    }

    /// An empty list of patterns asks for nothing.
    pub fn include(&self, roles: &[String], cluster_roles: &[String]) -> bool {
        [(roles, &self.roles), (cluster_roles, &self.cluster_roles)]
            .iter()
            .all(|(wanted, own)| wanted.is_empty() || own.iter().any(|name| wildcard::any_matches(wanted, name)))
    }
}

/// The namespace and the name, if `user` is a ServiceAccount.
pub fn service_account(user: &str) -> Option<(&str, &str)> {
    user.strip_prefix("system:serviceaccount:")?.split_once(':')
}

/// Whether an RBAC subject stands for the request's user. A ServiceAccount that names no namespace is in `namespace`.
pub fn is_subject(subject: &Value<'_>, namespace: &str, request: &Request<'_>, fits: fn(&str, &str) -> bool) -> bool {
    let name = subject.get("name").text();
    match subject.get("kind").text() {
        "ServiceAccount" => {
            let account = service_account(request.username());
            let namespace = subject.get("namespace").as_str().unwrap_or(namespace);
            account.is_some_and(|(own_namespace, own_name)| fits(namespace, own_namespace) && fits(name, own_name))
        }
        "Group" => request.groups().any(|group| fits(name, group)),
        _ => fits(name, request.username()),
    }
}
