//! One evaluation of a template's Rego, and what is kept of it.

use std::cell::{LazyCell, RefCell};
use std::collections::BTreeSet;

use porteiro_cel::{Arena, Host};
use porteiro_core::MAX_FINDINGS_PER_RULE;
use porteiro_core::secrets::{SecretTexts, SharedSecrets};
use porteiro_core::value::{Address, FieldPath, Paths, Value, best_path, is_identity};
use porteiro_rego::{Array, Doubts, Inputs, Machine, Member, Object, Outcome, Stop, Val};

use super::{Rego, input};
use crate::constraint::Constraint;
use crate::inventory::Inventory;
use crate::review::Review;

/// Nothing in it is secret.
#[derive(Default)]
pub struct Evaluated {
    pub violations: Vec<Violation>,
    /// Of the definitions that gave any.
    pub failed_lines: BTreeSet<usize>,
    /// Of the whole evaluation.
    pub doubts: Doubts,
    /// For a trace, what `print` wrote.
    pub notes: Vec<String>,
}

pub struct Violation {
    pub message: Option<String>,
    /// Of the definition that gave it.
    pub line: usize,
    pub path: FieldPath,
    pub doubts: Doubts,
    /// For a trace, the definition's variables with their values.
    pub variables: Vec<(String, String)>,
}

impl Evaluated {
    /// A message may quote more of the object than its fault, so it is enough that the definition and the field agree.
    pub fn has_same_violation(&self, other: &Violation) -> bool {
        self.violations
            .iter()
            .any(|own| own.message == other.message || (own.line, &own.path) == (other.line, &other.path))
    }
}

/// The meter asks its host whether to stop.
impl Host for Review<'_> {
    fn is_cancelled(&self) -> bool {
        self.context.is_cancelled()
    }
}

impl Rego {
    /// `object` stands for the review's subject. An error is given as its message.
    pub(super) fn evaluate(
        &self,
        constraint: &Constraint,
        review: Review<'_>,
        object: &Value<'_>,
        shared: &SharedSecrets<'_>,
    ) -> Result<Evaluated, String> {
        let secrets = LazyCell::new(|| {
            let mut texts = shared.texts_of(&[object, review.request.old_object]);
            texts.include(&constraint.secrets);
            RefCell::new(texts)
        });
        let unmasked = || self.attempt(constraint, review, object, None);
        let masked = || self.attempt(constraint, review, object, Some(&secrets));
        let passes = |evaluated: &Evaluated| evaluated.violations.is_empty();
        let outcome = if review.context.trace().is_some() {
            masked()
        } else if review.language.is_in_suite {
            // A suite's assertions are about whole messages. What it prints comes from a traced run.
            unmasked()
        } else if self.inventory.is_some() {
            // To search all that it reads for secrets is slow, so that is done only when there is something to say.
            unmasked().and_then(|evaluated| if passes(&evaluated) { Ok(evaluated) } else { masked() })
        } else if secrets.borrow().is_empty() {
            unmasked()
        } else {
            // Following secrets counts as work, which must not fail an object that passes.
            masked().or_else(|stop| match stop {
                Stop::TooMuchWork => unmasked().and_then(|evaluated| Some(evaluated).filter(passes).ok_or(stop)),
                _ => Err(stop),
            })
        };
        outcome.or_else(|stop| self.outcome_of_stop(stop))
    }

    fn outcome_of_stop(&self, stop: Stop) -> Result<Evaluated, String> {
        Err(match stop {
            Stop::Undefined | Stop::Cancelled => return Ok(Evaluated::default()),
            Stop::Conflict(rule) => format!(
                "the Rego rule {} gives two different values for this object; correct the template",
                self.program.rule_name(rule)
            ),
            Stop::DuplicateKey => "the Rego gives one key of an object two values; correct the template".to_owned(),
            Stop::TooMuchWork => {
                "the Rego takes more work on this object than porteiro allows; simplify the template".to_owned()
            }
        })
    }

    fn attempt(
        &self,
        constraint: &Constraint,
        review: Review<'_>,
        object: &Value<'_>,
        secrets: Option<&RefCell<SecretTexts>>,
    ) -> Outcome<Evaluated> {
        let inventory = self.inventory.as_ref().map(|needs| Inventory::new(needs, review, secrets));
        let arena = Arena::new();
        let inputs = Inputs {
            input: input::build(review, object, constraint.parameters(), constraint.template.reads_namespace, &arena),
            inventory: inventory.as_ref().map(|inventory| inventory.root(&arena)),
            now: review.request.now,
            has_unknown_values: review.request.origin.may_hold_unknown_values()
                && [object, review.request.old_object, constraint.parameters()]
                    .iter()
                    .any(|part| part.is_filled_in_later()),
        };
        let mut machine = Machine::new(&self.program, &arena, &review, inputs);
        let is_traced = review.context.trace().is_some();
        if let Some(secrets) = secrets {
            machine.watch_secrets(secrets);
        }
        if is_traced {
            machine.keep_printed();
        }
        let members = machine.members()?;
        let failed_lines = members.iter().map(|member| member.line).collect();
        let members = distinct_members(&mut machine, members)?;
        let paths = deciding_fields(&machine, &members, object);
        let mut violations = Vec::new();
        for ((member, message), path) in members.into_iter().zip(paths) {
            let variables = member.variables().filter(|_| is_traced);
            violations.push(Violation {
                message: message.map(|text| machine.masked_text(text).to_owned()),
                line: member.line,
                path,
                doubts: member.doubts,
                variables: variables
                    .filter(|(_, value)| message.is_none_or(|text| value.as_str() != Ok(text)))
                    .map(|(name, value)| Ok((name.to_owned(), machine.describe(value)?)))
                    .collect::<Outcome<_>>()?,
            });
        }
        let notes = machine.printed().map(|text| format!("print: {text}")).collect();
        Ok(Evaluated { violations, failed_lines, doubts: machine.doubts(), notes })
    }
}

/// A member of the entry rule with its `msg`.
type WithMessage<'a> = (Member<'a>, Option<&'a str>);

/// Of the solutions that give one member, that with the least doubt counts.
fn distinct_members<'a>(machine: &mut Machine<'a>, members: Vec<Member<'a>>) -> Outcome<Vec<WithMessage<'a>>> {
    let mut distinct = Vec::<WithMessage<'a>>::new();
    for member in members {
        match distinct.last_mut() {
            Some((last, _)) if machine.are_equal(last.value, member.value)? => {
                if member.doubts < last.doubts {
                    *last = member;
                }
            }
            _ => distinct.push((member, machine.field(member.value, "msg").and_then(|text| text.as_str().ok()))),
        }
    }
    distinct.truncate(MAX_FINDINGS_PER_RULE);
    Ok(distinct)
}

/// For each member, the field of `object` that its variables hold or that its definition tests.
fn deciding_fields<'a>(machine: &Machine<'a>, members: &[WithMessage<'a>], object: &Value<'_>) -> Vec<FieldPath> {
    let addresses = |(member, message): &WithMessage<'a>| {
        let behind_message = message.iter().flat_map(|text| machine.variables_behind(text));
        member.variables().chain(behind_message).filter_map(|(_, value)| address(value)).collect::<Vec<_>>()
    };
    let paths = Paths::find(object, members.iter().flat_map(addresses));
    let deciding_field = |entry: &WithMessage<'a>| {
        let held = addresses(entry).into_iter().filter_map(|address| paths.get(address).cloned());
        let tested = entry.0.tested_paths();
        let tested = tested.iter().filter_map(|names| names.strip_prefix(&["review", "object"]).map(FieldPath::of));
        best_path(held.chain(tested).filter(|path| !is_identity(path)))
    };
    members.iter().map(deciding_field).collect()
}

fn address(value: Val<'_>) -> Option<Address> {
    match value {
        Val::Object(Object::Json(map)) => Some(Address::of_map(map)),
        Val::Array(Array::Json(items)) => Address::of_list(items),
        Val::Str(text) => Address::of_text(text),
        _ => None,
    }
}
