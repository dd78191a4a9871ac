//! Tells whether a text that a policy has read is one of an object's secrets.

use std::cell::OnceCell;
use std::ptr;
use std::sync::Arc;

use hashbrown::HashSet;

use super::zone::Zone;
use super::{Step, visit};
use crate::value::Value;

/// The secret texts of some objects. Expressions borrow their strings, so a text is recognised by its address.
#[derive(Default)]
pub struct SecretTexts {
    addresses: HashSet<usize>,
    /// Those of other objects. Empty ones are left out.
    included: Vec<Arc<SecretTexts>>,
    /// A number has no address, so there is no telling where it goes.
    pub has_numbers: bool,
}

impl SecretTexts {
    pub fn of(objects: &[&Value<'_>]) -> SecretTexts {
        let mut texts = SecretTexts::default();
        objects.iter().for_each(|object| texts.add_object(object));
        texts
    }

    pub fn add_object(&mut self, object: &Value<'_>) {
        visit(object, Zone::of(object), &mut Vec::new(), &mut |part| {
            if let (Some(_), Some(Step::Member(key))) = (part.masked_key, part.steps.last()) {
                self.add_text(key);
            }
            self.add(part.value);
        });
    }

    /// Copies nothing.
    pub fn include(&mut self, other: &Arc<SecretTexts>) {
        self.included.extend((!other.is_empty()).then(|| other.clone()));
        self.has_numbers |= other.has_numbers;
    }

    pub fn is_empty(&self) -> bool {
        self.addresses.is_empty() && self.included.is_empty() && !self.has_numbers
    }

    pub fn contains(&self, text: &str) -> bool {
        self.addresses.contains(&text.as_ptr().addr()) || self.included.iter().any(|other| other.contains(text))
    }

    fn add(&mut self, value: &Value<'_>) {
        match value {
            Value::Str(text) => self.add_text(text),
            Value::Int(_) | Value::Float(_) => self.has_numbers = true,
            _ => {}
        }
        value.entries().for_each(|(key, _)| self.add_text(key));
        value.children().for_each(|child| self.add(child));
    }

    fn add_text(&mut self, text: &str) {
        if !text.is_empty() {
            self.addresses.insert(text.as_ptr().addr());
        }
    }
}

/// The objects of one request, each searched for its secrets at most once, however many policies ask.
pub struct SharedSecrets<'v>(Vec<(&'v Value<'v>, OnceCell<Arc<SecretTexts>>)>);

impl<'v> SharedSecrets<'v> {
    pub const NONE: &'static SharedSecrets<'static> = &SharedSecrets(Vec::new());

    pub fn new(objects: impl IntoIterator<Item = &'v Value<'v>>) -> Self {
        SharedSecrets(objects.into_iter().map(|object| (object, OnceCell::new())).collect())
    }

    /// As [`SecretTexts::of`]. An object that is not one of the shared ones, such as a copy, is searched each time.
    pub fn texts_of(&self, objects: &[&Value<'_>]) -> SecretTexts {
        let mut texts = SecretTexts::default();
        for object in objects {
            match self.0.iter().find(|(shared, _)| ptr::addr_eq(*shared, *object)) {
                Some((_, found)) => texts.include(found.get_or_init(|| SecretTexts::of(&[object]).into())),
                None => texts.add_object(object),
            }
        }
        texts
    }
}
