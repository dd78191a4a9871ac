//! The promise not to run as root.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/run-as-non-root",
        severity: Severity::Deny,
        catches: "A container for which `runAsNonRoot` is not true, or a Pod that sets it to false (restricted).",
        why: "With it, the kubelet refuses to start an image whose user is root.",
        fix: "Set `runAsNonRoot: true` in the Pod's `securityContext`.",
    },
    level: Level::Restricted,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    for flag in pod.all_settings("runAsNonRoot").filter(|flag| flag.is_set() && flag.as_bool() != Some(true)) {
        violations.add(flag, "containers must not run as root; set it to true");
    }
    for flag in pod.unset("runAsNonRoot") {
        violations.add(flag, "containers must not run as root; set it to true, here or in the Pod's securityContext");
    }
}
