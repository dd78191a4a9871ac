//! The masks over `/proc`.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/proc-mount",
        severity: Severity::Deny,
        catches: "A container with a `procMount` other than Default (baseline).",
        why: "The masks hide parts of `/proc` that describe and control the node.",
        fix: "Remove `procMount`.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    for mount in pod.container_settings("procMount").filter(|mount| mount.is_set() && mount.text() != "Default") {
        violations.add(mount, "/proc must keep its masks; remove it, or set it to Default");
    }
}
