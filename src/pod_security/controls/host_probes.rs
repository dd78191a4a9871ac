//! Probes and lifecycle hooks that name a host.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/host-probes",
        severity: Severity::Deny,
        catches: "A probe or lifecycle hook whose `httpGet` or `tcpSocket` has a `host` (baseline, since v1.34).",
        why: "The kubelet makes the connection, so it can reach whatever the node can.",
        fix: "Remove `host`; the Pod's own address is the default.",
    },
    level: Level::Baseline,
    since: 34,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    for container in pod.containers() {
        let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|name| container.field(name));
        let hooks = ["postStart", "preStop"].map(|name| container.field("lifecycle").field(name));
        let actions = probes
            .into_iter()
            .chain(hooks)
            .flat_map(|handler| ["httpGet", "tcpSocket"].map(|name| handler.field(name)));
        for host in actions.map(|action| action.field("host")).filter(|host| !host.text().is_empty()) {
            violations.add(host, "probes and hooks must not name a host; remove it to use the Pod's own address");
        }
    }
}
