//! Keeps secret values out of what porteiro says.
//!
//! A value is secret because of where it is in its object, and never because it equals another text. [`zone`] has the
//! places. Messages, excerpts and policies all go by them.

#[cfg(test)]
mod tests;
mod texts;
mod zone;

pub use self::texts::{SecretTexts, SharedSecrets};
use self::zone::{SECRET_MAPS, Zone};
use crate::Finding;
use crate::syntax::text::quote;
use crate::value::{FieldPath, Segment, Value};

pub const MASK: &str = "***";

/// A member or item that is secret as a whole.
pub struct SecretPlace {
    pub path: FieldPath,
    /// What may be shown of it: its key and a mask, such as `password: ***`.
    pub shown: String,
}

/// The outermost secret parts of `value`.
pub fn places(value: &Value<'_>) -> Vec<SecretPlace> {
    let mut places = Vec::new();
    visit(value, Zone::of(value), &mut Vec::new(), &mut |part| {
        let shown = match (part.masked_key, part.steps.last()) {
            (Some(key), _) => key,
            (None, Some(Step::Member(name))) => format!("{name}: {MASK}"),
            (None, _) => MASK.to_owned(),
        };
        let segments = part.steps.iter().map(|step| match step {
            Step::Member(name) => Segment::Field((*name).to_owned()),
            Step::Item(at) => Segment::Index(*at),
        });
        places.push(SecretPlace { path: FieldPath(segments.collect()), shown });
    });
    places
}

pub fn holds_any(value: &Value<'_>) -> bool {
    let mut is_found = false;
    visit(value, Zone::of(value), &mut Vec::new(), &mut |_| is_found = true);
    is_found
}

/// Whether `value` is or contains a Secret, or a map such as `vault_secrets`. Unlike [`holds_any`], it leaves out what
/// only might be secret, such as a variable's value.
pub fn holds_secret_data(value: &Value<'_>) -> bool {
    let is_secret_map =
        |(name, member): (&str, &Value<'_>)| SECRET_MAPS.contains(&name) && member.children().count() > 0;
    matches!(Zone::of(value), Zone::SecretObject | Zone::SecretList)
        || value.entries().any(is_secret_map)
        || value.children().any(holds_secret_data)
}

/// A copy of `value` with [`MASK`] in place of each secret.
pub fn masked<'v>(value: &'v Value<'_>) -> Value<'v> {
    masked_in(Zone::of(value), value)
}

fn masked_in<'v>(zone: Zone, value: &'v Value<'_>) -> Value<'v> {
    match value {
        Value::Null => Value::Null,
        _ if zone == Zone::Secret => MASK.into(),
        Value::List(items) => Value::List(items.iter().map(|item| masked_in(zone.item(item), item)).collect()),
        Value::Map(members) => {
            let members = members.iter().map(|(name, member)| match zone.masked_key(name, Some(member)) {
                Some(key) => (key.into(), MASK.into()),
                None => (name.into(), masked_in(zone.member(value, name, member), member)),
            });
            Value::Map(members.collect())
        }
        _ => value.borrowed(),
    }
}

/// For a built-in rule's finding about `object`: if it is about a secret, masks what its path and message repeat.
pub fn mask_finding(object: &Value<'_>, finding: &mut Finding) {
    let mut is_about_secret = mask_path(object, &mut finding.path);
    for path in &mut finding.related {
        is_about_secret |= mask_path(object, path);
    }
    if is_about_secret {
        let key = finding.path.0.last().and_then(Segment::name).unwrap_or_default();
        finding.message = without_quoted_texts(&finding.message, &quote(key));
    }
}

/// `text` with [`MASK`] in place of each of `secrets`, as it is or escaped. This is for values that were copied from a
/// Secret to where their place no longer shows it. Very short ones would match everywhere, and are left.
pub fn without_texts(text: &str, secrets: &[String]) -> String {
    const SHORTEST: usize = 4;
    let mut longest_first: Vec<&String> = secrets.iter().filter(|secret| secret.len() >= SHORTEST).collect();
    longest_first.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    longest_first.into_iter().fold(text.to_owned(), |text, secret| {
        text.replace(secret, MASK).replace(&secret.escape_debug().to_string().replace("\\'", "'"), MASK)
    })
}

/// For a built-in rule's finding about an object in which any field may hold one of `secrets`, or something made from it.
pub fn mask_every_value(object: &Value<'_>, finding: &mut Finding, secrets: &[String]) {
    let key = finding.path.0.last().and_then(Segment::name).unwrap_or_default();
    finding.message = without_texts(&without_quoted_texts(&finding.message, &quote(key)), secrets);
    let number = Some(finding.path.select(object)).filter(|value| value.as_f64().is_some()).map(Value::to_string);
    if let Some(number) = number.filter(|number| secrets.contains(number)) {
        finding.message = finding
            .message
            .split(' ')
            .map(|word| if word == number { MASK } else { word })
            .collect::<Vec<_>>()
            .join(" ");
    }
    for segment in &mut finding.path.0 {
        if let Segment::Key(name) = segment {
            *name = without_texts(name, secrets);
        }
    }
}

/// Masks a key that is itself secret. Returns whether the path leads to a secret.
pub fn mask_path(object: &Value<'_>, path: &mut FieldPath) -> bool {
    let mut zone = Zone::of(object);
    let mut value = object;
    for at in 0..path.0.len() {
        let child = path.0[at].select(value);
        zone = match &mut path.0[at] {
            Segment::Index(_) => zone.item(child),
            Segment::Field(name) | Segment::Key(name) => {
                if let Some(key) = zone.masked_key(name, value.as_map().and_then(|members| members.get(name))) {
                    *name = key;
                    path.0.truncate(at + 1);
                    return true;
                }
                zone.member(value, name, child)
            }
        };
        value = child;
    }
    zone == Zone::Secret && !value.is_null()
}

/// `text` with a mask inside each pair of double quotes.
pub fn without_strings(text: &str) -> String {
    without_quoted_texts(text, "")
}

/// Rules put users' values in double quotes. The field's own `key`, and a suggestion, are not such values.
fn without_quoted_texts(message: &str, key: &str) -> String {
    let mut masked = String::with_capacity(message.len());
    let mut rest = message;
    while let Some(start) = rest.find('"') {
        let (before, quoted) = rest.split_at(start);
        let (text, after) = quoted.split_at(quoted_length(quoted));
        masked += before;
        if text == key || before.ends_with("did you mean ") {
            masked += text;
        } else {
            masked += &quote(MASK);
        }
        rest = after;
    }
    masked + rest
}

/// The length of the quoted text at the start of `text`, with its quotes.
fn quoted_length(text: &str) -> usize {
    let mut is_escaped = true;
    for (at, byte) in text.bytes().enumerate() {
        if byte == b'"' && !is_escaped {
            return at + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    text.len()
}

enum Step<'v> {
    Member(&'v str),
    Item(usize),
}

struct SecretPart<'p, 'v> {
    steps: &'p [Step<'v>],
    value: &'v Value<'v>,
    masked_key: Option<String>,
}

/// Calls `found` for each outermost secret part.
fn visit<'v>(value: &'v Value<'v>, zone: Zone, steps: &mut Vec<Step<'v>>, found: &mut dyn FnMut(SecretPart<'_, 'v>)) {
    match (zone, value) {
        (Zone::Public, _) | (_, Value::Null) => {}
        (Zone::Secret, _) => found(SecretPart { steps, value, masked_key: None }),
        (_, Value::List(items)) => {
            for (at, item) in items.iter().enumerate() {
                steps.push(Step::Item(at));
                visit(item, zone.item(item), steps, found);
                steps.pop();
            }
        }
        (_, Value::Map(members)) => {
            for (name, member) in members.iter() {
                steps.push(Step::Member(name));
                match zone.masked_key(name, Some(member)) {
                    None => visit(member, zone.member(value, name, member), steps, found),
                    masked_key => found(SecretPart { steps, value: member, masked_key }),
                }
                steps.pop();
            }
        }
        _ => {}
    }
}
