//! Gaining privileges through set-user-ID programs.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/privilege-escalation",
        severity: Severity::Deny,
        catches: "A Linux container that does not set `allowPrivilegeEscalation: false` (restricted).",
        why: "Otherwise a set-user-ID program can make a process root.",
        fix: "Set it to false in each container's `securityContext`.",
    },
    level: Level::Restricted,
    since: 8,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.is_spared_linux_settings() {
        return;
    }
    for flag in pod.container_settings("allowPrivilegeEscalation").filter(|flag| flag.as_bool() != Some(false)) {
        violations.add(flag, "privilege escalation must be turned off; set it to false");
    }
}
