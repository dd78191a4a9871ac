//! Follows secrets and unknown values through a rule. That is costly, so a rule is run a second time for it, and only
//! if it has something to say or `--trace` asks.

use porteiro_cel::{Arena, Error, Meter, Outcome, Val};
use porteiro_core::secrets::SecretTexts;
use porteiro_core::value::is_unknown_text;

use super::Invocation;
use super::scope::Scope;
use crate::outcome::Status;
use crate::values;

pub struct Taint {
    secrets: SecretTexts,
    has_unknown_values: bool,
    pub saw_secret: bool,
    saw_unknown: bool,
}

impl Taint {
    pub fn notice<'a>(&mut self, meter: &mut Meter<'a>, value: Val<'a>, looked_up: &SecretTexts) -> Outcome<'a, ()> {
        self.saw_secret = self.saw_secret || self.holds_secret(meter, value, looked_up)?;
        if !self.saw_unknown && self.has_unknown_values {
            self.saw_unknown = values::has_text(meter, value, is_unknown_text)?;
        }
        Ok(())
    }

    pub fn holds_secret<'a>(
        &self,
        meter: &mut Meter<'a>,
        value: Val<'a>,
        looked_up: &SecretTexts,
    ) -> Outcome<'a, bool> {
        for secrets in [&self.secrets, looked_up].into_iter().filter(|secrets| !secrets.is_empty()) {
            if secrets.has_numbers || values::has_text(meter, value, |text| secrets.contains(text))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Runs `attempt` on `body` in a new scope. Errors become statuses that show no secret and blame no unknown value.
pub fn judge<B>(
    mut invocation: Invocation<'_>,
    body: &B,
    mut attempt: impl for<'a> FnMut(&'a B, &mut Scope<'a>) -> Outcome<'a, Status>,
) -> Status {
    let status = run(invocation, None, body, &mut attempt);
    if matches!(status, Status::Passed | Status::Skipped) && invocation.admission.context.trace().is_none() {
        return status;
    }
    let request = invocation.admission.request;
    let objects = [request.object, request.old_object];
    let taint = Taint {
        secrets: invocation.admission.secrets.texts_of(&objects),
        has_unknown_values: request.origin.may_hold_unknown_values()
            && objects.iter().any(|object| object.is_filled_in_later()),
        saw_secret: false,
        saw_unknown: false,
    };
    invocation.admission.notes_secrets = true;
    run(invocation, Some(taint), body, &mut attempt)
}

fn run<B>(
    invocation: Invocation<'_>,
    taint: Option<Taint>,
    body: &B,
    attempt: &mut impl for<'a> FnMut(&'a B, &mut Scope<'a>) -> Outcome<'a, Status>,
) -> Status {
    let arena = Arena::new();
    let mut scope = Scope::new(&arena, &invocation, taint);
    let outcome = attempt(body, &mut scope);
    if let Some(trace) = invocation.admission.context.trace().filter(|_| scope.taint.is_some()) {
        scope.describe_variables().iter().for_each(|(name, value)| trace.variable(name, value));
    }
    let (saw_secret, saw_unknown) = scope.taint.map_or((false, false), |taint| (taint.saw_secret, taint.saw_unknown));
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
    if saw_unknown && status.is_fault() {
        return Status::NotChecked(invocation.admission.request.origin.describe_unknown_value().to_owned());
    }
    status
}
