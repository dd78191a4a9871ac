//! Seccomp profiles that turn filtering off.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/seccomp",
        severity: Severity::Deny,
        catches: "A seccomp profile of the type Unconfined (baseline).",
        why: "It lets a container make every system call.",
        fix: "Use the type RuntimeDefault or Localhost.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.version >= 19 {
        return violations.forbid_unconfined(pod.all_settings("seccompProfile"));
    }
    // Before there was a field, there were annotations.
    violations.forbid_annotations(pod, |key, profile| {
        let container = key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/");
        let is_profile = key == "seccomp.security.alpha.kubernetes.io/pod"
            || container.is_some_and(|name| pod.containers().any(|container| container.get("name").text() == name));
        is_profile && !matches!(profile, "runtime/default" | "docker/default") && !profile.starts_with("localhost/")
    });
}
