//! Capabilities beyond a container runtime's default set.

use super::{Control, Level, Pod, Rule, Severity, Violations};
use crate::syntax::text::quote;

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/capabilities",
        severity: Severity::Deny,
        catches: "A container that adds a capability beyond the runtimes' default set, such as SYS_ADMIN or NET_RAW (baseline).",
        why: "These let a container reconfigure or escape to its node.",
        fix: "Remove the capability from `capabilities.add`.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

const ALLOWED: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let added = pod.container_settings("capabilities").flat_map(|capabilities| capabilities.field("add").items());
    for capability in added.filter(|capability| !ALLOWED.contains(&capability.text())) {
        violations.add(capability, format!("the capability {} must not be added; remove it", quote(capability.text())));
    }
}
