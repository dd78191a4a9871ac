//! Tells users how a finding depends on the version of Kubernetes.

use std::collections::HashSet;

use porteiro_core::value::Segment;
use porteiro_core::{Finding, Findings, RuleId, Severity};
use porteiro_kubernetes::Platform;

use super::RuleSet;

/// What makes a finding the same in two versions. Its message may name the version.
type Key = (RuleId, Severity, Vec<Segment>);

fn key(finding: &Finding) -> Key {
    (finding.rule.clone(), finding.severity, finding.path.0.clone())
}

/// Names in each denial the nearest version that would not give it. `judge` gives the findings of a version.
pub(super) fn name_lenient_versions(
    platform: Platform,
    findings: &mut [Finding],
    judge: impl Fn(Platform) -> Vec<Finding>,
) {
    let mut denials: Vec<&mut Finding> =
        findings.iter_mut().filter(|finding| finding.severity == Severity::Deny).collect();
    for other in platform.other_versions() {
        if denials.is_empty() {
            return;
        }
        let given = judge(other);
        // A version that lacks a field has not looked inside it.
        let denied: HashSet<&[Segment]> = given
            .iter()
            .filter(|finding| finding.severity == Severity::Deny)
            .map(|finding| &finding.path.0[..])
            .collect();
        denials.retain_mut(|denial| {
            let path = &denial.path.0;
            let is_given = (0..=path.len()).any(|length| denied.contains(&path[..length]));
            if !is_given && !denial.message.contains(&format!("1.{}", other.minor())) {
                denial.message += &format!(" ({other} accepts this)");
            }
            is_given
        });
    }
}

impl RuleSet {
    /// Puts what depends on the version before `findings`. `own` is that for this rule set's version, and `judge` gives
    /// it for another. For an upgrade, each finding then says which versions it is for.
    pub(super) fn add_by_version(
        &self,
        mut own: Vec<Finding>,
        judge: impl Fn(Platform) -> Vec<Finding>,
        findings: &mut Findings,
    ) {
        if let Some(earlier) = self.earlier_platform {
            let both = format!(" (in {earlier} and 1.{})", self.platform.minor());
            let mut before = judge(earlier);
            let [own_keys, earlier_keys] = [&own, &before].map(|list| list.iter().map(key).collect::<HashSet<Key>>());
            for finding in &mut own {
                let only = format!(" (only in {})", self.platform);
                finding.message += if earlier_keys.contains(&key(finding)) { &both } else { &only };
            }
            before.retain(|finding| !own_keys.contains(&key(finding)));
            before.iter_mut().for_each(|finding| finding.message += &format!(" (only in {earlier})"));
            own.append(&mut before);
            findings.list_mut().iter_mut().for_each(|finding| finding.message += &both);
        }
        findings.list_mut().splice(..0, own);
    }
}
