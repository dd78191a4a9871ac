//! Ports of the node.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/host-ports",
        severity: Severity::Deny,
        catches: "A container port with a `hostPort` other than 0 (baseline).",
        why: "It takes a port of the node, past Services and NetworkPolicies.",
        fix: "Remove `hostPort`, and expose the port with a Service.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let ports = pod.containers().flat_map(|container| container.field("ports").items());
    for port in ports.map(|port| port.field("hostPort")).filter(|port| port.is_set() && port.as_i64() != Some(0)) {
        violations.add(port, "host ports are not allowed; remove it, and expose the port with a Service");
    }
}
