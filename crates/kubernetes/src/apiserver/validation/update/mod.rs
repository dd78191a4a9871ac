//! What the API server lets an update change.

mod change;
mod pod;
mod service;
mod storage;
mod workloads;

use porteiro_core::value::{Field, Value};
use porteiro_core::{Rule, Severity, Traits};

use self::change::Updater;
use super::checker::{self, Checker, is_true};
use crate::apiserver::is_exported;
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
    metadata(update);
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
        "ConfigMap" | "Secret" => immutable_data(update),
        "ResourceQuota" => quota(update),
        "Node" => node(update),
        "CustomResourceDefinition" => stored_versions(update),
        "Event" if !resource.group.is_empty() => {
            EVENT_FIELDS.iter().for_each(|name| update.fixed(update.object.field(name), RECREATE))
        }
        _ => {}
    }
}

fn metadata(update: &mut Updater<'_, '_>) {
    let metadata = update.object.field("metadata");
    preconditions(update);
    if metadata.old.get("deletionTimestamp").is_null() {
        update.fixed(metadata.field("deletionGracePeriodSeconds"), "remove it from the manifest");
        return update.fixed(metadata.field("deletionTimestamp"), "remove it from the manifest");
    }
    let finalizers = metadata.field("finalizers");
    if finalizers.new.items().any(|item| !finalizers.old.items().contains(&item)) {
        update.refuse(finalizers, "the object is being deleted, so finalizers can only be removed");
    }
}

/// A manifest that has a `uid` or a `resourceVersion` applies only to the object that has the same.
fn preconditions(update: &mut Updater<'_, '_>) {
    let metadata = update.object.field("metadata");
    let (uid, version) = (metadata.field("uid"), metadata.field("resourceVersion"));
    let message =
        "the update is refused unless the object in the cluster has this very value; remove it from the manifest";
    if is_exported(update.object.old) {
        update.fixed(uid, "remove it from the manifest");
    } else if uid.is_changed() {
        update.findings.add(&DEPENDS_ON_STATE, uid.new, message);
    }
    match version.new.as_str().filter(|text| !text.is_empty() && version.is_changed()).map(str::parse::<u64>) {
        Some(Err(_)) => update.refuse(version, "remove it from the manifest"),
        Some(Ok(1..)) => {
            update.findings.add(&DEPENDS_ON_STATE, version.new, message);
        }
        Some(Ok(0)) | None => {}
    }
}

fn immutable_data(update: &mut Updater<'_, '_>) {
    if update.object.old.get("immutable").as_bool() == Some(true) {
        for name in ["immutable", "data", "binaryData"] {
            update
                .fixed(update.object.field(name), "the object is immutable, so give it a new name, or delete it first");
        }
    }
}

fn quota(update: &mut Updater<'_, '_>) {
    let scopes = update.object.at("spec.scopes");
    let has_all = |list: &Value<'_>, of: &Value<'_>| of.items().iter().all(|scope| list.items().contains(scope));
    if !has_all(&scopes.new, scopes.old) || !has_all(scopes.old, &scopes.new) {
        update.fixed(scopes, RECREATE);
    }
}

fn node(update: &mut Updater<'_, '_>) {
    let spec = update.object.field("spec");
    // kubectl merges the lists of ranges, and where the first differs from podCIDR, the server goes by podCIDR.
    for change in
        ["podCIDR", "providerID"].map(|name| spec.field(name)).into_iter().filter(|change| !change.old.is_null())
    {
        update.fixed(change, RECREATE);
    }
    update.fixed(spec.field("externalID"), RECREATE);
}

/// A version in which objects may be stored must stay in a CRD.
fn stored_versions(update: &mut Updater<'_, '_>) {
    let (object, versions) = (update.object, update.object.at("spec.versions"));
    let stored: Vec<&Value<'_>> = if is_exported(object.old) {
        object.old.at(&["status", "storedVersions"]).items().iter().collect()
    } else {
        let storage = versions.old.items().iter().filter(|version| is_true(Field::root(version).field("storage")));
        storage.map(|version| version.get("name")).collect()
    };
    let is_gone = |name: &&Value<'_>| versions.new.items().all(|version| version.get("name") != *name);
    for name in stored.into_iter().filter(is_gone).filter(|_| !versions.new.holds_unknown()) {
        let message = format!(
            "cannot lose {}, in which objects are stored; keep it with storage: false, migrate them, and then edit status.storedVersions",
            porteiro_core::syntax::text::quote(name.text())
        );
        update.findings.add(&IMMUTABLE, versions.new, message);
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
