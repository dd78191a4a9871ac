//! Fields, indexes and `has()`.

use super::Machine;
use crate::node::{Node, Step, StepKey};
use crate::{Dict, Error, Outcome, Val, library};

impl<'a> Machine<'a> {
    /// After one optional step or value, the rest of the chain is optional too.
    #[inline(never)]
    pub(super) fn select(&mut self, of: &'a Node, steps: &'a [Step]) -> Outcome<'a> {
        let mut value = self.eval(of)?;
        let mut is_optional = false;
        for step in steps {
            // Nearly every step is to a field that the object has.
            if let (Val::Map(Dict::Json(map)), StepKey::Field(name)) = (value, &step.key)
                && let Some(member) = map.get(name)
            {
                (value, is_optional) = (member.into(), is_optional || step.optional);
                self.meter.spend(1)?;
                continue;
            }
            if let Val::Optional(content) = value {
                let Some(content) = content else { return Ok(value) };
                (value, is_optional) = (*content, true);
            }
            is_optional |= step.optional;
            let key = match &step.key {
                StepKey::Field(name) => Val::Str(name),
                StepKey::Index(index) => self.index(index)?,
            };
            match self.member(value, key)? {
                Some(member) => value = member,
                None if is_optional => return Ok(Val::Optional(None)),
                None => return Err(self.missing(value, key)),
            }
            self.meter.spend(1)?;
        }
        if is_optional { self.meter.optional(Some(value)) } else { Ok(value) }
    }

    fn index(&mut self, index: &'a Node) -> Outcome<'a> {
        let key = self.eval(index)?;
        self.notice(key);
        match key {
            Val::Str(_) | Val::Int(_) | Val::Uint(_) | Val::Double(_) | Val::Bool(_) => Ok(key),
            other => Err(self.meter.failure(format_args!("invalid qualifier type: {}", other.type_name()))),
        }
    }

    pub(super) fn has(&mut self, of: &'a Node, name: &'a str) -> Outcome<'a> {
        let of = match self.eval(of)? {
            Val::Optional(content) => content.copied().unwrap_or(Val::Null),
            other => other,
        };
        Ok(Val::Bool(self.member(of, Val::Str(name))?.is_some()))
    }

    /// Only maps and lists have members. Other values give `None`, not an error: `has(null.a)` is false.
    #[inline]
    pub(super) fn member(&mut self, of: Val<'a>, key: Val<'a>) -> Outcome<'a, Option<Val<'a>>> {
        let member = match (of, key) {
            (Val::Map(map), Val::Str(name)) => map.field(name),
            (Val::Map(map), _) => map.get(key),
            (Val::List(list), _) => {
                let Some(index) = key.as_whole() else {
                    return Err(self
                        .meter
                        .failure(format_args!("unsupported index type '{}' in list", key.type_name())));
                };
                usize::try_from(index).ok().and_then(|index| list.get(index))
            }
            _ => None,
        };
        if member.is_none() {
            self.doubt_if_unknown(of);
        }
        Ok(member)
    }

    #[cold]
    fn missing(&mut self, of: Val<'a>, key: Val<'a>) -> Error<'a> {
        match (of, library::to_text(&mut self.meter, key)) {
            (_, Err(error)) => error,
            (Val::List(_), Ok(index)) => self.meter.failure(format_args!("index out of bounds: {index}")),
            (_, Ok(key)) => Error::NoSuchKey(key),
        }
    }
}
