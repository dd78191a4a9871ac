//! What the API server lets an update change.

mod change;
mod others;
mod pod;
mod service;
mod storage;
mod workloads;

use porteiro_core::value::{Field, Value};
use porteiro_core::{Rule, Severity, Traits};

use self::change::Updater;
use super::checker::{self, Checker};
use crate::catalog::Resource;

const TRAITS: Traits = Traits { is_ratcheted: false, ..checker::TRAITS };

pub const RULES: &[&Rule] = &[&IMMUTABLE, &DEPENDS_ON_STATE];

pub const IMMUTABLE: Rule = Rule {
    id: "apiserver/immutable",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "With `--base` or `--since`, a change to a field that is fixed once the object exists.",
    why: "The API server refuses the update.",
    fix: "Keep the old value, give the object a new name, or delete it before you apply it.",
};

const DEPENDS_ON_STATE: Rule = Rule {
    id: "apiserver/depends-on-state",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "With `--base` or `--since`, a change that is allowed only in a state that no file shows, such as the growth of a claim.",
    why: "The API server may refuse the update.",
    fix: "See whether the condition in the message holds, or give a dump of the cluster as `--base`.",
};

const RECREATE: &str = "keep the old value, or delete the object and create it again";

const EVENT_FIELDS: &[&str] = &[
    "regarding",
    "reason",
    "note",
    "deprecatedSource",
    "deprecatedFirstTimestamp",
    "deprecatedLastTimestamp",
    "deprecatedCount",
    "type",
    "eventTime",
    "action",
    "related",
    "reportingController",
    "reportingInstance",
];

/// For each kind, the fields that can never change.
const FIXED: &[(&str, &[&str])] = &[
    ("ClusterRoleBinding", &["roleRef"]),
    ("ControllerRevision", &["data"]),
    ("CSIDriver", &["spec.attachRequired", "spec.volumeLifecycleModes"]),
    ("CSIStorageCapacity", &["nodeTopology", "storageClassName"]),
    ("CustomResourceDefinition", &["spec.group", "spec.scope", "spec.names.kind", "spec.names.plural"]),
    ("DaemonSet", &["spec.selector"]),
    ("Deployment", &["spec.selector"]),
    ("EndpointSlice", &["addressType"]),
    ("IngressClass", &["spec.controller"]),
    ("IPAddress", &["spec.parentRef"]),
    ("PriorityClass", &["value", "preemptionPolicy"]),
    ("ReplicaSet", &["spec.selector"]),
    ("ResourceClaim", &["spec"]),
    ("ResourceClaimTemplate", &["spec"]),
    ("ResourceSlice", &["spec.driver", "spec.nodeName", "spec.pool.name"]),
    ("RoleBinding", &["roleRef"]),
    ("RuntimeClass", &["handler"]),
    ("Secret", &["type"]),
    ("StorageClass", &["provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"]),
    ("VolumeAttachment", &["spec"]),
    ("VolumeAttributesClass", &["driverName", "parameters"]),
];

/// The kinds whose `spec` is fixed, with the exceptions that their own checks know.
const MOSTLY_FIXED: [&str; 6] = ["Job", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod", "ServiceCIDR"];

/// The dotted paths of the fields that an update of this kind had better not remove.
pub fn fixed_fields(kind: &str) -> impl Iterator<Item = &'static str> {
    let more: &[&str] = match kind {
        "StatefulSet" => {
            &["spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"]
        }
        _ if MOSTLY_FIXED.contains(&kind) => &["spec"],
        _ => &[],
    };
    always_fixed(kind).iter().chain(more).copied()
}

fn always_fixed(kind: &str) -> &'static [&'static str] {
    FIXED.iter().find(|(name, _)| *name == kind).map_or(&[], |(_, paths)| paths)
}

pub fn check<'v>(check: &mut Checker<'_>, resource: &'v Resource, object: Field<'v>, stored: &'v Value<'v>) {
    let update = &mut Updater::new(check.platform, check.findings, resource.schema(), object, stored);
    others::metadata(update);
    if !resource.is_builtin() {
        return;
    }
    for path in always_fixed(&resource.kind) {
        update.fixed(update.object.at(path), RECREATE);
    }
    match &*resource.kind {
        "Pod" => pod::pod(update),
        "StatefulSet" => workloads::stateful_set(update),
        "Job" => workloads::job(update),
        "Service" => service::service(update),
        "ServiceCIDR" => service::service_cidr(update),
        "PersistentVolumeClaim" => storage::claim(update),
        "PersistentVolume" => storage::volume(update),
        "CSINode" => storage::csi_node(update),
        "ConfigMap" | "Secret" => others::immutable_data(update),
        "ResourceQuota" => others::quota(update),
        "Node" => others::node(update),
        "CustomResourceDefinition" => others::stored_versions(update),
        "Event" if !resource.group.is_empty() => {
            EVENT_FIELDS.iter().for_each(|name| update.fixed(update.object.field(name), RECREATE))
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_updates;

    #[test]
    fn fixed_fields() {
        assert_updates(
            "Deployment",
            "spec",
            "
            replicas = 5 => ok
            replicas = -5
            strategy = {type: Recreate} => ok
            selector.matchLabels.tier = a & template.metadata.labels.tier = a => selector.matchLabels.tier",
        );
        assert_updates("RoleBinding", "roleRef", "name = other");
        assert_updates("PriorityClass", "", "/value = 7\n/description = other => ok");
        assert_updates("ResourceQuota", "spec", "scopes = [Terminating, NotBestEffort]");
        assert_updates("Node", "spec", "providerID = a -> providerID = b\nproviderID = null -> providerID = b => ok");
        assert_updates("CustomResourceDefinition", "spec", "scope = Cluster\nversions[0].name = v9 => versions");
    }

    #[test]
    fn immutable_data() {
        let cases = "
            /immutable = true -> /data.a = b
            /immutable = true -> /immutable = false
            /immutable = true -> /metadata.labels.a = b => ok
            /immutable = false -> /data.a = b => ok";
        assert_updates("ConfigMap", "", cases);
        assert_updates("Secret", "", "/immutable = true & /data.a = b2xk -> /data.a = bmV3");
    }
}
