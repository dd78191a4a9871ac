//! A CRD's limits on values: patterns, formats, ranges, lengths and combinations.

use std::fmt;
use std::sync::OnceLock;

use porteiro_core::syntax::formats::Format;
use porteiro_core::syntax::text::{counted, one_of, printable, shorten};
use porteiro_core::syntax::{formats, pattern};
use porteiro_core::value::{Field, Value};
use regex::Regex;

use super::{Schema, Type};

/// The keywords that `Bounds` holds, apart from `format`.
const KEYWORDS: [&str; 14] = [
    "pattern",
    "minimum",
    "maximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
];

pub struct Bounds {
    pattern: Option<Pattern>,
    format: Option<Format>,
    minimum: Option<Limit>,
    maximum: Option<Limit>,
    multiple_of: Option<f64>,
    characters: Size,
    items: Size,
    members: Size,
    all_of: Vec<Schema>,
    any_of: Vec<Schema>,
    one_of: Vec<Schema>,
    not: Option<Schema>,
}

/// Compiled on first use: a large CRD has hundreds, and an object needs only a few.
struct Pattern {
    source: String,
    compiled: OnceLock<Option<Regex>>,
}

#[derive(Clone, Copy)]
pub struct Limit {
    number: f64,
    is_exclusive: bool,
}

#[derive(Clone, Copy)]
struct Size {
    min: Option<usize>,
    max: Option<usize>,
}

/// How a value breaks its schema. The text never repeats the value, which may be a secret.
#[derive(Clone, Copy)]
pub enum Breach<'s> {
    Type,
    Missing,
    NotListed(&'s [Value<'static>]),
    Pattern(&'s str),
    Format(&'static str),
    TooLow(Limit),
    TooHigh(Limit),
    NotMultiple(f64),
    TooFew(usize, &'static str),
    TooMany(usize, &'static str),
    NoAlternative(&'s [Schema]),
    SeveralAlternatives(&'s [Schema]),
    Excluded,
}

type Report<'r, 's> = &'r mut dyn FnMut(Field<'s>, Breach<'s>);

impl Bounds {
    pub fn parse(schema: &Value<'_>) -> Option<Box<Bounds>> {
        let format = schema.get("format").as_str().and_then(formats::named);
        if format.is_none() && !schema.entries().any(|(keyword, _)| KEYWORDS.contains(&keyword)) {
            return None;
        }
        let limit = |name, exclusive| {
            let is_exclusive = schema.get(exclusive).as_bool() == Some(true);
            schema.get(name).as_f64().map(|number| Limit { number, is_exclusive })
        };
        let count = |name| schema.get(name).as_i64().and_then(|count| usize::try_from(count).ok());
        let size = |min, max| Size { min: count(min), max: count(max) };
        let branches = |name| schema.get(name).items().iter().map(Schema::parse).collect();
        let pattern = schema.get("pattern").as_str();
        Some(Box::new(Bounds {
            pattern: pattern.map(|source| Pattern { source: source.to_owned(), compiled: OnceLock::new() }),
            format,
            minimum: limit("minimum", "exclusiveMinimum"),
            maximum: limit("maximum", "exclusiveMaximum"),
            multiple_of: schema.get("multipleOf").as_f64().filter(|factor| *factor > 0.0),
            characters: size("minLength", "maxLength"),
            items: size("minItems", "maxItems"),
            members: size("minProperties", "maxProperties"),
            all_of: branches("allOf"),
            any_of: branches("anyOf"),
            one_of: branches("oneOf"),
            not: schema.get("not").as_map().map(|_| Schema::parse(schema.get("not"))),
        }))
    }

    /// Checks the value itself. Only the combinations look inside it.
    pub fn check<'s>(&'s self, field: Field<'s>, report: Report<'_, 's>) {
        let breaches = match field.value() {
            Value::Null => return,
            Value::Bool(_) => [None; 3],
            Value::Int(_) | Value::Float(_) => self.number_breaches(field.as_f64().unwrap_or_default()),
            Value::Str(text) => self.text_breaches(text),
            Value::List(items) => [self.items.breach(|| items.len(), "item"), None, None],
            Value::Map(members) => [self.members.breach(|| members.len(), "field"), None, None],
        };
        for breach in breaches.into_iter().flatten() {
            report(field, breach);
        }
        self.check_combinations(field, report);
    }

    fn number_breaches(&self, number: f64) -> [Option<Breach<'_>>; 3] {
        // For a whole number the server cuts the fraction off each bound, so 0 passes a minimum of 0.25.
        let cut = |bound: f64| if number.fract() == 0.0 { bound.trunc() } else { bound };
        let breaks = |limit: &Limit, is_past: &dyn Fn(f64) -> bool| {
            [limit.number, cut(limit.number)]
                .into_iter()
                .all(|bound| is_past(bound) || (limit.is_exclusive && number == bound))
        };
        // The tolerance lets 0.3 be a multiple of 0.1.
        let divides = |factor: f64| (number / factor - (number / factor).round()).abs() < 1e-6;
        [
            self.minimum.filter(|limit| breaks(limit, &|bound| number < bound)).map(Breach::TooLow),
            self.maximum.filter(|limit| breaks(limit, &|bound| number > bound)).map(Breach::TooHigh),
            self.multiple_of.filter(|factor| !divides(*factor) && !divides(cut(*factor))).map(Breach::NotMultiple),
        ]
    }

    fn text_breaches(&self, text: &str) -> [Option<Breach<'_>>; 3] {
        [
            self.characters.breach(|| text.chars().count(), "character"),
            self.pattern
                .as_ref()
                .filter(|pattern| pattern.refuses(text))
                .map(|pattern| Breach::Pattern(&pattern.source)),
            self.format.as_ref().filter(|format| !(format.accepts)(text)).map(|format| Breach::Format(format.expected)),
        ]
    }

    fn check_combinations<'s>(&'s self, field: Field<'s>, report: Report<'_, 's>) {
        for branch in &self.all_of {
            branch.find_breaches(field, report);
        }
        if !self.any_of.is_empty() && !self.any_of.iter().any(|branch| branch.admits(field)) {
            report(field, Breach::NoAlternative(&self.any_of));
        }
        match self.one_of.iter().filter(|branch| branch.admits(field)).count() {
            0 if !self.one_of.is_empty() => report(field, Breach::NoAlternative(&self.one_of)),
            0 | 1 => {}
            _ => report(field, Breach::SeveralAlternatives(&self.one_of)),
        }
        if self.not.as_ref().is_some_and(|branch| branch.admits(field)) {
            report(field, Breach::Excluded);
        }
    }
}

impl Schema {
    /// Checks types, `required`, `enum` and bounds, at any depth. This is for what the schema check
    /// does not reach: the branches of combinations, and a CRD's own defaults.
    pub fn find_breaches<'s>(&'s self, field: Field<'s>, report: Report<'_, 's>) {
        if !field.is_set() {
            return;
        }
        if !self.has_type_of(&field) {
            return report(field, Breach::Type);
        }
        if !self.allowed.is_empty() && !self.allowed.iter().any(|allowed| allowed == field.value()) {
            report(field, Breach::NotListed(&self.allowed));
        }
        if let Some(members) = field.as_map() {
            for name in self.required.iter().filter(|name| members.get(name).is_none()) {
                report(field.field(name), Breach::Missing);
            }
        }
        if let Some(bounds) = &self.bounds {
            bounds.check(field, report);
        }
        for (schema, child) in self.children(field) {
            schema.find_breaches(child, report);
        }
    }

    /// The members or items of `field` that this schema describes, each with its own schema.
    pub fn children<'s>(&'s self, field: Field<'s>) -> impl Iterator<Item = (&'s Schema, Field<'s>)> {
        let members = field.entries().filter_map(|(name, member)| Some((self.member(name)?, member)));
        members.chain(field.items().filter_map(|item| Some((self.item()?, item))))
    }

    fn admits(&self, field: Field<'_>) -> bool {
        let mut is_admitted = true;
        self.find_breaches(field, &mut |_, _| is_admitted = false);
        is_admitted
    }

    fn has_type_of(&self, value: &Value<'_>) -> bool {
        match self.kind {
            Type::Any | Type::Quantity => true,
            Type::Object => value.as_map().is_some(),
            Type::List => value.as_list().is_some(),
            Type::String => value.as_str().is_some(),
            Type::Integer => value.as_i64().is_some(),
            Type::Number => value.as_f64().is_some(),
            Type::Boolean => value.as_bool().is_some(),
            Type::IntOrString => value.as_i64().is_some() || value.as_str().is_some(),
        }
    }
}

impl Pattern {
    /// A pattern that does not compile is the CRD's fault, not the object's.
    fn refuses(&self, text: &str) -> bool {
        let compiled = self.compiled.get_or_init(|| pattern::compile(&self.source).ok());
        compiled.as_ref().is_some_and(|regex| !regex.is_match(text))
    }
}

impl Size {
    fn breach(self, count: impl Fn() -> usize, noun: &'static str) -> Option<Breach<'static>> {
        let too_few = self.min.filter(|min| count() < *min).map(|min| Breach::TooFew(min, noun));
        too_few.or_else(|| self.max.filter(|max| count() > *max).map(|max| Breach::TooMany(max, noun)))
    }
}

impl Breach<'_> {
    /// Whether the API server then skips the CEL rules, since they rely on types and sizes.
    pub fn stops_rules(self) -> bool {
        matches!(self, Breach::Type | Breach::Missing | Breach::NotListed(_) | Breach::Format(_) | Breach::TooMany(..))
    }
}

impl fmt::Display for Breach<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Breach::Type => write!(out, "has the wrong type; use the one that the schema gives"),
            Breach::Missing => write!(out, "is missing; the schema requires it"),
            Breach::NotListed(allowed) => {
                write!(out, "is not an allowed value; use {}", choices(allowed))
            }
            Breach::Pattern(source) => write!(out, "must match the pattern {}", printable(&shorten(source, 200))),
            Breach::Format(expected) => write!(out, "has the wrong format; it must be {expected}"),
            Breach::TooLow(Limit { number, is_exclusive }) => {
                write!(out, "is too low; it must be {} {number}", if is_exclusive { "above" } else { "at least" })
            }
            Breach::TooHigh(Limit { number, is_exclusive }) => {
                write!(out, "is too high; it must be {} {number}", if is_exclusive { "below" } else { "at most" })
            }
            Breach::NotMultiple(factor) => write!(out, "must be a multiple of {factor}"),
            Breach::TooFew(min, noun) => write!(out, "is too short; it must have at least {}", counted(min, noun)),
            Breach::TooMany(max, noun) => write!(out, "is too long; it may have at most {}", counted(max, noun)),
            Breach::NoAlternative(branches) => {
                write!(out, "fits none of the forms that the schema allows; {}", advice(branches))
            }
            Breach::SeveralAlternatives(branches) => {
                write!(out, "fits several forms, and the schema allows only one; {}", advice(branches))
            }
            Breach::Excluded => write!(out, "fits a form that the schema rules out with `not`; change it"),
        }
    }
}

/// Most alternatives differ by the fields that they require.
fn advice(branches: &[Schema]) -> String {
    if branches.iter().any(|branch| branch.required.is_empty()) {
        return "see the CRD's anyOf or oneOf".to_owned();
    }
    format!("set {}", printable(&one_of(branches.iter().map(|branch| branch.required.join(" with ")))))
}

/// An enum's values, for a message. Each finding holds a copy, so long ones and long lists are cut.
pub(super) fn choices(allowed: &[Value<'_>]) -> String {
    const MOST_SHOWN: usize = 50;
    const LONGEST: usize = 100;
    let mut shown = Vec::new();
    for value in allowed.iter().take(MOST_SHOWN) {
        shown.push(match value.as_str() {
            Some(text) => Value::from(shorten(text, LONGEST)).to_string(),
            None => shorten(&value.to_string(), LONGEST),
        });
    }
    if allowed.len() > MOST_SHOWN {
        shown.push(format!("one of {} more in the schema", allowed.len() - MOST_SHOWN));
    }
    one_of(shown)
}

#[cfg(test)]
mod tests {
    use porteiro_input::testing::yaml;

    use super::*;

    #[test]
    fn each_keyword_accepts_and_refuses() {
        for (schema, good, bad, message) in [
            ("{pattern: '^a+$'}", "aa", "ab", "must match the pattern ^a+$"),
            ("{format: date}", "'2024-01-31'", "'2024-01-32'", "a date"),
            ("{minimum: 1}", "1", "0.5", "at least 1"),
            ("{maximum: 1, exclusiveMaximum: true}", "0", "1", "below 1"),
            ("{multipleOf: 0.1}", "0.3", "0.35", "multiple of 0.1"),
            ("{maxLength: 2}", "éé", "abc", "at most 2 characters"),
            ("{minItems: 1}", "[a]", "[]", "at least 1 item"),
            ("{maxProperties: 1}", "{a: 1}", "{a: 1, b: 2}", "at most 1 field"),
            ("{allOf: [{properties: {a: {enum: [1]}}}]}", "{a: 1}", "{a: 2}", "use 1"),
            ("{anyOf: [{type: integer}, {type: string}]}", "a", "true", "none of the forms"),
            ("{oneOf: [{required: [a]}, {required: [b]}]}", "{a: 1}", "{a: 1, b: 2}", "only one; set a or b"),
            ("{not: {required: [a]}}", "{b: 1}", "{a: 1}", "rules out"),
            ("{pattern: '(', minLength: 1}", "a", "''", "too short"),
        ] {
            let schema = Schema::parse(&yaml(schema));
            assert!(schema.admits(Field::root(&yaml(good))), "{good}");
            let mut said = String::new();
            schema.find_breaches(Field::root(&yaml(bad)), &mut |_, breach| said += &breach.to_string());
            assert!(said.contains(message), "{bad}: {said}");
        }
    }

    #[test]
    fn a_message_lists_only_the_start_of_a_huge_enum() {
        let shown = super::choices(&vec![Value::from("a".repeat(1000)); 60]);
        assert!(shown.len() < 6000 && shown.ends_with("or one of 10 more in the schema"), "{shown}");
    }
}
