//! Runs a CEL policy in the native engine, and turns what that finds into outcomes.

use porteiro_core::value::{NULL, Value};
use porteiro_core::{Findings, Origin, Request, RuleResult, Severity, TypeName};
use porteiro_policies::native::extension::{CelPolicy, Evaluation, Mutating, Validating};

use super::host::Extension;
use crate::admission::Admission;
use crate::autogen::{POD, Target};
use crate::outcome::{Outcomes, RuleOutcome, Status, Violation};

/// `allowed` is what expressions read as `exceptions`. Every fault is a denial.
pub fn validate(
    policy: &CelPolicy<Validating>,
    admission: Admission<'_>,
    target: Target,
    allowed: &Value<'_>,
) -> Outcomes {
    let is_workload = target != Target::Object;
    let own = (is_workload && admission.pod_views.is_none()).then(|| target.pod_views(admission.request));
    let views = admission.pod_views.filter(|_| is_workload).or(own.as_ref());
    evaluate(admission, target, views.map(|views| [&views.object, &views.old_object]), allowed, |evaluation| {
        (None::<()>, policy.validate(evaluation))
    })
    .1
}

pub fn mutate<'v>(
    policy: &CelPolicy<Mutating>,
    admission: Admission<'_>,
    target: Target,
    allowed: &Value<'_>,
    object: &Value<'v>,
) -> (Option<Value<'v>>, Outcomes) {
    let view = (target != Target::Object).then(|| target.pod_view(object));
    let run = |evaluation: Evaluation<'_>| policy.mutate(evaluation, view.as_ref().unwrap_or(object));
    let old_view = view.as_ref().map(|_| target.pod_view(admission.request.old_object));
    let views = view.as_ref().zip(old_view.as_ref()).map(<[_; 2]>::from);
    let (changed, outcomes) = evaluate(admission, target, views, allowed, run);
    // Kyverno keeps none of a policy's mutations if one fails.
    let changed = changed.filter(|_| outcomes.list.iter().all(|outcome| outcome.status == Status::Passed));
    (changed.map(|changed| if view.is_some() { target.with_view(object, changed) } else { changed }), outcomes)
}

/// For a policy that has only conditions. `None` if they cannot be evaluated.
pub fn conditions_hold(conditions: &CelPolicy<Validating>, admission: Admission<'_>) -> Option<bool> {
    // These are not the conditions of the policy that is being traced, or not all of them.
    let run = |evaluation: Evaluation<'_>| (None::<()>, conditions.validate(Evaluation { trace: None, ..evaluation }));
    let outcomes = evaluate(admission, Target::Object, None, &NULL, run).1.list;
    for outcome in &outcomes {
        if let Status::NotChecked(why) = &outcome.status {
            admission.assume([format!("a match condition of the policy or of an exception was not checked: {why}")]);
        }
    }
    outcomes.iter().all(|outcome| outcome.status == Status::Passed).then_some(!outcomes.is_empty())
}

/// With `views` of a workload and of its old object, the request is made to be about that Pod.
fn evaluate<T>(
    admission: Admission<'_>,
    target: Target,
    views: Option<[&Value<'_>; 2]>,
    allowed: &Value<'_>,
    run: impl Fn(Evaluation<'_>) -> (Option<T>, Findings),
) -> (Option<T>, Outcomes) {
    let request = match views {
        Some([object, old_object]) => {
            let pods = TypeName { name: "pods", ..POD };
            Request { kind: POD, resource: pods, request_resource: pods, object, old_object, ..*admission.request }
        }
        None => *admission.request,
    };
    let attempt = |admission: Admission<'_>| {
        let extension = Extension { admission, allowed };
        let evaluation = Evaluation::new(&request, &admission.cluster.catalog, admission.context);
        let looked_up_secrets = admission.notes_secrets.then_some(&admission.notes.looked_up_secrets);
        run(Evaluation {
            secrets: admission.secrets,
            extension: Some(&extension),
            is_embedded: true,
            looked_up_secrets,
            as_sent: Some(admission.request),
            ..evaluation
        })
    };
    admission.notes.unanswered.take();
    admission.notes.has_looked_up.take();
    let (mut result, mut findings) = attempt(admission);
    if admission.notes.has_looked_up.take()
        && !admission.notes_secrets
        && !(findings.list().is_empty() && findings.annotations.is_empty())
    {
        admission.notes.looked_up_secrets.take();
        (result, findings) = attempt(Admission { notes_secrets: true, ..admission });
    }
    (result, outcomes(findings, admission, target))
}

fn outcomes(mut findings: Findings, admission: Admission<'_>, target: Target) -> Outcomes {
    let mut outcomes = Outcomes { annotations: std::mem::take(&mut findings.annotations), ..Outcomes::default() };
    let has_applied = !findings.policies.is_empty();
    let unanswered = admission.notes.unanswered.take();
    let mut statuses = Vec::new();
    for finding in findings.into_list() {
        let message = finding.message;
        statuses.push(match (finding.result, &unanswered) {
            (RuleResult::Fail, _) => {
                Status::Failed(Violation { path: target.path_of(&finding.path), message, reason: finding.reason })
            }
            (RuleResult::NotChecked, _) if finding.severity == Severity::Audit => {
                admission.assume([message]);
                continue;
            }
            // In a live request, the native engine takes a missing answer for an error.
            (RuleResult::Error, Some(why)) if admission.request.origin == Origin::Live => {
                Status::NotChecked(why.clone())
            }
            (RuleResult::Error, _) => Status::Error(message),
            (_, why) => Status::NotChecked(why.clone().unwrap_or(message)),
        });
    }
    statuses.dedup();
    if statuses.is_empty() && has_applied {
        statuses.push(Status::Passed);
    }
    let outcome = |status| RuleOutcome { rule: String::new(), status, severity: Severity::Deny, excuse: None };
    outcomes.list = statuses.into_iter().map(outcome).collect();
    outcomes
}
