//! Warnings about volumes and claims.

use porteiro_core::syntax::text::quote;
use porteiro_core::value::Field;

use super::Warner;

/// The volume types whose drivers Kubernetes no longer has.
const REMOVED_DRIVERS: [&str; 8] =
    ["photonPersistentDisk", "scaleIO", "flocker", "storageos", "quobyte", "glusterfs", "cephfs", "rbd"];

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub(super) fn pod_volume(warner: &mut Warner<'_>, volume: Field<'_>) {
    drivers(warner, volume);
    warner.deprecated(volume.field("gitRepo"), "clone into an emptyDir from an init container");
    claim_spec(warner, volume.field("ephemeral").field("volumeClaimTemplate").field("spec"));

    let projected = volume.field("projected").field("sources").items();
    for source in projected.clone().filter(|source| source.as_map().is_some_and(|members| members.is_empty())) {
        warner.ineffective(source, "names no source; fill it in, or remove it");
    }
    let mut paths = Vec::new();
    for (_, source) in std::iter::once(volume).chain(projected).flat_map(Field::entries) {
        let is_file = |name: &str| source.field(name).is_set() && !volume.field("projected").is_null();
        paths.extend(
            source.field("items").items().chain(is_file("path").then_some(source)).map(|item| item.field("path")),
        );
    }
    overlapping_paths(warner, paths);
}

fn overlapping_paths(warner: &mut Warner<'_>, mut paths: Vec<Field<'_>>) {
    // In this order a folder comes straight before what is in it.
    paths.sort_by(|one, other| one.text().split('/').cmp(other.text().split('/')));
    for pair in paths.windows(2) {
        let (earlier, later) = (pair[0].text().trim_end_matches('/'), pair[1].text());
        if later.strip_prefix(earlier).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            && !earlier.is_empty()
        {
            warner.ineffective(
                pair[1],
                format!("overlaps {} in this volume, so one file is lost; choose another path", quote(earlier)),
            );
        }
    }
}

fn drivers(warner: &mut Warner<'_>, source: Field<'_>) {
    for name in REMOVED_DRIVERS {
        warner.deprecated(source.field(name), "Kubernetes has dropped this driver, so use its CSI driver");
    }
}

pub(super) fn claim(warner: &mut Warner<'_>, claim: Field<'_>) {
    warner.annotation(claim, CLASS_ANNOTATION, "use storageClassName");
    claim_spec(warner, claim.field("spec"));
}

pub(super) fn claim_spec(warner: &mut Warner<'_>, spec: Field<'_>) {
    ["requests", "limits"]
        .iter()
        .for_each(|list| warner.whole_bytes(spec.field("resources").field(list).field("storage")));
}

pub(super) fn volume(warner: &mut Warner<'_>, volume: Field<'_>) {
    let spec = volume.field("spec");
    warner.annotation(volume, CLASS_ANNOTATION, "use storageClassName");
    warner.annotation(volume, "volume.beta.kubernetes.io/mount-options", "use mountOptions");
    drivers(warner, spec);
    warner.whole_bytes(spec.field("capacity").field("storage"));
    let policy = spec.field("persistentVolumeReclaimPolicy");
    if policy.text() == "Recycle" {
        warner.deprecated(policy, "use Retain or Delete");
    }
    for term in spec.field("nodeAffinity").field("required").field("nodeSelectorTerms").items() {
        warner.node_labels(term.field("matchExpressions"));
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_warnings;

    #[test]
    fn storage() {
        assert_warnings("PersistentVolumeClaim", "spec", "resources.requests.storage = 500m");
        assert_warnings("PersistentVolume", "spec", "persistentVolumeReclaimPolicy = Recycle");
    }
}
