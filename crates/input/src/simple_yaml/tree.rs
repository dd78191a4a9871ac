//! What the reader can build: a document's value, or the places of its fields.

use std::borrow::Cow;

use porteiro_core::value::{Map, Value};

use crate::Position;
use crate::layout::Outline;

/// Where a key or an item starts.
#[derive(Clone, Copy)]
pub struct Mark<'t> {
    pub(super) text: &'t str,
    pub(super) line: usize,
    pub(super) line_start: usize,
    pub(super) offset: usize,
}

impl Mark<'_> {
    pub(super) fn position(self) -> Position {
        Position { line: self.line, column: self.text[self.line_start..self.offset].chars().count() + 1 }
    }
}

pub trait Tree<'t>: Sized {
    fn scalar(value: Value<'t>) -> Self;

    fn list(items: Vec<Self>) -> Self;

    /// `None` if a key is repeated.
    fn map(members: impl ExactSizeIterator<Item = (Cow<'t, str>, Self)>) -> Option<Self>;

    fn placed(self, mark: Mark<'t>) -> Self;
}

impl<'t> Tree<'t> for Value<'t> {
    fn scalar(value: Value<'t>) -> Self {
        value
    }

    fn list(items: Vec<Self>) -> Self {
        Value::List(items)
    }

    fn map(members: impl ExactSizeIterator<Item = (Cow<'t, str>, Self)>) -> Option<Self> {
        let count = members.len();
        Some(members.collect::<Map<'t>>()).filter(|map| map.len() == count).map(Value::Map)
    }

    fn placed(self, _: Mark<'t>) -> Self {
        self
    }
}

impl<'t> Tree<'t> for Outline {
    fn scalar(_: Value<'t>) -> Self {
        Outline::leaf(Position::START, 0)
    }

    fn list(items: Vec<Self>) -> Self {
        Outline { items, ..Outline::scalar(Value::Null) }
    }

    fn map(members: impl ExactSizeIterator<Item = (Cow<'t, str>, Self)>) -> Option<Self> {
        let count = members.len();
        let members = members.map(|(key, member)| (key.into_owned(), member)).collect();
        Some(Outline { members, ..Outline::scalar(Value::Null) }).filter(|map| map.members.len() == count)
    }

    fn placed(self, mark: Mark<'t>) -> Self {
        Outline { at: mark.position(), offset: mark.offset, ..self }
    }
}
