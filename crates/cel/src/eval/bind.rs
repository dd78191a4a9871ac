//! `cel.bind(name, value, body)`.
//!
//! An error in the value counts only if the body reads the name. So the local holds an optional with the value, a
//! string with the error, or null if the value is undecided.

use super::Machine;
use crate::node::Node;
use crate::{Error, Outcome, Val};

impl<'a> Machine<'a> {
    #[inline(never)]
    pub(super) fn bind_local(&mut self, local: usize, [value, body]: &'a [Node; 2]) -> Outcome<'a> {
        self.locals[local] = match self.eval(value) {
            Ok(value) => self.meter.optional(Some(value))?,
            Err(error) if error.is_fatal() => return Err(error),
            Err(Error::Undecided) => Val::Null,
            Err(error) => self.meter.string(&error.to_string())?,
        };
        self.eval(body)
    }

    pub(super) fn bound_value(&mut self, local: usize) -> Outcome<'a> {
        self.meter.spend(1)?;
        match self.locals[local] {
            Val::Optional(Some(value)) => Ok(*value),
            Val::Str(error) => Err(Error::Failed(error)),
            _ => Err(Error::Undecided),
        }
    }
}
