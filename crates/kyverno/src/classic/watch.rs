//! Follows secrets and unknown values through a rule. That is costly, so a rule is run a second time for it, and only
//! if it found a fault.

use porteiro_cel::{Arena, Error, Meter, Outcome, Val};
use porteiro_core::Origin;
use porteiro_core::secrets::SecretTexts;
use porteiro_core::value::is_unknown_text;

use super::Invocation;
use super::scope::Scope;
use crate::outcome::Status;
use crate::values;

pub struct Watch {
    secrets: SecretTexts,
    has_unknown_values: bool,
    pub saw_secret: bool,
    saw_unknown: bool,
}

impl Watch {
    pub fn notice<'a>(&mut self, meter: &mut Meter<'a>, value: Val<'a>) -> Outcome<'a, ()> {
        if !self.saw_secret && !self.secrets.is_empty() {
            self.saw_secret =
                self.secrets.has_numbers || values::has_text(meter, value, |text| self.secrets.contains(text))?;
        }
        if !self.saw_unknown && self.has_unknown_values {
            self.saw_unknown = values::has_text(meter, value, is_unknown_text)?;
        }
        Ok(())
    }
}

/// Runs `attempt` on `body` in a new scope. Errors become statuses that show no secret and blame no unknown value.
pub fn judge<B>(
    mut invocation: Invocation<'_>,
    body: &B,
    mut attempt: impl for<'a> FnMut(&'a B, &mut Scope<'a>) -> Outcome<'a, Status>,
) -> Status {
    let status = run(invocation, None, body, &mut attempt);
    if !status.is_fault() {
        return status;
    }
    let request = invocation.admission.request;
    let objects = [request.object, request.old_object];
    let watch = Watch {
        secrets: SecretTexts::of(&objects),
        has_unknown_values: request.origin.may_hold_unknown_values()
            && objects.iter().any(|object| object.holds_unknown()),
        saw_secret: false,
        saw_unknown: false,
    };
    invocation.admission.notes_secrets = true;
    run(invocation, Some(watch), body, &mut attempt)
}

fn run<B>(
    invocation: Invocation<'_>,
    watch: Option<Watch>,
    body: &B,
    attempt: &mut impl for<'a> FnMut(&'a B, &mut Scope<'a>) -> Outcome<'a, Status>,
) -> Status {
    let arena = Arena::new();
    let mut scope = Scope::new(&arena, &invocation, watch);
    let outcome = attempt(body, &mut scope);
    let (saw_secret, saw_unknown) = scope.watch.map_or((false, false), |watch| (watch.saw_secret, watch.saw_unknown));
    let status = outcome.unwrap_or_else(|error| match error {
        Error::Undecided => Status::NotChecked(invocation.admission.notes.unanswered.take().unwrap_or_default()),
        Error::Cancelled => Status::Skipped,
        Error::WorkLimit => Status::Error("the rule takes too much work for this object; simplify the rule".to_owned()),
        _ if saw_secret => Status::Error("the rule gave an error that may show a secret; see the rule".to_owned()),
        Error::NoSuchKey(_) => {
            Status::Error(format!("a variable cannot be resolved: {error}; give it a default, as in `|| ''`"))
        }
        _ => Status::Error(format!("the rule cannot be evaluated: {error}")),
    });
    match invocation.admission.request.origin {
        _ if !saw_unknown || !status.is_fault() => status,
        Origin::Abridged => Status::NotChecked("it reads more of the object than its metadata".to_owned()),
        _ => Status::NotChecked("it reads a value that is filled in later, so check the rendered output".to_owned()),
    }
}
