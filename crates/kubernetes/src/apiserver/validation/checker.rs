//! The rules of the family, and the checks that every kind is made of.
//!
//! A check passes a field that is absent or has the wrong type, unless its name says `required`.

use std::hash::Hash;
use std::ops::RangeInclusive;

use hashbrown::HashSet;
use porteiro_core::syntax::names::Validity;
use porteiro_core::syntax::text::{nearest, one_of, quote, suggest};
use porteiro_core::value::{Field, Value, is_unknown_text};
use porteiro_core::{Added, Basis, Concern, Findings, Rule, Severity, Traits};

use crate::Platform;

pub const TRAITS: Traits = Traits {
    concern: Concern::Validity,
    is_ratcheted: true,
    is_promotable: true,
    has_user_written_messages: false,
    tracks_unknown_values: false,
    yields_to_shape_faults: true,
};

pub const RULES: &[&Rule] = &[&REQUIRED, &INVALID, &UNSUPPORTED, &DUPLICATE, &FORBIDDEN, &NOT_FOUND, &NODE_PORT_RANGE];

const REQUIRED: Rule = Rule {
    id: "apiserver/required",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "A field that the API server needs is missing or empty.",
    why: "The API server refuses the object. To it, an empty string or list is the same as none.",
    fix: "Give the field a value. Some fields are needed only beside another; the message then names it.",
};
pub const INVALID: Rule = Rule {
    id: "apiserver/invalid",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "A value has the wrong form, is out of range, or disagrees with another field.",
    why: "The API server refuses the object, although the value has the right type.",
    fix: "Change the value to what the message describes.",
};
pub const UNSUPPORTED: Rule = Rule {
    id: "apiserver/unsupported",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "A field has none of the few values that it takes.",
    why: "The API server refuses the object. Letter case counts: the protocol is TCP, not tcp.",
    fix: "Use one of the values that the message lists.",
};
const DUPLICATE: Rule = Rule {
    id: "apiserver/duplicate",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "Two items of a list share a name, a port, a path or another key.",
    why: "The API server refuses the object, because it tells the items apart by that key.",
    fix: "Remove one item, or give it another key.",
};
const FORBIDDEN: Rule = Rule {
    id: "apiserver/forbidden",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "A field is set where it has no meaning, or beside one that excludes it.",
    why: "The API server refuses the object rather than ignore the field.",
    fix: "Remove the field, or change the one that excludes it.",
};
const NOT_FOUND: Rule = Rule {
    id: "apiserver/not-found",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "A name refers to a volume, container or claim that the same object does not define.",
    why: "The API server refuses the object, because the reference can never be resolved.",
    fix: "Correct the name, or add what it refers to.",
};
const NODE_PORT_RANGE: Rule = Rule {
    id: "apiserver/node-port-range",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A Service asks for a node port outside 30000 to 32767.",
    why: "The API server refuses the Service, unless its `--service-node-port-range` was changed.",
    fix: "Use a port in that range, or leave it out to get a free one.",
};

const NODE_PORTS: RangeInclusive<i64> = 30_000..=32_767;

pub const PORTS: RangeInclusive<i64> = 1..=65_535;
pub const PROTOCOLS: &[&str] = &["TCP", "UDP", "SCTP"];

/// Gives the rule that a text breaks, worded to follow it.
pub type Form = fn(&str) -> Validity;

pub fn is_true(field: Field<'_>) -> bool {
    field.as_bool() == Some(true)
}

/// Absent, or an empty string or list.
pub fn is_blank(field: Field<'_>) -> bool {
    field.is_null() || field.as_str() == Some("") || field.as_list().is_some_and(<[_]>::is_empty)
}

/// The member `name` of each item of `list`.
pub fn each<'v>(list: Field<'v>, name: &'v str) -> impl Iterator<Item = Field<'v>> + Clone {
    list.items().map(move |item| item.field(name))
}

/// Whether a list of strings has `text`.
pub fn lists(list: Field<'_>, text: &str) -> bool {
    list.items().any(|item| item.as_str() == Some(text))
}

/// The names that one part of an object defines and another refers to.
pub struct Names<'v> {
    known: HashSet<&'v str>,
    /// A name is filled in later, so no reference can be called missing.
    has_unknown: bool,
}

impl<'v> Names<'v> {
    /// `lists` are where `names` were read from.
    pub fn new(names: impl Iterator<Item = Field<'v>>, lists: &[Field<'_>]) -> Self {
        let known: HashSet<&str> = names.map(Field::text).collect();
        let has_unknown_part = |list: &Field<'_>| list.is_unknown() || list.items().any(|item| item.is_unknown());
        let has_unknown = known.iter().any(|name| is_unknown_text(name)) || lists.iter().any(has_unknown_part);
        Names { known, has_unknown }
    }

    /// The `name`s of the items of these lists.
    pub fn of(lists: &[Field<'v>]) -> Self {
        Names::new(lists.iter().flat_map(|list| each(*list, "name")), lists)
    }

    pub fn lacks(&self, name: &str) -> bool {
        !self.has_unknown && !self.known.contains(name)
    }
}

pub struct Checker<'f> {
    pub platform: Platform,
    pub findings: &'f mut Findings,
    /// Those of a CRD that have compiled. One pattern, such as a quantity's, is often there hundreds of times.
    pub valid_patterns: HashSet<String>,
}

impl<'f> Checker<'f> {
    pub fn new(platform: Platform, findings: &'f mut Findings) -> Self {
        Checker { platform, findings, valid_patterns: HashSet::new() }
    }

    fn report(&mut self, rule: &'static Rule, field: Field<'_>, message: impl Into<String>) -> Added<'_> {
        self.findings.add(rule, field, message)
    }

    pub fn missing(&mut self, field: Field<'_>, message: impl Into<String>) -> Added<'_> {
        self.report(&REQUIRED, field, message).rests_on(Basis::Type)
    }

    pub fn invalid(&mut self, field: Field<'_>, message: impl Into<String>) -> Added<'_> {
        self.report(&INVALID, field, message)
    }

    pub fn forbidden(&mut self, field: Field<'_>, message: impl Into<String>) -> Added<'_> {
        self.report(&FORBIDDEN, field, message).rests_on(Basis::Type)
    }

    pub fn duplicate(&mut self, field: Field<'_>, message: impl Into<String>) -> Added<'_> {
        self.report(&DUPLICATE, field, message)
    }

    /// Returns whether the field has a value.
    pub fn required(&mut self, field: Field<'_>) -> bool {
        if is_blank(field) {
            self.missing(field, if field.is_set() { "is empty; give it a value" } else { "is required; set it" });
        }
        !is_blank(field)
    }

    pub fn all_required<'v>(&mut self, parent: Field<'v>, names: &[&'v str]) {
        for name in names {
            self.required(parent.field(name));
        }
    }

    /// A field that the value of `cause` calls for. `when` reads "when the type is Localhost".
    pub fn required_by(&mut self, field: Field<'_>, cause: Field<'_>, when: &str) -> bool {
        if is_blank(field) {
            self.missing(field, format!("is required {when}; set it")).because_of(cause);
        }
        !is_blank(field)
    }

    /// A field that the value of `cause` excludes. `when` reads "unless the type is Localhost".
    pub fn excluded_by(&mut self, field: Field<'_>, cause: Field<'_>, when: &str) {
        if field.is_set() {
            self.forbidden(field, format!("may not be set {when}; remove it")).because_of(cause);
        }
    }

    /// A field that is set if and only if `kind` is `value`. Returns whether it is both wanted and set.
    pub fn belongs_to(&mut self, field: Field<'_>, kind: Field<'_>, value: &str) -> bool {
        let is_wanted = kind.text() == value;
        if is_wanted && !field.is_set() {
            self.missing(field, format!("is required with {value}; set it"));
        } else if !is_wanted && field.is_set() {
            self.forbidden(field, format!("may be set only with {value}; remove it")).because_of(kind);
        }
        is_wanted && field.is_set()
    }

    pub fn form(&mut self, field: Field<'_>, form: Form) {
        if let Some(text) = field.as_str() {
            self.text_form(field, text, form);
        }
    }

    /// For a text that is not the field's whole value, such as its key.
    pub fn text_form(&mut self, field: Field<'_>, text: &str, form: Form) {
        if let Err(rule) = form(text)
            && !is_unknown_text(text)
        {
            self.invalid(field, format!("{} {rule}", quote(text)));
        }
    }

    pub fn required_form(&mut self, field: Field<'_>, form: Form) {
        if self.required(field) {
            self.form(field, form);
        }
    }

    pub fn items_form(&mut self, list: Field<'_>, form: Form) {
        list.items().for_each(|item| self.form(item, form));
    }

    pub fn one_of(&mut self, field: Field<'_>, allowed: &[&str]) {
        let Some(text) = field.as_str().filter(|text| !allowed.contains(text)) else { return };
        let advice = match nearest(text, allowed.iter().copied()) {
            Some(near) if allowed.len() > 4 => format!("did you mean \"{near}\"?"),
            _ => format!("use {}", one_of(allowed)),
        };
        self.report(&UNSUPPORTED, field, format!("{} is not supported here; {advice}", quote(text)));
    }

    pub fn required_one_of(&mut self, field: Field<'_>, allowed: &[&str]) {
        if is_blank(field) {
            self.missing(field, format!("is required; set it to {}", one_of(allowed)));
        } else {
            self.one_of(field, allowed);
        }
    }

    pub fn items_one_of(&mut self, list: Field<'_>, allowed: &[&str]) {
        list.items().for_each(|item| self.one_of(item, allowed));
    }

    pub fn range(&mut self, field: Field<'_>, range: RangeInclusive<i64>) {
        if let Some(number) = field.as_i64().filter(|number| !range.contains(number)) {
            let allowed = match range.into_inner() {
                (min, i64::MAX) => format!("{min} or more"),
                (min, max) => format!("{min} to {max}"),
            };
            self.invalid(field, format!("{number} is out of range; use {allowed}"));
        }
    }

    pub fn required_range(&mut self, field: Field<'_>, range: RangeInclusive<i64>) {
        if self.required(field) {
            self.range(field, range);
        }
    }

    pub fn at_least(&mut self, field: Field<'_>, min: i64) {
        self.range(field, min..=i64::MAX);
    }

    pub fn not_negative<'v>(&mut self, parent: Field<'v>, names: &[&'v str]) {
        names.iter().for_each(|name| self.at_least(parent.field(name), 0));
    }

    /// `name` is what the message calls `limit`.
    pub fn not_above(&mut self, field: Field<'_>, limit: Field<'_>, name: &str) {
        if let Some((number, max)) = field.as_i64().zip(limit.as_i64()).filter(|(number, max)| number > max) {
            self.invalid(field, format!("{number} is above {name}; use at most {max}")).because_of(limit);
        }
    }

    /// The size of a list, a map or a string.
    pub fn at_most(&mut self, field: Field<'_>, max: usize) {
        let (size, unit) = match field.value() {
            Value::List(items) => (items.len(), "items"),
            Value::Map(members) => (members.len(), "entries"),
            other => (other.text().len(), "bytes"),
        };
        if size > max {
            self.invalid(field, format!("has {size} {unit}; cut it to at most {max}"));
        }
    }

    /// Reports each string that repeats an earlier one. Empty strings are left to `required`.
    pub fn unique<'v>(&mut self, fields: impl Iterator<Item = Field<'v>>) {
        let mut seen = HashSet::new();
        for field in fields.filter(|field| !field.text().is_empty() && !seen.insert(field.text())) {
            self.duplicate(field, format!("{} is used more than once; make each one different", quote(field.text())));
        }
    }

    /// Reports each field whose key repeats an earlier one. `what` names the key.
    pub fn unique_by<'v, K: Hash + Eq>(&mut self, keyed: impl Iterator<Item = (Field<'v>, K)>, what: &str) {
        let mut seen = HashSet::new();
        for (field, key) in keyed {
            if !seen.insert(key) {
                self.duplicate(field, format!("has the same {what} as an earlier item; change or remove one"));
            }
        }
    }

    /// Reports a reference that `names` lacks. `list` is where the message says to look.
    pub fn refers_to(&mut self, field: Field<'_>, names: &Names<'_>, list: &str) {
        let Some(name) = field.as_str().filter(|name| names.lacks(name)) else { return };
        // Comparing each wrong name with a long list would be quadratic.
        let fallback = "define it there, or correct the name";
        let advice = if names.known.len() <= 100 {
            suggest(name, names.known.iter().copied(), fallback)
        } else {
            fallback.to_owned()
        };
        self.report(&NOT_FOUND, field, format!("{} is not defined in {list}; {advice}", quote(name)));
    }

    /// The first of these members that is set. Each further one is reported.
    pub fn at_most_one<'v>(&mut self, parent: Field<'v>, names: &[&'v str]) -> Option<(&'v str, Field<'v>)> {
        let mut set = names.iter().map(|name| (*name, parent.field(name))).filter(|(_, field)| field.is_set());
        let first = set.next()?;
        for (_, extra) in set {
            self.forbidden(extra, format!("cannot be used with {}; keep one", first.0));
        }
        Some(first)
    }

    /// As `at_most_one`, and reports `parent` if none is set.
    pub fn exactly_one<'v>(&mut self, parent: Field<'v>, names: &[&'v str]) -> Option<(&'v str, Field<'v>)> {
        let chosen = self.at_most_one(parent, names);
        if chosen.is_none() {
            self.missing(parent, format!("is incomplete; set one of {}", one_of(names)));
        }
        chosen
    }

    /// Like `exactly_one`, but more than one is reported at `parent`, as the API server does for these fields.
    pub fn choice<'v>(&mut self, parent: Field<'v>, names: &[&'v str]) -> Option<(&'v str, Field<'v>)> {
        let mut set = names.iter().filter(|name| parent.field(name).is_set());
        if let Some((first, second)) = set.next().zip(set.next()) {
            self.invalid(parent, format!("has both {first} and {second}; keep one"));
            return None;
        }
        self.exactly_one(parent, names)
    }

    /// Each cluster chooses its range, so a port outside the default one is only a warning.
    pub fn node_port(&mut self, field: Field<'_>) {
        self.range(field, PORTS);
        if let Some(number) = field.as_i64().filter(|number| PORTS.contains(number) && !NODE_PORTS.contains(number)) {
            let (min, max) = NODE_PORTS.into_inner();
            let message = format!("{number} is outside the default range of node ports; use {min} to {max}");
            self.report(&NODE_PORT_RANGE, field, message);
        }
    }

    /// A number, or the name of a container's port.
    pub fn port_or_name(&mut self, field: Field<'_>) {
        self.range(field, PORTS);
        self.form(field, super::forms::port_name);
    }

    /// A count or a percentage, of at most `max_percent`. Returns the number in either case.
    pub fn count_or_percent(&mut self, field: Field<'_>, max_percent: i64) -> Option<i64> {
        let Some(text) = field.as_str() else {
            self.at_least(field, 0);
            return field.as_i64();
        };
        let digits = text.strip_suffix('%').filter(|digits| digits.starts_with(|first: char| first.is_ascii_digit()));
        let percent = digits.and_then(|digits| digits.parse().ok());
        if percent.is_none() {
            self.invalid(field, format!("{} is not a percentage; write 25%, or a number without quotes", quote(text)));
        } else if percent > Some(max_percent) {
            self.invalid(field, format!("{} is too high; use at most {max_percent}%", quote(text)));
        }
        percent
    }
}
