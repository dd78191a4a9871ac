//! The controls of the two standards, one a file.

mod apparmor;
mod capabilities;
mod drop_capabilities;
mod host_namespaces;
mod host_path;
mod host_ports;
mod host_probes;
mod host_process;
mod privilege_escalation;
mod privileged;
mod proc_mount;
mod run_as_non_root;
mod run_as_user;
mod seccomp;
mod seccomp_required;
mod selinux;
mod sysctls;
mod volume_types;

use hashbrown::HashSet;

use super::Level;
use super::labels::{NAMESPACE_LABEL, Version};
use super::pod::Pod;
use crate::engine::{MOST_OF_A_RULE, Rule, Severity};
use crate::syntax::text::quote;
use crate::value::{Field, FieldPath, Locator};

/// Baseline's come first, so that a field which breaks both standards is reported for the lower.
pub const CONTROLS: &[Control] = &[
    host_process::CONTROL,
    host_namespaces::CONTROL,
    privileged::CONTROL,
    capabilities::CONTROL,
    host_path::CONTROL,
    host_ports::CONTROL,
    host_probes::CONTROL,
    apparmor::CONTROL,
    selinux::CONTROL,
    proc_mount::CONTROL,
    seccomp::CONTROL,
    sysctls::CONTROL,
    volume_types::CONTROL,
    privilege_escalation::CONTROL,
    run_as_non_root::CONTROL,
    run_as_user::CONTROL,
    seccomp_required::CONTROL,
    drop_capabilities::CONTROL,
];

pub const RULES: &[&Rule] = &{
    let mut rules = [&NAMESPACE_LABEL; CONTROLS.len() + 1];
    let mut at = 0;
    while at < CONTROLS.len() {
        rules[at] = &CONTROLS[at].rule;
        at += 1;
    }
    rules
};

pub struct Control {
    pub rule: Rule,
    /// The lowest level that has it.
    pub level: Level,
    /// The first version that has it.
    pub since: Version,
    pub check: fn(&Pod<'_>, &mut Violations),
}

/// The fields that break a control, each with what is wrong and what to do.
#[derive(Default)]
pub struct Violations {
    /// Those of the present control.
    pub found: Vec<(FieldPath, String)>,
    /// A field is reported once: for the strongest demand, and by the first control that objects to it.
    reported: HashSet<FieldPath>,
    locator: Locator,
}

impl Violations {
    fn add(&mut self, field: Field<'_>, advice: impl Into<String>) {
        if self.found.len() >= MOST_OF_A_RULE {
            return;
        }
        let path = self.locator.path(field);
        if self.reported.insert(path.clone()) {
            self.found.push((path, advice.into()));
        }
    }

    fn forbid_true<'v>(&mut self, flags: impl IntoIterator<Item = Field<'v>>, advice: &str) {
        flags.into_iter().filter(|flag| flag.as_bool() == Some(true)).for_each(|flag| self.add(flag, advice));
    }

    /// AppArmor and seccomp profiles have the same types.
    fn forbid_unconfined<'v>(&mut self, profiles: impl Iterator<Item = Field<'v>>) {
        let types = profiles.filter(|profile| profile.is_set()).map(|profile| profile.field("type"));
        for kind in types.filter(|kind| !matches!(kind.text(), "RuntimeDefault" | "Localhost")) {
            self.add(
                kind,
                format!("the profile {} is not allowed; use RuntimeDefault or Localhost", quote(kind.text())),
            );
        }
    }

    /// Profiles that are given as annotations. `is_forbidden` gets each key and value.
    fn forbid_annotations(&mut self, pod: &Pod<'_>, is_forbidden: impl Fn(&str, &str) -> bool) {
        for (_, value) in
            pod.metadata.field("annotations").entries().filter(|(key, value)| is_forbidden(key, value.text()))
        {
            let profile = quote(value.text());
            self.add(value, format!("the profile {profile} is not allowed; use runtime/default or localhost/NAME"));
        }
    }
}
