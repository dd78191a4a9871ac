//! The operators of conditions. A pair of types that an operator does not take makes it false.

use std::cmp::Ordering;

use porteiro_cel::{Meter, Outcome, Val};
use porteiro_core::syntax::duration::{self, SECOND};
use porteiro_core::syntax::quantity::Quantity;

use super::pattern::scalar;
use crate::formats::{text, wildcard};
use crate::values;

#[derive(Clone, Copy)]
pub enum Operator {
    Equals,
    NotEquals,
    /// Whether any or all of the keys are, or are not, among the values.
    Set {
        needs_all: bool,
        is_negated: bool,
    },
    Order(fn(Ordering) -> bool),
    DurationOrder(fn(Ordering) -> bool),
}

/// In any letter case.
pub const OPERATORS: [(&str, Operator); 18] = [
    ("Equals", Operator::Equals),
    ("NotEquals", Operator::NotEquals),
    ("AnyIn", Operator::Set { needs_all: false, is_negated: false }),
    ("AllIn", Operator::Set { needs_all: true, is_negated: false }),
    ("AnyNotIn", Operator::Set { needs_all: false, is_negated: true }),
    ("AllNotIn", Operator::Set { needs_all: true, is_negated: true }),
    ("GreaterThan", Operator::Order(Ordering::is_gt)),
    ("GreaterThanOrEquals", Operator::Order(Ordering::is_ge)),
    ("LessThan", Operator::Order(Ordering::is_lt)),
    ("LessThanOrEquals", Operator::Order(Ordering::is_le)),
    ("DurationGreaterThan", Operator::DurationOrder(Ordering::is_gt)),
    ("DurationGreaterThanOrEquals", Operator::DurationOrder(Ordering::is_ge)),
    ("DurationLessThan", Operator::DurationOrder(Ordering::is_lt)),
    ("DurationLessThanOrEquals", Operator::DurationOrder(Ordering::is_le)),
    ("Equal", Operator::Equals),
    ("NotEqual", Operator::NotEquals),
    ("In", Operator::Set { needs_all: true, is_negated: false }),
    ("NotIn", Operator::Set { needs_all: false, is_negated: true }),
];

impl Operator {
    pub fn holds<'a>(self, meter: &mut Meter<'a>, key: Val<'a>, value: Val<'a>) -> Outcome<'a, bool> {
        Ok(match self {
            Operator::Equals => equality(meter, key, value)? == Some(true),
            Operator::NotEquals => equality(meter, key, value)? == Some(false),
            Operator::Order(holds) => order(key, value).is_some_and(holds),
            Operator::DurationOrder(holds) => {
                as_duration(key).zip(as_duration(value)).is_some_and(|(key, value)| holds(key.cmp(&value)))
            }
            Operator::Set { needs_all, is_negated } => membership(meter, key, value, needs_all, is_negated)?
                .is_some_and(|are_listed| {
                    if needs_all { !are_listed.contains(&is_negated) } else { are_listed.contains(&!is_negated) }
                }),
        })
    }
}

fn equality<'a>(meter: &mut Meter<'a>, key: Val<'a>, value: Val<'a>) -> Outcome<'a, Option<bool>> {
    Ok(match (key, value) {
        (Val::Null, _) => None,
        (Val::Int(_) | Val::Double(_), Val::Str(text)) => Some(text.parse().ok() == key.as_double()),
        (Val::Str(_), _) if let Some(order) = order_of_durations(key, value) => Some(order.is_eq()),
        (Val::Str(key), Val::Str(value)) if let Some(amount) = Quantity::parse(key) => match Quantity::parse(value) {
            // Quantities saturate, and an RSA modulus from `x509_decode` has hundreds of digits.
            Some(_) if amount.nanos == i128::MAX => Some(key == value),
            Some(other) => Some(amount.nanos == other.nanos),
            None if value.is_empty() => Some(false),
            None => None,
        },
        (Val::Str(key), Val::Str(value)) => Some(fits(meter, value, key)?),
        _ => Some(values::are_equal(meter, key, value)?),
    })
}

fn fits<'a>(meter: &mut Meter<'a>, pattern: &str, text: &str) -> Outcome<'a, bool> {
    meter.visit(1)?;
    meter.scan(if pattern.contains('?') {
        text.len().saturating_mul(pattern.len())
    } else {
        text.len() + pattern.len()
    })?;
    Ok(wildcard::matches(pattern, text))
}

fn order(key: Val<'_>, value: Val<'_>) -> Option<Ordering> {
    let as_number =
        |operand: Val<'_>| if let Val::Str(text) = operand { text.parse().ok() } else { operand.as_double() };
    let of_texts = || {
        let (Val::Str(key), Val::Str(value)) = (key, value) else { return None };
        let of_quantities =
            Quantity::parse(key).zip(Quantity::parse(value)).map(|(key, value)| key.nanos.cmp(&value.nanos));
        of_quantities
            .or_else(|| Some(semver::Version::parse(key).ok()?.cmp_precedence(&semver::Version::parse(value).ok()?)))
    };
    let of_numbers = || {
        let key = as_number(key)?;
        order_of_durations(Val::Double(key), value).or_else(|| key.partial_cmp(&as_number(value)?))
    };
    order_of_durations(key, value).or_else(of_texts).or_else(of_numbers)
}

/// One of the two must be a text with a unit. The other may be a number of seconds.
fn order_of_durations(key: Val<'_>, value: Val<'_>) -> Option<Ordering> {
    let is_zero = |operand| matches!(operand, Val::Str("0"));
    let has_text = matches!(key, Val::Str(_)) || matches!(value, Val::Str(_));
    if !has_text || is_zero(key) || is_zero(value) {
        return None;
    }
    Some(as_duration(key)?.cmp(&as_duration(value)?))
}

fn as_duration(operand: Val<'_>) -> Option<i64> {
    match operand {
        Val::Str(text) => duration::parse(text),
        _ => operand.as_double().map(|seconds| (seconds as i64).saturating_mul(SECOND)),
    }
}

/// For each key, whether it is among the values. `None` for operands that Kyverno does not take.
fn membership<'a>(
    meter: &mut Meter<'a>,
    key: Val<'a>,
    value: Val<'a>,
    needs_all: bool,
    is_negated: bool,
) -> Outcome<'a, Option<Vec<bool>>> {
    let is_list = matches!(key, Val::List(_));
    let keys = match key {
        Val::List(list) => texts(meter, list.iter())?,
        Val::Null | Val::Map(_) => return Ok(None),
        _ => texts(meter, [key].into_iter())?,
    };
    let listed = match value {
        Val::List(list) => texts(meter, list.iter())?,
        Val::Str(written) if keys == [written] || (!is_list && fits(meter, written, keys[0])?) => {
            return Ok(Some(vec![true]));
        }
        Val::Str(range) if scalar::is_range(range) => {
            // For AnyNotIn, an item that is no number is not outside the range either.
            let is_listed = |key: &str| match Quantity::parse(key) {
                None if is_list && is_negated && !needs_all && duration::parse(key).is_none() => true,
                _ => scalar::matches(Val::Str(key), value),
            };
            return Ok(Some(keys.iter().copied().map(is_listed).collect()));
        }
        Val::Str(written) => match written_list(meter, written)? {
            None => return Ok(None),
            Some(listed) if !is_list => return Ok(Some(vec![listed.contains(&keys[0])])),
            Some(listed) => listed,
        },
        Val::Bool(_) | Val::Int(_) | Val::Double(_) if is_list && !needs_all => texts(meter, [value].into_iter())?,
        _ => return Ok(None),
    };
    let mut are_listed = Vec::with_capacity(keys.len());
    for key in keys {
        // Either side may have the wildcards.
        let is_same = |item: &&str| Ok(fits(meter, item, key)? || fits(meter, key, item)?);
        are_listed.push(listed.iter().map(is_same).find(|same| *same != Ok(false)).unwrap_or(Ok(false))?);
    }
    Ok(Some(are_listed))
}

/// A ConfigMap can hold a list only as JSON text. A text that is not JSON is a list of itself.
fn written_list<'a>(meter: &mut Meter<'a>, written: &'a str) -> Outcome<'a, Option<Vec<&'a str>>> {
    match text::from_json(meter, written) {
        Ok(Val::List(list)) => {
            Ok(list.iter().map(|item| if let Val::Str(text) = item { Some(text) } else { None }).collect())
        }
        Ok(_) => Ok(None),
        Err(error) if error.is_fatal() => Err(error),
        Err(_) => Ok(Some(vec![written])),
    }
}

fn texts<'a>(meter: &mut Meter<'a>, items: impl Iterator<Item = Val<'a>>) -> Outcome<'a, Vec<&'a str>> {
    items.map(|item| if let Val::Null = item { Ok("<nil>") } else { values::to_text(meter, item) }).collect()
}
