//! Privileged containers.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/privileged",
        severity: Severity::Deny,
        catches: "A container with `securityContext.privileged: true` (baseline).",
        why: "It turns off nearly everything that separates a container from its node.",
        fix: "Remove `privileged`, and add only the capabilities that the container needs.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let flags = pod.container_settings("privileged");
    violations.forbid_true(flags, "privileged containers are not allowed; remove it, or set it to false");
}
