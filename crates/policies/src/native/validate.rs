//! Runs validating policies.

use std::borrow::Cow;
use std::cell::OnceCell;

use porteiro_cel::{Arena, Error, Machine, Program, Val};
use porteiro_core::secrets::MASK;
use porteiro_core::value::FieldPath;
use porteiro_core::{Findings, RuleResult, Severity};

use super::additions;
use super::index::Policies;
use super::inputs::Inputs;
use super::model::{Validating, Validation};
use super::selection::Evaluation;

/// The API server cuts an audit annotation to this many bytes.
const MAX_ANNOTATION: usize = 10 << 10;

pub fn run(policies: &Policies<Validating>, evaluation: Evaluation<'_>, findings: &mut Findings) {
    let mut arena = Arena::new();
    let mut annotations = Vec::new();
    let written = evaluation.request.object;
    let completed = OnceCell::new();
    evaluation.each_invocation(policies, findings, |invocation, policy, findings| {
        arena.reset();
        let inputs = match completed.get_or_init(|| additions::before_validation(evaluation, written)) {
            Some(completed) => Inputs { without_additions: Some(written), ..Inputs::new(invocation, completed) },
            None => Inputs::new(invocation, written),
        };
        let mut machine = inputs.machine(&arena);
        if !inputs.meets_conditions(&mut machine, findings) {
            return;
        }
        let budget = *machine.budget();
        validate(&inputs, &mut machine, policy, findings);
        *machine.budget() = budget;
        for (key, program) in &policy.annotations {
            let value = annotation(&inputs, &mut machine, program, findings);
            annotations.extend(value.map(|value| (format!("{}/{key}", invocation.policy.name), value)));
        }
        inputs.report_assumptions(findings);
    });
    publish(annotations, findings);
}

fn validate<'a>(inputs: &'a Inputs<'_>, machine: &mut Machine<'a>, policy: &'a Validating, findings: &mut Findings) {
    let actions = &inputs.invocation.binding.actions;
    for (position, validation) in policy.validations.iter().enumerate() {
        let (outcome, earlier) = (machine.test(&validation.test), findings.list().len());
        let result = match outcome {
            Ok(true) => RuleResult::Pass,
            Ok(false) => {
                let message = message(inputs, machine, validation);
                if !inputs.withdraws(&validation.test, &message, findings) {
                    let path = inputs.deciding_field(machine, &validation.test);
                    inputs.invocation.report_violation(validation.reason, &path, &message, findings);
                }
                RuleResult::Fail
            }
            Err(error) => {
                let path = if error.is_fatal() {
                    FieldPath::default()
                } else {
                    inputs.deciding_field(machine, &validation.test)
                };
                inputs.report_failure(actions, &validation.test, error, path, findings);
                RuleResult::Error
            }
        };
        inputs.trace_validation(policy, position, result, &findings.list()[earlier..]);
        if matches!(outcome, Err(Error::OutOfBudget | Error::Cancelled)) {
            return;
        }
    }
}

fn message<'a>(inputs: &Inputs<'_>, machine: &mut Machine<'a>, validation: &'a Validation) -> Cow<'a, str> {
    let made = match &validation.message_expression {
        Some(program) if inputs.may_reveal_secret(program) => inputs.with_secrets_masked(|masked| {
            masked.machine(&Arena::new()).message(program).map(|message| Cow::Owned(message.to_owned()))
        }),
        Some(program) => machine.message(program).map(Cow::Borrowed),
        None => None,
    };
    made.unwrap_or(Cow::Borrowed(&validation.message))
}

fn annotation<'a>(
    inputs: &Inputs<'_>,
    machine: &mut Machine<'a>,
    program: &'a Program,
    findings: &mut Findings,
) -> Option<String> {
    let error = match machine.run(program) {
        Ok(Val::Null) => return None,
        Ok(Val::Str(_)) if inputs.may_reveal_secret(program) => {
            return inputs.with_secrets_masked(|masked| match masked.machine(&Arena::new()).run(program) {
                Ok(Val::Str(text)) => annotation_text(text),
                _ => Some(MASK.to_owned()),
            });
        }
        Ok(Val::Str(text)) => return annotation_text(text),
        Ok(_) => Error::Failed("unsupported return type; it must be either string or null"),
        Err(error) => error,
    };
    // As in the API server, this denies whatever the binding's actions are.
    inputs.report_failure(&[Severity::Deny], program, error, FieldPath::default(), findings);
    None
}

fn annotation_text(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| text[..text.floor_char_boundary(MAX_ANNOTATION)].to_owned())
}

/// The distinct values that bindings and params gave one key are joined.
fn publish(annotations: Vec<(String, String)>, findings: &mut Findings) {
    for same_key in super::distinct(annotations.into_iter()).chunk_by(|a, b| a.0 == b.0) {
        let values: Vec<&str> = same_key.iter().map(|(_, value)| value.as_str()).collect();
        findings.annotations.push((same_key[0].0.clone(), values.join(", ")));
    }
}
