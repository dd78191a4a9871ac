//! One field of an update beside its stored value, and the report that it may not change.

use porteiro_core::secrets;
use porteiro_core::syntax::quantity::Quantity;
use porteiro_core::syntax::text::quote;
use porteiro_core::value::{Field, Segment, Value};
use porteiro_core::{Findings, Rule};

use super::{DEPENDS_ON_STATE, IMMUTABLE};
use crate::Platform;
use crate::schema::{Schema, Type};

/// How many differences below one field are reported.
const MAX_DIFFERENCES: usize = 5;

#[derive(Clone, Copy)]
pub struct Change<'v> {
    pub new: Field<'v>,
    pub old: &'v Value<'v>,
    schema: Option<&'v Schema>,
}

impl<'v> Change<'v> {
    pub fn field(self, name: &'v str) -> Change<'v> {
        Change {
            new: self.new.field(name),
            old: self.old.get(name),
            schema: self.schema.and_then(|schema| schema.resolve(name)),
        }
    }

    /// For a dotted path.
    pub fn at(self, path: &'v str) -> Change<'v> {
        path.split('.').fold(self, Change::field)
    }

    /// For `new`, an item of this list, and the stored item that it stands for.
    pub fn item(self, new: Field<'v>, old: &'v Value<'v>) -> Change<'v> {
        Change { new, old, schema: self.schema.and_then(Schema::item) }
    }

    pub fn is_changed(self) -> bool {
        !self.differences(&[]).is_empty()
    }

    /// The innermost fields that differ, apart from those at the `mutable` paths from here.
    pub fn differences(self, mutable: &[&str]) -> Vec<Change<'v>> {
        let mut found = Vec::new();
        self.compare(&mut String::new(), mutable, &mut found);
        found
    }

    fn compare(self, path: &mut String, mutable: &[&str], found: &mut Vec<Change<'v>>) {
        let (new, old) = (self.new.value(), self.old);
        if found.len() == MAX_DIFFERENCES
            || new.is_unknown()
            || old.is_unknown()
            || mutable.contains(&path.trim_start_matches('.'))
        {
            return;
        }
        let is_map = |value: &Value<'_>| matches!(value, Value::Map(_) | Value::Null);
        if is_map(new) && is_map(old) {
            let removed = old.entries().map(|(name, _)| name).filter(|name| new.get(name).is_null());
            let length = path.len();
            for name in new.entries().filter(|(_, member)| !member.is_null()).map(|(name, _)| name).chain(removed) {
                path.extend([".", name]);
                self.field(name).compare(path, mutable, found);
                path.truncate(length);
            }
        } else if new.items().len() == old.items().len() && (new.as_list().is_some() || old.as_list().is_some()) {
            self.new.items().zip(old.items()).for_each(|(new, old)| self.item(new, old).compare(path, mutable, found));
        } else if new != old && !self.is_same_quantity() {
            found.push(self);
        }
    }

    fn is_same_quantity(self) -> bool {
        let amount = |value| Quantity::from_value(value).map(|quantity| quantity.nanos);
        self.schema.is_some_and(|schema| schema.kind == Type::Quantity) && amount(self.new.value()) == amount(self.old)
    }
}

/// Checks one update.
pub struct Updater<'u, 'v> {
    pub platform: Platform,
    pub findings: &'u mut Findings,
    pub object: Change<'v>,
}

impl<'u, 'v> Updater<'u, 'v> {
    pub fn new(
        platform: Platform,
        findings: &'u mut Findings,
        schema: &'v Schema,
        new: Field<'v>,
        old: &'v Value<'v>,
    ) -> Self {
        Updater { platform, findings, object: Change { new, old, schema: Some(schema) } }
    }

    /// Reports each difference below `change`. `way_out` says what to do instead.
    pub fn fixed(&mut self, change: Change<'v>, way_out: &str) {
        self.fixed_except(change, &[], way_out);
    }

    pub fn fixed_except(&mut self, change: Change<'v>, mutable: &[&str], way_out: &str) {
        change.differences(mutable).into_iter().for_each(|difference| self.refuse(difference, way_out));
    }

    pub fn refuse(&mut self, change: Change<'v>, way_out: &str) {
        self.report(&IMMUTABLE, change, &format!("cannot {}; {way_out}", self.describe(change)));
    }

    /// For a change that is allowed only `if_so`, which no file shows.
    pub fn warn(&mut self, change: Change<'v>, if_so: &str) {
        self.report(&DEPENDS_ON_STATE, change, &format!("can {} only if {if_so}", self.describe(change)));
    }

    fn report(&mut self, rule: &'static Rule, change: Change<'v>, message: &str) {
        self.findings.add(rule, change.new, message);
    }

    /// `change from "a" to "b"`.
    fn describe(&self, change: Change<'v>) -> String {
        let (new, old) = (change.new.value(), change.old);
        if new.as_list().is_some() && old.as_list().is_some() && new.items().len() != old.items().len() {
            return format!("change from {} to {} items", old.items().len(), new.items().len());
        }
        let shown = |value: &Value<'_>| match value {
            _ if self.is_secret(change) => None,
            Value::Str(text) => Some(quote(text)),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Some(value.to_string()),
            _ => None,
        };
        match (shown(old), shown(new)) {
            (Some(old), Some(new)) => format!("change from {old} to {new}"),
            (_, Some(new)) => format!("change from unset to {new}"),
            (Some(old), _) => format!("change from {old} to unset"),
            _ if old.is_null() => "be added".to_owned(),
            _ if new.is_null() => "be removed".to_owned(),
            _ => "change".to_owned(),
        }
    }

    /// The engine masks only what is secret in the new object. Items may have moved, so positions do not count.
    fn is_secret(&self, change: Change<'v>) -> bool {
        let names =
            |segments: &[Segment]| segments.iter().map(|segment| segment.name().map(str::to_owned)).collect::<Vec<_>>();
        let path = names(&change.new.path().0);
        // A ConfigMap's values are often whole files, and the old ones may be in no repository.
        if matches!(path.first(), Some(Some(name)) if name == "data" || name == "binaryData") {
            return true;
        }
        let mut places = [self.object.old, self.object.new.value()].into_iter().flat_map(secrets::places);
        places.any(|place| path.starts_with(&names(&place.path.0)))
    }
}
