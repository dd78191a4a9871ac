//! Volumes that are folders of the node.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/host-path",
        severity: Severity::Deny,
        catches: "A `hostPath` volume (baseline).",
        why: "It exposes the node's files, such as the container runtime's socket.",
        fix: "Use an emptyDir, a ConfigMap or a PersistentVolumeClaim.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let sources = pod.spec.field("volumes").items().map(|volume| volume.field("hostPath"));
    for source in sources.filter(|source| source.is_set()) {
        violations.add(source, "hostPath volumes are not allowed; use an emptyDir or a persistentVolumeClaim");
    }
}
