//! The node's network, process and IPC namespaces.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/host-namespaces",
        severity: Severity::Deny,
        catches: "A Pod with `hostNetwork`, `hostPID` or `hostIPC` set to true (baseline).",
        why: "The Pod can see and reach the node's traffic, processes or shared memory.",
        fix: "Remove the field, or set it to false.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let flags = ["hostNetwork", "hostPID", "hostIPC"].map(|name| pod.spec.field(name));
    violations.forbid_true(flags, "the node's namespaces must not be shared; remove it, or set it to false");
}
