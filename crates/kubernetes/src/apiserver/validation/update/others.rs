//! Updates of any object's metadata, and of the kinds that have one rule each.

use porteiro_core::syntax::text::quote;
use porteiro_core::value::{Field, Value};

use super::super::checker::is_true;
use super::change::Updater;
use super::{DEPENDS_ON_STATE, IMMUTABLE, RECREATE};
use crate::apiserver::is_exported;

pub fn metadata(update: &mut Updater<'_, '_>) {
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

pub fn immutable_data(update: &mut Updater<'_, '_>) {
    if update.object.old.get("immutable").as_bool() == Some(true) {
        for name in ["immutable", "data", "binaryData"] {
            update
                .fixed(update.object.field(name), "the object is immutable, so give it a new name, or delete it first");
        }
    }
}

pub fn quota(update: &mut Updater<'_, '_>) {
    let scopes = update.object.at("spec.scopes");
    let has_all = |list: &Value<'_>, of: &Value<'_>| of.items().iter().all(|scope| list.items().contains(scope));
    if !has_all(&scopes.new, scopes.old) || !has_all(scopes.old, &scopes.new) {
        update.fixed(scopes, RECREATE);
    }
}

pub fn node(update: &mut Updater<'_, '_>) {
    let spec = update.object.field("spec");
    // The server goes by podCIDR, and by podCIDRs only if that is absent.
    let range = spec.field(if spec.new.get("podCIDR").is_null() { "podCIDRs" } else { "podCIDR" });
    let had_range = !spec.old.get("podCIDR").is_null() || !spec.old.get("podCIDRs").is_null();
    if had_range && first_range(&spec.new) != first_range(spec.old) {
        update.refuse(range, RECREATE);
    }
    if !spec.old.get("providerID").is_null() {
        update.fixed(spec.field("providerID"), RECREATE);
    }
    update.fixed(spec.field("externalID"), RECREATE);
}

fn first_range<'v>(node_spec: &'v Value<'_>) -> Option<&'v str> {
    node_spec.get("podCIDR").as_str().or_else(|| node_spec.get("podCIDRs").items().first()?.as_str())
}

/// A version in which objects may be stored must stay in a CRD.
pub fn stored_versions(update: &mut Updater<'_, '_>) {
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
            quote(name.text())
        );
        update.findings.add(&IMMUTABLE, versions.new, message);
    }
}
