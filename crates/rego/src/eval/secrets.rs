//! Follows secrets through an evaluation, so that they can be masked in what it says.

use std::cell::RefCell;

use hashbrown::HashMap;
use porteiro_core::secrets::{MASK, SecretTexts};

use super::Machine;
use crate::builtins::{Builtin, Flow};
use crate::error::{Outcome, if_defined};
use crate::show::{self, Notation};
use crate::val::{Val, deeper, each_scalar};

/// A text is recognised by its address and length.
type TextId = (*const u8, usize);

fn id_of(text: &str) -> TextId {
    (text.as_ptr(), text.len())
}

pub struct Secrets<'a> {
    /// It grows as the inventory is read.
    given: &'a RefCell<SecretTexts>,
    /// The texts that were made from secrets, each with what may be shown of it.
    derived: HashMap<TextId, &'a str>,
    has_derived_number: bool,
}

impl<'a> Secrets<'a> {
    /// What may be shown of a scalar, if it is secret. A number has no address, so once one is secret, all are.
    fn shown(&self, scalar: Val<'a>) -> Option<&'a str> {
        let given = self.given.borrow();
        match scalar {
            Val::Str(text) => self.derived.get(&id_of(text)).copied().or(given.contains(text).then_some(MASK)),
            Val::Number(_) => (self.has_derived_number || given.has_numbers).then_some(MASK),
            _ => None,
        }
    }
}

impl<'a> Machine<'a> {
    /// The search for them counts as work.
    pub fn watch_secrets(&mut self, given: &'a RefCell<SecretTexts>) {
        self.secrets = Some(Secrets { given, derived: HashMap::new(), has_derived_number: false });
    }

    pub fn masked_text(&self, text: &'a str) -> &'a str {
        self.secrets.as_ref().and_then(|secrets| secrets.shown(Val::Str(text))).unwrap_or(text)
    }

    /// In Rego's notation, with secrets masked.
    pub fn describe(&mut self, value: Val<'a>) -> Outcome<String> {
        let (masked, mut text) = (self.masked(value, 0)?, String::new());
        show::write(&mut self.meter, masked, Notation::Rego, &mut text).map(|()| text)
    }

    fn masked(&mut self, value: Val<'a>, depth: usize) -> Outcome<Val<'a>> {
        if let Some(shown) = self.secrets.as_ref().and_then(|secrets| secrets.shown(value)) {
            return Ok(Val::Str(shown));
        }
        let Some(mut entries) = if_defined(value.entries(&mut self.meter))? else { return Ok(value) };
        for (key, member) in &mut entries {
            if matches!(value, Val::Object(_)) {
                *key = self.masked(*key, deeper(depth)?)?;
            }
            *member = self.masked(*member, deeper(depth)?)?;
        }
        match value {
            Val::Object(_) => Val::object(&mut self.meter, entries),
            Val::Set(_) => Val::set(&mut self.meter, entries.into_iter().map(|(_, member)| member).collect()),
            _ => Val::array(&mut self.meter, entries.into_iter().map(|(_, item)| item).collect()),
        }
    }

    /// If a secret went into a built-in function, notes the texts that came out.
    #[inline(never)]
    pub(super) fn follow_secrets(&mut self, builtin: &Builtin, arguments: &[Val<'a>], result: Val<'a>) -> Outcome<()> {
        let Some(secrets) = &mut self.secrets else { return Ok(()) };
        if builtin.flow == Flow::Moves || matches!(result, Val::Bool(_)) {
            return Ok(());
        }
        let mut has_secret = false;
        for argument in arguments {
            each_scalar(&mut self.meter, *argument, 0, &mut |scalar| has_secret |= secrets.shown(scalar).is_some())?;
        }
        if !has_secret {
            return Ok(());
        }
        let mut given = hashbrown::HashSet::new();
        for argument in arguments {
            each_scalar(&mut self.meter, *argument, 0, &mut |scalar| given.extend(scalar.as_str().map(id_of)))?;
        }
        let mut shown = MASK;
        if builtin.flow == Flow::Quotes {
            let masked = arguments.iter().map(|argument| self.masked(*argument, 0)).collect::<Outcome<Vec<_>>>()?;
            shown = if_defined((builtin.run)(&mut self.meter, &masked).and_then(Val::as_str))?.unwrap_or(MASK);
        }
        let Some(secrets) = &mut self.secrets else { return Ok(()) };
        each_scalar(&mut self.meter, result, 0, &mut |scalar| match scalar {
            Val::Str(text) if !text.is_empty() && !given.contains(&id_of(text)) => {
                secrets.derived.insert(id_of(text), shown);
            }
            Val::Number(_) => secrets.has_derived_number = true,
            _ => {}
        })
    }
}
