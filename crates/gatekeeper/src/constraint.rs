//! A constraint: where its template runs, with which parameters, and what becomes of the violations.

use std::sync::Arc;

use porteiro_core::secrets::{SecretTexts, SharedSecrets, masked};
use porteiro_core::value::Value;
use porteiro_core::{Finding, Findings, Origin, Reason, RuleId, RuleResult, Severity};

use crate::matching::{Criteria, Match, describe_assumption};
use crate::review::{Review, finding};
use crate::settings::Process;
use crate::template::{Code, Template};
use crate::{cel, registration};

pub struct Constraint {
    pub id: RuleId,
    pub template: Arc<Template>,
    /// The whole document, with its parameters' defaults.
    pub document: Value<'static>,
    /// Those in `document`, by their addresses. So `document` must not be changed, or replaced by a copy.
    pub secrets: Arc<SecretTexts>,
    pub criteria: Criteria,
    pub actions: Actions,
}

/// The strongest action at each enforcement point. Where it has none, the constraint does not run.
#[derive(Clone, Copy, Default)]
pub struct Actions {
    pub admission: Option<Severity>,
    pub audit: Option<Severity>,
    pub gator: Option<Severity>,
}

impl Actions {
    /// `audit` stands for Gatekeeper's audit. `check` stands for admission and gator, and notes what only an audit finds.
    fn for_review(self, review: Review<'_>) -> Option<Severity> {
        let in_process = |process, action: Option<Severity>| {
            action.filter(|_| !review.settings.excludes(process, review.namespace()))
        };
        match review.request.origin {
            _ if review.language.is_in_suite => self.gator,
            Origin::Live | Origin::Abridged => in_process(Process::Webhook, self.admission),
            Origin::Stored => in_process(Process::Audit, self.audit),
            Origin::File | Origin::Partial => in_process(Process::Webhook, self.admission.max(self.gator))
                .or_else(|| in_process(Process::Audit, self.audit).map(|_| Severity::Audit)),
        }
    }
}

impl Constraint {
    pub fn parameters(&self) -> &Value<'static> {
        self.document.at(&["spec", "parameters"])
    }

    /// `completed` is the object as a cluster's admission plugins leave it, if they change it.
    pub fn judge(
        &self,
        review: Review<'_>,
        completed: Option<&Value<'_>>,
        secrets: &SharedSecrets<'_>,
        findings: &mut Findings,
    ) {
        let trace = review.context.trace();
        if let Some(trace) = trace {
            trace.begin(&self.id);
        }
        let Some((action, Match { refusal, is_assumed })) = self.select(review) else { return };
        if is_assumed {
            findings.note_policy(&self.id);
            // Gatekeeper itself always knows the Namespace, and gator reports its absence as a violation.
            let result = if review.language.is_in_suite { RuleResult::Fail } else { RuleResult::NotChecked };
            findings.push(finding(&self.id, result, Severity::Audit, describe_assumption("namespaceSelector", review)));
        }
        if let Some(field) = refusal {
            return trace_refusal(review, || format!("{} is ruled out by {field}", review.kind()));
        }
        if is_assumed && review.language.is_in_suite {
            return;
        }
        if let Some(trace) = trace {
            trace.matched("");
            if !self.parameters().is_null() {
                trace.variable("parameters", &masked(&self.document).at(&["spec", "parameters"]).to_string());
            }
        }
        let lacks_namespace =
            self.template.reads_namespace && !review.language.is_in_suite && review.has_unknown_namespace();
        let faults = match &self.template.code {
            Code::Cel(policy) => cel::run(policy, self, review, secrets),
            Code::Rego(rego) => {
                // The native engine reports this for CEL.
                if lacks_namespace && !is_assumed {
                    let message = describe_assumption("namespaceObject", review);
                    findings.push(finding(&self.id, RuleResult::NotChecked, Severity::Audit, message));
                }
                Some(rego.run(self, review, completed, secrets))
            }
        };
        let Some(faults) = faults else { return };
        findings.note_policy(&self.id);
        for fault in faults {
            findings.push(self.enforce(
                fault,
                action,
                (is_assumed || lacks_namespace) && review.request.origin.is_file(),
            ));
        }
    }

    /// The action for this review and how `match` takes it, unless the constraint is not for such a request.
    fn select(&self, review: Review<'_>) -> Option<(Severity, Match)> {
        let matched = self.criteria.matches(review);
        let is_for_request = || review.language.is_in_suite || registration::is_sent(self, review);
        if matched.refusal.is_none() && !is_for_request() {
            trace_refusal(review, || format!("the template does not handle {}", review.request.summary()));
            return None;
        }
        let Some(action) = self.actions.for_review(review) else {
            trace_refusal(review, || {
                "scopedEnforcementActions or the Config's excludedNamespaces leave it out here".into()
            });
            return None;
        };
        Some((review.action.unwrap_or(action), matched))
    }

    /// A template reports each fault at its highest severity.
    fn enforce(&self, fault: Finding, action: Severity, is_uncertain: bool) -> Finding {
        let severity = fault.severity.min(action);
        let mut enforced = Finding { rule: self.id.clone(), severity, reason: Reason::Forbidden, ..fault };
        if is_uncertain && severity == Severity::Deny {
            enforced.severity = Severity::Warn;
            enforced.message += " (a warning, since it rests on what was not checked)";
        }
        enforced
    }
}

fn trace_refusal(review: Review<'_>, why: impl FnOnce() -> String) {
    if let Some(trace) = review.context.trace() {
        trace.not_matched(&why());
    }
}
