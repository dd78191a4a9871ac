//! Updates of claims, volumes and CSINodes.

use super::change::{Change, Updater};
use crate::apiserver::is_exported;
use crate::apiserver::resources::amount;

const MOVE_DATA: &str = "keep the old value, or create a claim with a new name and copy the data";

pub fn claim(update: &mut Updater<'_, '_>) {
    let (claim, spec) = (update.object, update.object.field("spec"));
    let mutable = ["resources.requests.storage", "volumeName", "storageClassName", "volumeAttributesClassName"];
    update.fixed_except(spec, &mutable, MOVE_DATA);
    update.fixed(claim.at("metadata.annotations").field("volume.beta.kubernetes.io/storage-class"), MOVE_DATA);

    let (volume, class) = (spec.field("volumeName"), spec.field("storageClassName"));
    if !volume.old.is_null() {
        update.fixed(volume, MOVE_DATA);
    }
    if !class.old.is_null() {
        update.fixed(class, MOVE_DATA);
    } else if class.new.is_set() && !is_exported(claim.old) {
        update.warn(class, "the cluster has given the claim that class, or none, by default; look before you apply it");
    }
    size(update, spec.at("resources.requests.storage"));
    let attributes = spec.field("volumeAttributesClassName");
    if attributes.is_changed() {
        once_bound(update, attributes, "the claim is bound; look before you apply it");
    }
}

fn size<'v>(update: &mut Updater<'_, 'v>, size: Change<'v>) {
    let Some((old, new)) = amount(size.old).zip(amount(&size.new)) else { return };
    // An expansion that has not happened yet can be taken back.
    let capacity = amount(update.object.old.at(&["status", "capacity", "storage"]));
    if new > old {
        once_bound(
            update,
            size,
            "the claim is bound and its StorageClass has allowVolumeExpansion; look before you apply it",
        );
    } else if new < old && capacity.is_none_or(|capacity| new <= capacity) {
        update.refuse(size, &format!("a claim never shrinks, so {MOVE_DATA}"));
    }
}

fn once_bound<'v>(update: &mut Updater<'_, 'v>, change: Change<'v>, if_so: &str) {
    let stored = update.object.old;
    if !is_exported(stored) {
        update.warn(change, if_so);
    } else if stored.at(&["status", "phase"]).text() != "Bound" {
        update.refuse(change, "the claim is not bound, so delete it and create it again");
    }
}

pub fn volume(update: &mut Updater<'_, '_>) {
    let spec = update.object.field("spec");
    let mut mutable = vec![
        "accessModes",
        "capacity",
        "claimRef",
        "mountOptions",
        "persistentVolumeReclaimPolicy",
        "storageClassName",
    ];
    // These can be set once.
    mutable.extend(
        ["nodeAffinity", "csi.controllerExpandSecretRef"].into_iter().filter(|path| spec.at(path).old.is_null()),
    );
    mutable.extend(spec.new.field("volumeAttributesClassName").is_set().then_some("volumeAttributesClassName"));
    update.fixed_except(spec, &mutable, "keep the old value, or create a volume with a new name");
}

pub fn csi_node(update: &mut Updater<'_, '_>) {
    let drivers = update.object.at("spec.drivers");
    for new in drivers.new.items() {
        if let Some(old) = drivers.old.items().iter().find(|old| old.get("name") == new.get("name")) {
            update.fixed(drivers.item(new, old), "remove the driver first, and then add it again");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_updates;

    #[test]
    fn claims() {
        let (size, exported) = ("resources.requests.storage", "/metadata.uid = u & /status.phase");
        let cases = format!(
            "
            {size} = 2Gi -> {size} = 1Gi
            {size} = 2Gi -> {size} = 3Gi
            {exported} = Bound & {size} = 2Gi -> {size} = 3Gi => ok
            {exported} = Pending & {size} = 2Gi -> {size} = 3Gi
            {exported} = Bound & /status.capacity.storage = 1Gi & {size} = 9Gi -> {size} = 2Gi => ok
            storageClassName = a -> storageClassName = b
            storageClassName = null -> storageClassName = b
            accessModes = [ReadWriteOnce] -> accessModes[0] = ReadWriteMany"
        );
        assert_updates("PersistentVolumeClaim", "spec", &cases);
    }

    #[test]
    fn volumes() {
        assert_updates(
            "PersistentVolume",
            "spec",
            "capacity.storage = 9Ti => ok\nvolumeMode = Filesystem -> volumeMode = Block",
        );
    }
}
