//! Kernel parameters that are not confined to the Pod.

use super::{Control, Level, Pod, Rule, Severity, Violations};
use crate::syntax::text::quote;

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/sysctls",
        severity: Severity::Deny,
        catches: "A sysctl outside the safe set (baseline).",
        why: "Others can affect every Pod of the node.",
        fix: "Remove the sysctl, or have it set on the node.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

/// Each with the version that first allowed it.
const SAFE: [(&str, u32); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let is_safe = |name: &str| SAFE.iter().any(|(safe, since)| *safe == name && *since <= pod.version);
    let names = pod.own_setting("sysctls").items().map(|sysctl| sysctl.field("name"));
    for name in names.filter(|name| !is_safe(name.text())) {
        violations.add(name, format!("the sysctl {} is not in the safe set; remove it", quote(name.text())));
    }
}
