//! Volumes that reach storage directly.

use super::{Control, Level, Pod, Rule, Severity, Violations};
use crate::syntax::text::quote;

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/volume-types",
        severity: Severity::Deny,
        catches: "A volume that is not a configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected or secret (restricted).",
        why: "The other types mount storage that no administrator has granted.",
        fix: "Use a PersistentVolumeClaim.",
    },
    level: Level::Restricted,
    since: 0,
    check,
};

const ALLOWED: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let members = pod.spec.field("volumes").items().flat_map(|volume| volume.entries());
    for (kind, source) in members.filter(|(kind, source)| source.is_set() && *kind != "name" && !ALLOWED.contains(kind))
    {
        violations
            .add(source, format!("volumes of the type {} are not allowed; use a persistentVolumeClaim", quote(kind)));
    }
}
