//! The leaves of a pattern: plain values, and texts such as `>=1Gi`, `!*:latest` or `a | b`.

use std::cmp::Ordering;

use porteiro_cel::Val;
use porteiro_core::syntax::duration;
use porteiro_core::syntax::quantity::Quantity;

use crate::formats::wildcard;

type Test = fn(Ordering) -> bool;

const ORDERS: [(&str, Test); 4] =
    [(">=", Ordering::is_ge), ("<=", Ordering::is_le), (">", Ordering::is_gt), ("<", Ordering::is_lt)];

pub fn matches(value: Val<'_>, pattern: Val<'_>) -> bool {
    match (pattern, value) {
        (Val::Str(pattern), Val::Str(text)) if pattern == text => true,
        (Val::Str(pattern), _) => pattern
            .split('|')
            .any(|choice| choice.split('&').all(|condition| meets(value, condition.trim_matches(' ')))),
        (Val::Null, _) => matches!(value, Val::Null | Val::Bool(false) | Val::Int(0) | Val::Str("")),
        (Val::Int(_) | Val::Double(_), Val::Str(text)) => text.parse().ok() == pattern.as_double(),
        _ => pattern.compare(value).is_some_and(Ordering::is_eq),
    }
}

pub fn is_range(pattern: &str) -> bool {
    bounds(pattern, "-").is_some()
}

fn meets(value: Val<'_>, condition: &str) -> bool {
    let is = |bound: &str, holds: Test| order(value, bound.trim()).is_some_and(holds);
    let operand = |sign: &str| condition.strip_prefix(sign).filter(|_| condition.len() > 1);
    if let Some((bound, holds)) = ORDERS.iter().find_map(|(sign, holds)| Some((operand(sign)?, *holds))) {
        is(bound, holds)
    } else if let Some(other) = operand("!") {
        equals(value, other.trim()) == Some(false)
    } else if let Some((low, high)) = bounds(condition, "!-") {
        is(low, Ordering::is_lt) || is(high, Ordering::is_gt)
    } else if let Some((low, high)) = bounds(condition, "-") {
        is(low, Ordering::is_ge) && is(high, Ordering::is_le)
    } else {
        equals(value, condition.trim()) == Some(true)
    }
}

/// Of a range such as `1-10` or `-5Mi-1.5Gi`.
fn bounds<'p>(pattern: &'p str, separator: &str) -> Option<(&'p str, &'p str)> {
    let is_bound = |text: &str| {
        let number =
            text.strip_prefix(['-', '+']).unwrap_or(text).trim_end_matches(|unit: char| unit.is_ascii_alphabetic());
        number.splitn(2, '.').all(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
    };
    let at = 1 + pattern.get(1..)?.find(separator)?;
    Some((&pattern[..at], &pattern[at + separator.len()..])).filter(|(low, high)| is_bound(low) && is_bound(high))
}

/// `None` for a value that cannot be compared with text.
fn equals(value: Val<'_>, pattern: &str) -> Option<bool> {
    order(value, pattern).map(Ordering::is_eq).or_else(|| match value {
        Val::Str(text) => Some(wildcard::matches(pattern, text)),
        Val::Int(number) => Some(wildcard::matches(pattern, &number.to_string())),
        Val::Double(number) => Some(wildcard::matches(pattern, &number.to_string())),
        Val::Bool(flag) => Some(wildcard::matches(pattern, if flag { "true" } else { "false" })),
        _ => None,
    })
}

/// As durations, or else as quantities. A field that is missing counts as 0.
fn order(value: Val<'_>, bound: &str) -> Option<Ordering> {
    let (length, amount) = (duration::parse(bound), Quantity::parse(bound));
    let text = match value {
        _ if length.is_none() && amount.is_none() => return None,
        Val::Null => "0".to_owned(),
        Val::Str(text) => text.to_owned(),
        Val::Int(number) => number.to_string(),
        Val::Double(number) => number.to_string(),
        _ => return None,
    };
    let of_durations = length.and_then(|length| Some(duration::parse(&text)?.cmp(&length)));
    of_durations.or_else(|| Some(Quantity::parse(&text)?.nanos.cmp(&amount?.nanos)))
}
