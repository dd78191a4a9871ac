//! A Pod's volumes, and the containers' mounts and devices.

use hashbrown::{HashMap, HashSet};
use porteiro_core::syntax::names::{dns_label, dns_subdomain};
use porteiro_core::value::Field;

use super::super::checker::{Checker, Names, each, is_true};
use super::super::{forms, metadata, storage, volume_sources};
use super::{containers, environment, resources};
use crate::{Gate, Platform};

/// In the API server's order, which decides which of two is reported.
const SOURCES: &[&str] = &[
    "emptyDir",
    "hostPath",
    "gitRepo",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "secret",
    "nfs",
    "iscsi",
    "glusterfs",
    "flocker",
    "persistentVolumeClaim",
    "rbd",
    "cinder",
    "cephfs",
    "quobyte",
    "downwardAPI",
    "fc",
    "flexVolume",
    "configMap",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "storageos",
    "projected",
    "scaleIO",
    "csi",
    "ephemeral",
    "image",
];
const FILE_PATHS: &[&str] =
    &["metadata.name", "metadata.namespace", "metadata.uid", "metadata.labels", "metadata.annotations"];

pub fn check<'v>(check: &mut Checker<'_>, spec: Field<'v>, claim_templates: Field<'v>) {
    let platform = check.platform;
    let volumes = spec.field("volumes");
    let claimed = || each(claim_templates, "metadata").map(|metadata| metadata.field("name"));
    let claimed_names: HashSet<&str> = claimed().map(Field::text).collect();
    // A claim template replaces the volume of its name, unchecked.
    let unclaimed = || volumes.items().filter(|volume| !claimed_names.contains(volume.field("name").text()));
    let own = || unclaimed().filter(|volume| !is_dropped(platform, *volume));
    let dropped: HashSet<&str> = volumes
        .items()
        .filter(|volume| is_dropped(platform, *volume))
        .map(|volume| volume.field("name").text())
        .collect();
    check.unique(own().map(|volume| volume.field("name")));
    own().for_each(|one| volume(check, one));

    let names = Names::new(each(volumes, "name").chain(claimed()), &[volumes, claim_templates]);
    let by_name: HashMap<&str, Field<'_>> = unclaimed().map(|volume| (volume.field("name").text(), volume)).collect();
    for container in containers(spec) {
        let kept =
            container.field("volumeMounts").items().filter(|mount| !dropped.contains(mount.field("name").text()));
        mounts(check, container, kept, &names);
        if container.field("volumeDevices").is_set() {
            devices(check, container, &names, &by_name);
        }
    }
}

/// With the ImageVolume gate off, the server drops such a volume and its mounts.
fn is_dropped(platform: Platform, volume: Field<'_>) -> bool {
    !platform.has(Gate::ImageVolume) && volume.field("image").is_set()
}

/// The claim made for an ephemeral volume is named after the Pod, and no other volume may use it.
pub fn ephemeral_claim_names(check: &mut Checker<'_>, spec: Field<'_>, pod_name: Field<'_>) {
    let volumes = spec.field("volumes");
    let mut created = HashSet::new();
    for name in volumes.items().filter(|volume| volume.field("ephemeral").is_set()).map(|volume| volume.field("name")) {
        let claim = format!("{}-{}", pod_name.text(), name.text());
        if claim.len() > 253 {
            check.invalid(
                name,
                "the claim name POD-VOLUME would be over 253 characters; shorten the Pod's or the volume's name",
            );
        }
        created.insert(claim);
    }
    for name in each(volumes, "persistentVolumeClaim").map(|source| source.field("claimName")) {
        if created.contains(name.text()) {
            check.invalid(name, "is the claim made for one of this Pod's ephemeral volumes; mount that volume instead");
        }
    }
}

fn volume(check: &mut Checker<'_>, volume: Field<'_>) {
    check.required_form(volume.field("name"), dns_label);
    let Some((kind, source)) = check.at_most_one(volume, SOURCES) else { return };
    file_mode(check, source.field("defaultMode"));
    match kind {
        "emptyDir" => resources::not_negative(check, source.field("sizeLimit")),
        "persistentVolumeClaim" => check.all_required(source, &["claimName"]),
        "secret" => keyed_files(check, source, "secretName"),
        "configMap" => keyed_files(check, source, "name"),
        "downwardAPI" => downward_files(check, source),
        "projected" => projected(check, source),
        "image" => check.one_of(source.field("pullPolicy"), &["Always", "IfNotPresent", "Never"]),
        "gitRepo" => {
            check.required(source.field("repository"));
            check.form(source.field("directory"), forms::relative_path);
        }
        "csi" => {
            check.required_form(source.field("driver"), forms::driver_name);
            if source.field("nodePublishSecretRef").is_set() {
                check.required_form(source.field("nodePublishSecretRef").field("name"), dns_subdomain);
            }
        }
        "ephemeral" => {
            let template = source.field("volumeClaimTemplate");
            if check.required(template) {
                metadata::claim_template(check, template.field("metadata"));
                storage::claim(check, template);
            }
        }
        _ => volume_sources::shared(check, kind, source, volume.field("name")),
    }
}

fn file_mode(check: &mut Checker<'_>, mode: Field<'_>) {
    if let Some(number) = mode.as_i64().filter(|number| !(0..=0o777).contains(number)) {
        check.invalid(mode, format!("{number} is not a file mode; write octal with a leading 0 (0644), or 0 to 511"));
    }
}

fn file(check: &mut Checker<'_>, item: Field<'_>) {
    check.required_form(item.field("path"), forms::projected_path);
    file_mode(check, item.field("mode"));
}

/// A ConfigMap or Secret source. `name` is the field that holds the object's name.
fn keyed_files<'v>(check: &mut Checker<'_>, source: Field<'v>, name: &'v str) {
    check.required(source.field(name));
    for item in source.field("items").items() {
        check.required(item.field("key"));
        file(check, item);
    }
}

fn downward_files(check: &mut Checker<'_>, source: Field<'_>) {
    for item in source.field("items").items() {
        file(check, item);
        match check.choice(item, &["fieldRef", "resourceFieldRef"]) {
            Some(("fieldRef", reference)) => environment::field_reference(check, reference, FILE_PATHS),
            Some((_, reference)) => {
                check.required(reference.field("containerName"));
                environment::resource_reference(check, reference);
            }
            None => {}
        }
    }
}

fn projected(check: &mut Checker<'_>, volume: Field<'_>) {
    let mut paths = Vec::new();
    for source in volume.field("sources").items() {
        let kinds = ["secret", "configMap", "downwardAPI", "serviceAccountToken"];
        let Some((kind, projection)) = check.at_most_one(source, &kinds) else { continue };
        paths.extend(each(projection.field("items"), "path"));
        match kind {
            "downwardAPI" => downward_files(check, projection),
            "serviceAccountToken" => {
                check.range(projection.field("expirationSeconds"), 600..=1 << 32);
                file(check, projection);
            }
            _ => keyed_files(check, projection, "name"),
        }
    }
    check.unique(paths.into_iter());
}

fn mounts<'v>(
    check: &mut Checker<'_>,
    container: Field<'v>,
    mounts: impl Iterator<Item = Field<'v>> + Clone,
    volumes: &Names<'_>,
) {
    check.unique(mounts.clone().map(|mount| mount.field("mountPath")));
    for mount in mounts {
        if check.required(mount.field("name")) {
            check.refers_to(mount.field("name"), volumes, "volumes");
        }
        check.required(mount.field("mountPath"));
        if let Some((_, sub_path)) = check.at_most_one(mount, &["subPath", "subPathExpr"]) {
            check.form(sub_path, forms::relative_path);
        }

        let propagation = mount.field("mountPropagation");
        let privileged = container.field("securityContext").field("privileged");
        check.one_of(propagation, &["None", "HostToContainer", "Bidirectional"]);
        if propagation.text() == "Bidirectional" && !is_true(privileged) {
            check.excluded_by(propagation, privileged, "to Bidirectional unless the container is privileged");
        }

        let recursive = mount.field("recursiveReadOnly");
        check.one_of(recursive, &["Disabled", "IfPossible", "Enabled"]);
        if matches!(recursive.text(), "IfPossible" | "Enabled") {
            if !is_true(mount.field("readOnly")) {
                check.excluded_by(recursive, mount.field("readOnly"), "unless readOnly is true");
            }
            if propagation.is_set() && propagation.text() != "None" {
                check.excluded_by(recursive, propagation, "unless mountPropagation is None");
            }
        }
    }
}

fn devices(check: &mut Checker<'_>, container: Field<'_>, names: &Names<'_>, volumes: &HashMap<&str, Field<'_>>) {
    let (devices, mounts) = (container.field("volumeDevices"), container.field("volumeMounts"));
    for (device_key, mount_key) in [("name", "name"), ("devicePath", "mountPath")] {
        check.unique(each(devices, device_key));
        let mounted: HashSet<&str> = each(mounts, mount_key).map(Field::text).collect();
        for field in each(devices, device_key).filter(|field| mounted.contains(field.text())) {
            check.duplicate(field, "is in volumeMounts too; use it as a device or as a mount");
        }
    }
    let platform = check.platform;
    for device in devices.items() {
        let name = device.field("name");
        if check.required(name) {
            check.refers_to(name, names, "volumes");
        }
        check.required_form(device.field("devicePath"), forms::without_backsteps);
        let is_claim = |volume: &Field<'_>| {
            !is_dropped(platform, *volume)
                && ["persistentVolumeClaim", "ephemeral"].iter().any(|kind| volume.field(kind).is_set())
        };
        if volumes.get(name.text()).is_some_and(|volume| !is_claim(volume)) {
            check.invalid(name, "cannot be a block device; name a persistentVolumeClaim or ephemeral volume");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn volumes() {
        let cases = "
            volumes[1].name = config
            volumes[0].configMap.name = null
            volumes[0].configMap.defaultMode = 644
            volumes[0].configMap.items[0].path = ../a
            volumes[0].secret = {secretName: a} => volumes[0].configMap
            volumes[1].emptyDir.sizeLimit = -1
            volumes[1].emptyDir = null => ok
            volumes[2].persistentVolumeClaim.claimName = ''
            volumes[2].persistentVolumeClaim.claimName = web-scratch
            volumes[3].projected.sources[0].serviceAccountToken.expirationSeconds = 599
            volumes[3].projected.sources[1].downwardAPI.items[0].fieldRef.fieldPath = spec.nodeName
            volumes[3].projected.sources[2].secret.items[0].path = labels
            volumes[4].ephemeral.volumeClaimTemplate.metadata.name = a
            volumes[4].ephemeral.volumeClaimTemplate.spec.accessModes = []
            volumes[5].hostPath.type = Folder
            volumes[6].csi.driver = a_b
            volumes[7] = {name: A, image: {reference: a}} & containers[0].volumeMounts[3] = {name: A, mountPath: /cache} => ok";
        assert_cases("Pod", "spec", cases);
    }

    #[test]
    fn mounts_and_devices() {
        let cases = "
            volumeMounts[0].name = missing
            volumeMounts[0].name = missing & /spec.volumes[6].name = '${NAME}' => ok
            volumeMounts[1].mountPath = /etc/web
            volumeMounts[1].subPath = /a
            volumeMounts[1].subPathExpr = a
            volumeMounts[1].mountPropagation = Bidirectional
            volumeMounts[1].recursiveReadOnly = Enabled
            volumeDevices[0].name = host
            volumeDevices[0].devicePath = /etc/web
            volumeDevices[0].devicePath = /dev/../a";
        assert_cases("Pod", "spec.containers[0]", cases);
    }
}
