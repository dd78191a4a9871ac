//! A seccomp profile for every container.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/seccomp-required",
        severity: Severity::Deny,
        catches: "A Linux container with no `seccompProfile`, of its own or from the Pod (restricted).",
        why: "Without one, most nodes filter no system calls.",
        fix: "Set `seccompProfile: {type: RuntimeDefault}` in the Pod's `securityContext`.",
    },
    level: Level::Restricted,
    since: 19,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.is_spared_linux_settings() {
        return;
    }
    for profile in pod.unset("seccompProfile") {
        let advice = "a seccomp profile is required; set it to RuntimeDefault, here or in the Pod's securityContext";
        violations.add(profile.field("type"), advice);
    }
}
