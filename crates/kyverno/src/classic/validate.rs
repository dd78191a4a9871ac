//! Runs a validating rule.

use porteiro_cel::{Error, Outcome, Val};
use porteiro_core::value::{FieldPath, NULL};
use porteiro_core::{Operation, Request, Severity};
use porteiro_policies::native::extension::{CelPolicy, Evaluation, Validating, with_additions};

use super::conditions::Conditions;
use super::model::{Check, Loop, Test, Validation};
use super::pattern::{self, Match};
use super::scope::Scope;
use super::template::Template;
use super::{Exception, Invocation, exception, matching, taint};
use crate::cel;
use crate::formats::wildcard;
use crate::outcome::{Excuse, Outcomes, RuleOutcome, Status};

pub fn run(invocation: Invocation<'_>, validation: &Validation, outcomes: &mut Outcomes) {
    let admission = invocation.admission;
    let (exceptions, assumed_of_exceptions) =
        admission.taking_assumptions(|| exception::find(invocation).collect::<Vec<_>>());
    let is_pod_security = matches!(validation.check, Check::PodSecurity(_));
    let whole_exception = exceptions.iter().find(|exception| !is_pod_security || exception.exemptions.is_empty());
    let mut excuse = whole_exception.map(|exception| exception.excuse());
    let mut statuses = match (judge(invocation, validation, &[]), &validation.check) {
        (Status::Passed, Check::Cel(policy)) => run_cel(invocation, policy, outcomes),
        (status, _) => vec![status],
    };
    let severity = if statuses.iter().all(|status| matches!(status, Status::Passed | Status::Skipped)) {
        validation.severity
    } else {
        severity(invocation, validation)
    };
    if statuses.iter().any(Status::is_fault) && excuse.is_none() {
        admission.assume(assumed_of_exceptions);
        if !matches!(validation.check, Check::Cel(_)) {
            excuse = reconsider(invocation, validation, &exceptions, severity, &mut statuses[0]);
        }
    }
    let outcome = |status| RuleOutcome { rule: invocation.name(), status, severity, excuse: excuse.clone() };
    outcomes.list.extend(statuses.into_iter().map(outcome));
}

/// Here an expression that gives an error fails its rule, whatever the `failurePolicy` is.
fn run_cel(invocation: Invocation<'_>, policy: &CelPolicy<Validating>, outcomes: &mut Outcomes) -> Vec<Status> {
    let mut found = cel::validate(policy, invocation.admission, invocation.target, &NULL);
    outcomes.annotations.append(&mut found.annotations);
    let status = |outcome: RuleOutcome| match outcome.status {
        Status::Error(cause) => Status::failed(invocation.target.path(), cause),
        other => other,
    };
    if found.list.is_empty() { vec![Status::Skipped] } else { found.list.into_iter().map(status).collect() }
}

/// Tries what may still lift a `fault`. `exceptions` are those that exempt from single controls of Pod Security.
fn reconsider(
    invocation: Invocation<'_>,
    validation: &Validation,
    exceptions: &[&Exception],
    severity: Severity,
    fault: &mut Status,
) -> Option<Excuse> {
    if passes_with_additions(invocation, validation) {
        *fault = Status::Passed;
        return None;
    }
    if let Some(first) = exceptions.first() {
        match judge(invocation, validation, exceptions) {
            Status::Passed => return Some(first.excuse()),
            remaining => *fault = remaining,
        }
    }
    (severity == Severity::Deny && was_stored_with_fault(invocation, validation)).then_some(Excuse::StoredAlready)
}

fn severity(invocation: Invocation<'_>, validation: &Validation) -> Severity {
    let admission = invocation.admission;
    let fitting = validation.overrides.iter().find(|each| {
        let has_selector = !each.selector.is_null();
        let is_named = wildcard::any_matches(&each.namespaces, admission.request.namespace);
        (is_named || (each.namespaces.is_empty() && has_selector))
            && (!has_selector || matching::selects(&each.selector, &admission.namespace_labels(&each.selector)))
    });
    fitting.map_or(validation.severity, |each| each.severity)
}

/// A cluster adds to a new object before a webhook sees it, such as a Pod's ServiceAccount.
fn passes_with_additions(invocation: Invocation<'_>, validation: &Validation) -> bool {
    let admission = invocation.admission;
    let evaluation = Evaluation::new(admission.request, &admission.cluster.catalog, admission.context);
    with_additions(evaluation, admission.request.object).is_some_and(|completed| {
        judge(invocation.with_request(&admission.request.with_object(&completed)), validation, &[]) == Status::Passed
    })
}

/// Whether the rule would also refuse the creation of the object that an update replaces.
fn was_stored_with_fault(invocation: Invocation<'_>, validation: &Validation) -> bool {
    let request = invocation.admission.request;
    let creation = Request { operation: Operation::Create, object: request.old_object, old_object: &NULL, ..*request };
    let stored = invocation.with_request(&creation);
    validation.allows_existing_violations
        && request.operation == Operation::Update
        && invocation.rule.selection.covers(stored.admission, invocation.target)
        && matches!(judge(stored, validation, &[]), Status::Failed(_))
}

/// For CEL, this only tries the preconditions. `exceptions` exempt from controls of Pod Security.
fn judge(invocation: Invocation<'_>, validation: &Validation, exceptions: &[&Exception]) -> Status {
    taint::judge(invocation, validation, |validation, scope| {
        if !scope.meets(&scope.invocation.rule.setup)? {
            return Ok(Status::Skipped);
        }
        match &validation.check {
            Check::Test(test) => Tester { validation, scope, element: None }.test(test),
            Check::PodSecurity(standard) => standard.check(exceptions, scope),
            Check::Cel(_) => Ok(Status::Passed),
        }
    })
}

struct Tester<'s, 'a> {
    validation: &'a Validation,
    scope: &'s mut Scope<'a>,
    /// Of the innermost loop, with whether patterns are for it.
    element: Option<(Val<'a>, bool)>,
}

impl<'a> Tester<'_, 'a> {
    fn test(&mut self, test: &'a Test) -> Outcome<'a, Status> {
        match test {
            Test::Patterns(choices) => self.patterns(choices),
            Test::Deny(conditions) => self.deny(conditions),
            Test::Each(loops) => self.each(loops),
        }
    }

    /// One choice must match. The failure points at where the first does not.
    fn patterns(&mut self, choices: &'a [Template]) -> Outcome<'a, Status> {
        let Invocation { admission, target, .. } = self.scope.invocation;
        let element = self.element.filter(|(_, is_subject)| *is_subject).map(|(element, _)| element);
        let subject = element.unwrap_or_else(|| admission.request.object.at(target.steps()).into());
        let mut first_failure = None;
        for choice in choices {
            let (pattern, holds_secret) = self.scope.tracing_secrets(|scope| choice.fill_as_tree(scope));
            match pattern::matches(subject, pattern?, self.scope)? {
                Match::Yes => return Ok(Status::Passed),
                // The path is made of the pattern's keys.
                other if holds_secret => {
                    first_failure = first_failure.or(other.into_path().map(|_| FieldPath::default()))
                }
                other => first_failure = first_failure.or(other.into_path()),
            }
        }
        let Some(inside) = first_failure else { return Ok(Status::Skipped) };
        let start = if element.is_some() { self.scope.locate(subject) } else { Some(target.path()) };
        let path = start.map_or_else(|| target.path(), |start| start.join(&inside));
        Ok(self.failure(path, Vec::new(), "does not match the rule's pattern; see the policy for what it expects"))
    }

    fn deny(&mut self, conditions: &'a Conditions) -> Outcome<'a, Status> {
        let Some(deciding) = conditions.deciding(self.scope)? else { return Ok(Status::Passed) };
        // The last condition is most often the point of the rule, and those before it narrow it down.
        let operands = deciding.iter().rev().flat_map(|met| met.operands);
        let with_items = operands.flat_map(|operand| match operand {
            Val::List(list) if list.len() == 1 => [operand, list.get(0).unwrap_or(Val::Null)],
            _ => [operand, Val::Null],
        });
        let mut places =
            with_items.chain(self.element.map(|(element, _)| element)).filter(|value| !matches!(value, Val::Null));
        let path =
            places.find_map(|value| self.scope.locate(value)).unwrap_or_else(|| self.scope.invocation.target.path());
        let details = deciding.iter().map(|met| met.condition.message.fill_message(self.scope)).collect();
        Ok(self.failure(path, details, "the rule denies this; see its conditions in the policy"))
    }

    fn failure(&mut self, path: FieldPath, mut details: Vec<String>, default_message: &str) -> Status {
        // Only the second run, which follows secrets, words the failure.
        if self.scope.taint.is_none() {
            return Status::failed(path, String::new());
        }
        details.insert(0, self.validation.message.fill_message(self.scope));
        let parts: Vec<&str> = details.iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
        Status::failed(path, if parts.is_empty() { default_message.to_owned() } else { parts.join("; ") })
    }

    /// As in Kyverno, a list that gives an error is passed over, and so is any element but the last that does.
    fn each(&mut self, loops: &'a [Loop<Test>]) -> Outcome<'a, Status> {
        let is_passed_over = |error: &Error<'_>| matches!(error, Error::Failed(_) | Error::NoSuchKey(_));
        let mut status = Status::Skipped;
        for each in loops {
            let elements = self
                .scope
                .elements(each)
                .or_else(|error| if is_passed_over(&error) { Ok(Vec::new()) } else { Err(error) });
            for element in elements? {
                let is_subject = each.is_element_scoped && matches!(element.value, Val::Map(_));
                let outcome = self.scope.with_element(&each.setup, element, |scope| {
                    Tester { validation: self.validation, scope, element: Some((element.value, is_subject)) }
                        .test(&each.body)
                });
                match outcome {
                    Err(error) if is_passed_over(&error) && !element.is_last => {}
                    Ok(None | Some(Status::Skipped)) => {}
                    Ok(Some(Status::Passed)) => status = Status::Passed,
                    Ok(Some(failure)) => return Ok(failure),
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(status)
    }
}
