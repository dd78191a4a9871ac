//! Windows HostProcess containers.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/host-process",
        severity: Severity::Deny,
        catches: "A Pod or container with `windowsOptions.hostProcess: true` (baseline).",
        why: "A HostProcess container has privileged access to the Windows node.",
        fix: "Remove `hostProcess`, or set it to false.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let flags = pod.all_settings("windowsOptions").map(|options| options.field("hostProcess"));
    violations.forbid_true(flags, "HostProcess containers are not allowed; remove it, or set it to false");
}
