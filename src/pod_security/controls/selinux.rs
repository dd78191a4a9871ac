//! SELinux types, users and roles.

use super::{Control, Level, Pod, Rule, Severity, Violations};
use crate::syntax::text::{one_of, quote};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/selinux",
        severity: Severity::Deny,
        catches: "An SELinux user or role, or a type that is not one for containers (baseline).",
        why: "Another label can give a container the node's own access.",
        fix: "Remove `user` and `role`, and leave `type` unset or use container_t.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

/// Each with the version that first allowed it.
const TYPES: [(&str, u32); 4] =
    [("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    let types = || TYPES.iter().filter(|(_, since)| *since <= pod.version).map(|(name, _)| *name);
    for options in pod.all_settings("seLinuxOptions") {
        let kind = options.field("type");
        if !kind.text().is_empty() && !types().any(|allowed| allowed == kind.text()) {
            violations
                .add(kind, format!("the SELinux type {} is not allowed; use {}", quote(kind.text()), one_of(types())));
        }
        for field in
            ["user", "role"].map(|name| options.field(name)).into_iter().filter(|field| !field.text().is_empty())
        {
            violations.add(field, "an SELinux user or role must not be set; remove it");
        }
    }
}
