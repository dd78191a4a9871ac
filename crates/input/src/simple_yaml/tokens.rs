//! Splits one line. Each function gives what it has read, and what follows that.

use std::borrow::Cow;

use porteiro_core::value::Value;

use crate::scalar;

/// YAML allows 1024 characters.
const LONGEST_KEY: usize = 1000;

/// The line break is in neither part. `None` at the end of the text.
#[inline]
pub fn split_line(text: &str) -> Option<(&str, &str)> {
    match memchr::memchr(b'\n', text.as_bytes()) {
        Some(end) => Some((text[..end].strip_suffix('\r').unwrap_or(&text[..end]), &text[end + 1..])),
        None => (!text.is_empty()).then(|| text.split_at(text.len())),
    }
}

/// Gives the number of leading spaces.
#[inline]
pub fn split_indentation(line: &str) -> (usize, &str) {
    // Lines of a CRD are often indented by forty.
    let words = line.as_bytes().chunks_exact(8).take_while(|word| *word == b"        ").count();
    let content = line[8 * words..].trim_ascii_start();
    (line.len() - content.len(), content)
}

#[inline]
pub fn is_blank(content: &str) -> bool {
    matches!(content.as_bytes(), [] | [b'#', ..])
}

/// Whether nothing but spaces and a comment follows a value.
#[inline]
pub fn ends_line(rest: &str) -> bool {
    after_space(rest).is_some_and(is_blank)
}

#[inline]
pub fn after_dash(content: &str) -> Option<&str> {
    content.strip_prefix('-').and_then(after_space)
}

/// The text without its leading spaces, if it is empty or has one.
#[inline]
fn after_space(text: &str) -> Option<&str> {
    matches!(text.as_bytes(), [] | [b' ', ..]).then(|| text.trim_ascii_start())
}

/// Whether a plain scalar surely starts here.
#[inline]
pub fn starts_plain(content: &str) -> bool {
    match content.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [first, ..] => first.is_ascii_alphanumeric() || !b"?:,[]{}#&*!|>'\"%@`".contains(first),
    }
}

#[inline]
pub fn split_plain(content: &str) -> Option<(&str, &str)> {
    starts_plain(content).then(|| split_plain_text(content))
}

/// A plain scalar goes to a `: `, a ` #` or the line's end.
#[inline]
pub fn split_plain_text(content: &str) -> (&str, &str) {
    let bytes = content.as_bytes();
    let ends = |at: &usize| match bytes[*at] {
        b':' => matches!(bytes.get(at + 1), None | Some(b' ')),
        _ => *at == 0 || bytes[at - 1] == b' ',
    };
    let end = memchr::memchr2_iter(b':', b'#', bytes).find(ends).unwrap_or(bytes.len());
    content.split_at(content[..end].trim_ascii_end().len())
}

/// A quoted scalar that ends on this line and has no escape.
#[inline]
pub fn split_quoted(content: &str) -> Option<(&str, &str)> {
    let end = match content.as_bytes() {
        [b'"', inside @ ..] => memchr::memchr2(b'"', b'\\', inside).filter(|end| inside[*end] == b'"')?,
        [b'\'', inside @ ..] => memchr::memchr(b'\'', inside).filter(|end| inside.get(end + 1) != Some(&b'\''))?,
        _ => return None,
    };
    Some((&content[1..=end], &content[end + 2..]))
}

/// A plain scalar's value. The full parser words the error for `.inf`.
#[inline]
pub fn resolve(text: &str) -> Option<Value<'_>> {
    match scalar::typed(text) {
        Some(Value::Float(number)) if !number.is_finite() => None,
        Some(value) => Some(value),
        None => Some(text.into()),
    }
}

/// A key that is text, and what follows its colon.
#[inline]
pub fn split_key(content: &str) -> Option<(Cow<'_, str>, &str)> {
    split_key_with(content, split_plain)
}

/// `split_plain` says where a key with no quotes ends.
#[inline]
pub fn split_key_with(content: &str, split_plain: fn(&str) -> Option<(&str, &str)>) -> Option<(Cow<'_, str>, &str)> {
    let is_text = |(key, _): &(&str, &str)| *key != "<<" && scalar::typed(key).is_none();
    let (key, rest) = split_quoted(content).or_else(|| split_plain(content).filter(is_text))?;
    let rest = after_space(rest.strip_prefix(':')?)?;
    (key.len() < LONGEST_KEY).then_some((key.into(), rest))
}
