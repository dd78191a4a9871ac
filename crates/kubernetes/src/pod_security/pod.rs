//! The Pod in a request: the object itself, or a workload's template.

use porteiro_core::value::{Field, Value};
use porteiro_core::{Operation, Request};

use super::Level;
use super::labels::Version;

const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// The fields that lead from the object to what has a Pod's `metadata` and `spec`.
pub fn path_in_object(request: &Request<'_>) -> Option<&'static [&'static str]> {
    Some(match (request.resource.group, request.resource.name, request.sub_resource) {
        ("", "pods", "" | "ephemeralcontainers") => &[],
        ("", "podtemplates", "") => &["template"],
        ("", "replicationcontrollers", "")
        | ("apps", "deployments" | "replicasets" | "statefulsets" | "daemonsets", "")
        | ("batch", "jobs", "") => &["spec", "template"],
        ("batch", "cronjobs", "") => &["spec", "jobTemplate", "spec", "template"],
        _ => return None,
    })
}

/// Whether there is nothing new to run: no Pod at all, a template as it was, or a Pod with the same images.
pub fn is_unchanged(request: &Request<'_>, path: &[&str]) -> bool {
    let new = request.object.at(path);
    let old = request.old_object.at(path);
    let same_images = |list: &str| {
        let [new, old] = [new, old].map(|pod| pod.get("spec").get(list).items().iter().map(identity));
        new.eq(old)
    };
    match request.operation {
        _ if new.get("spec").is_null() => true,
        Operation::Update if path.is_empty() => CONTAINER_LISTS.into_iter().all(same_images),
        Operation::Update => new == old,
        _ => false,
    }
}

fn identity<'v>(container: &'v Value<'_>) -> [&'v str; 2] {
    [container.get("name").text(), container.get("image").text()]
}

pub struct Pod<'v> {
    pub metadata: Field<'v>,
    pub spec: Field<'v>,
    /// The version of the standards that it is checked against.
    pub version: Version,
    pub level: Level,
}

impl<'v> Pod<'v> {
    pub fn new(pod: Field<'v>, version: Version, level: Level) -> Self {
        Pod { metadata: pod.field("metadata"), spec: pod.field("spec"), version, level }
    }

    /// Includes init and ephemeral containers.
    pub fn containers(&self) -> impl Iterator<Item = Field<'v>> + use<'v> {
        let spec = self.spec;
        CONTAINER_LISTS.into_iter().flat_map(move |list| spec.field(list).items())
    }

    /// A field of the Pod's own `securityContext`.
    pub fn own_setting(&self, name: &'v str) -> Field<'v> {
        self.spec.field("securityContext").field(name)
    }

    /// A field of each container's `securityContext`, whether it is set or not.
    pub fn container_settings(&self, name: &'v str) -> impl Iterator<Item = Field<'v>> + use<'v> {
        self.containers().map(move |container| container.field("securityContext").field(name))
    }

    /// A field of the Pod's `securityContext`, then of each container's.
    pub fn all_settings(&self, name: &'v str) -> impl Iterator<Item = Field<'v>> + use<'v> {
        std::iter::once(self.own_setting(name)).chain(self.container_settings(name))
    }

    /// The absent field of each container that neither has this setting nor inherits it from the Pod.
    pub fn unset(&self, name: &'v str) -> impl Iterator<Item = Field<'v>> + use<'v> {
        let is_inherited = self.own_setting(name).is_set();
        self.container_settings(name).filter(move |setting| !is_inherited && !setting.is_set())
    }

    /// Since v1.35, a Pod in its own user namespace may run as root, which is nobody on the node.
    pub fn is_spared_by_user_namespace(&self) -> bool {
        self.version >= 35 && self.spec.get("hostUsers").as_bool() == Some(false)
    }

    /// Since v1.25, a Windows Pod need not have the settings that only Linux knows.
    pub fn is_spared_linux_settings(&self) -> bool {
        self.version >= 25 && self.spec.at(&["os", "name"]).text() == "windows"
    }
}
