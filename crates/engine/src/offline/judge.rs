//! One item's verdict, with the line of each finding.

use porteiro_core::value::Value;
use porteiro_core::{Finding, TypeName};
use porteiro_kubernetes::apiserver;
use porteiro_packs::{Foreign, Stage};

use super::{Found, Run};
use crate::admission::Verdict;
use crate::objects::Subject;
use crate::report::{Identity, ObjectReport, Placed};

impl Run {
    pub fn check(&self, found: &Found<'_>, mut value: Value<'_>) -> ObjectReport {
        let submission = self.submission(found);
        if *found.subject == Subject::Manifest {
            self.kustomizations.transform(found.source, &mut value, true);
        }
        let (identity, is_checked, verdict) = match found.subject {
            Subject::Manifest | Subject::Partial => (
                Identity::of(&value),
                self.loaded.rules.catalog.by_kind(TypeName::of(&value)).is_some(),
                self.loaded.rules.admit(&submission, value, &self.known),
            ),
            Subject::Foreign(subject, name) => {
                let (api_version, kind) = subject.type_name();
                let identity = Identity {
                    api_version: api_version.to_owned(),
                    kind: kind.to_owned(),
                    namespace: None,
                    name: Some(name.clone()).filter(|name| !name.is_empty()),
                };
                let verdict = self.loaded.rules.admit_foreign(&submission, subject, name, value, &self.known);
                (identity, verdict.is_some(), verdict.unwrap_or_default())
            }
        };
        ObjectReport { is_checked, ..report(found, identity, verdict) }
    }

    /// The mutated manifest, and what the mutating policies found. `None` if the item is not a manifest.
    pub fn mutate(
        &self,
        found: &Found<'_>,
        value: &Value<'_>,
        server_defaults: bool,
    ) -> Option<(Value<'static>, ObjectReport)> {
        (*found.subject == Subject::Manifest).then(|| {
            let (mutated, verdict) =
                self.loaded.rules.mutate_manifest(&self.submission(found), value, server_defaults, &self.known);
            (mutated.to_static(), report(found, Identity::of(value), verdict))
        })
    }
}

fn report(found: &Found<'_>, identity: Identity, verdict: Verdict) -> ObjectReport {
    let policies = verdict.policy_results();
    let mut findings: Vec<Placed> = verdict.findings.into_iter().map(|finding| place(found, finding)).collect();
    findings.sort_by_key(|placed| placed.at);
    ObjectReport {
        file: Some(found.source.name.clone()),
        line: Some(found.start.line),
        identity,
        is_checked: true,
        policies,
        findings,
    }
}

fn place(found: &Found<'_>, finding: Finding) -> Placed {
    let written = std::iter::once(finding.path.clone())
        .chain(apiserver::written_as(&finding.path))
        .map(|path| found.base.join(&path));
    let path = written.rev().max_by_key(|path| found.layout.depth(path)).unwrap_or_default();
    // A plan marks its sensitive values apart from them, so none of its values is shown.
    let is_plan = matches!(
        found.subject,
        Subject::Foreign(Foreign::Terraform(Stage::PlannedCreate | Stage::PlannedUpdate(_)), _)
    );
    let excerpt = if is_plan { found.layout.key_excerpt(&path) } else { found.layout.excerpt(&path) };
    Placed { at: Some(found.layout.position(&path)), excerpt: Some(excerpt), finding }
}
