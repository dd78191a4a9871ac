//! Running as user 0.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/run-as-user",
        severity: Severity::Deny,
        catches: "A Pod or container with `runAsUser: 0` (restricted).",
        why: "User 0 is root, in the container and on the node.",
        fix: "Remove `runAsUser`, or name another user.",
    },
    level: Level::Restricted,
    since: 23,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    for user in pod.all_settings("runAsUser").filter(|user| user.as_i64() == Some(0)) {
        violations.add(user, "containers must not run as user 0; remove it, or name another user");
    }
}
