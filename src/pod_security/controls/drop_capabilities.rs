//! No capabilities, but for binding low ports.

use super::{Control, Level, Pod, Rule, Severity, Violations};
use crate::syntax::text::quote;

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/drop-capabilities",
        severity: Severity::Deny,
        catches: "A Linux container that does not drop ALL capabilities, or adds one other than NET_BIND_SERVICE (restricted).",
        why: "Few programs need any, and each one helps an intruder.",
        fix: "Set `capabilities: {drop: [ALL]}` in each container's `securityContext`.",
    },
    level: Level::Restricted,
    since: 22,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.is_spared_linux_settings() {
        return;
    }
    for capabilities in pod.container_settings("capabilities") {
        let dropped = capabilities.field("drop");
        if !dropped.items().any(|capability| capability.text() == "ALL") {
            violations.add(dropped, "all capabilities must be dropped; add \"ALL\"");
        }
        for added in capabilities.field("add").items().filter(|added| added.text() != "NET_BIND_SERVICE") {
            violations.add(added, format!("only NET_BIND_SERVICE may be added; remove {}", quote(added.text())));
        }
    }
}
