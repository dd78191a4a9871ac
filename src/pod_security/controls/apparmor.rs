//! AppArmor profiles, as fields and as the older annotations.

use super::{Control, Level, Pod, Rule, Severity, Violations};

pub const CONTROL: Control = Control {
    rule: Rule {
        id: "pod-security/apparmor",
        severity: Severity::Deny,
        catches: "An AppArmor profile other than the default or a local one, in `appArmorProfile` or an annotation (baseline).",
        why: "It turns off the confinement that the runtime gives by default.",
        fix: "Remove the profile, or use RuntimeDefault or Localhost.",
    },
    level: Level::Baseline,
    since: 0,
    check,
};

fn check(pod: &Pod<'_>, violations: &mut Violations) {
    violations.forbid_unconfined(pod.all_settings("appArmorProfile"));
    violations.forbid_annotations(pod, |key, profile| {
        let is_confined = matches!(profile, "" | "runtime/default") || profile.starts_with("localhost/");
        key.starts_with("container.apparmor.security.beta.kubernetes.io/") && !is_confined
    });
}
