//! Arithmetic on numbers, quantities and durations.

use porteiro_cel::{Error, Meter, Outcome, Val};
use porteiro_core::syntax::duration;
use porteiro_core::syntax::quantity::{Notation, Quantity};

use self::Operand::{Amount, Duration, Number};
use super::{Function, as_number};
use crate::formats::time::duration_text;
use crate::values::number;

const ONE: f64 = 1e9;
const ZERO_DIVISOR: Error<'static> = Error::Failed("division by zero");

pub const FUNCTIONS: &[Function] = functions! {
    "abs" => |_, _, [value]| Ok(number(as_number(value)?.abs())),
    "ceil" => |_, _, [value]| Ok(number(as_number(value)?.ceil())),
    "floor" => |_, _, [value]| Ok(number(as_number(value)?.floor())),
    "round" => |_, _, [value, Val::Int(places @ 0..=300)]| {
        let scale = 10_f64.powi(places as i32);
        Ok(number((as_number(value)? * scale).round() / scale))
    },
    "avg" => |_, _, [Val::List(list)]| {
        let total = list.iter().map(as_number).sum::<Result<f64, _>>()?;
        Ok(if list.is_empty() { Val::Null } else { number(total / list.len() as f64) })
    },
    "sum" => |meter, _, [Val::List(list)]| {
        let mut terms = list.iter().map(Operand::of);
        let first = terms.next().ok_or(Error::Failed("sum() needs at least one item"))??;
        terms.try_fold(first, |total, term| add(total, term?, 1))?.into_val(meter)
    },
    "add" => |meter, _, [left, right]| add(Operand::of(left)?, Operand::of(right)?, 1)?.into_val(meter),
    "subtract" => |meter, _, [left, right]| add(Operand::of(left)?, Operand::of(right)?, -1)?.into_val(meter),
    "multiply" => |meter, _, [left, right]| multiply(Operand::of(left)?, Operand::of(right)?)?.into_val(meter),
    "divide" => |meter, _, [left, right]| divide(Operand::of(left)?, Operand::of(right)?)?.into_val(meter),
    "modulo" => |meter, _, [left, right]| modulo(Operand::of(left)?, Operand::of(right)?)?.into_val(meter),
};

#[derive(Clone, Copy)]
enum Operand {
    Number(f64),
    Amount(Quantity),
    /// In nanoseconds.
    Duration(i64),
}

impl Operand {
    /// `5m` is a quantity, and not five minutes.
    fn of(value: Val<'_>) -> Outcome<'static, Operand> {
        let Val::Str(text) = value else { return as_number(value).map(Number) };
        Quantity::parse(text).map(Amount).or_else(|| duration::parse(text).map(Duration)).ok_or(Error::NoOverload)
    }

    fn into_val<'a>(self, meter: &mut Meter<'a>) -> Outcome<'a> {
        match self {
            Number(result) => Ok(number(result)),
            Amount(quantity) => meter.string(&quantity.to_string()),
            Duration(length) => meter.string(&duration_text(length)),
        }
    }
}

fn add(left: Operand, right: Operand, sign: i8) -> Outcome<'static, Operand> {
    Ok(match (left, right) {
        (Number(left), Number(right)) => Number(left + right * f64::from(sign)),
        (Amount(left), Amount(right)) => {
            let notation = if left.nanos == 0 { right.notation } else { left.notation };
            Amount(Quantity { nanos: left.nanos.saturating_add(right.nanos.saturating_mul(sign.into())), notation })
        }
        (Duration(left), Duration(right)) => Duration(left.saturating_add(right.saturating_mul(sign.into()))),
        _ => return Err(Error::NoOverload),
    })
}

fn multiply(left: Operand, right: Operand) -> Outcome<'static, Operand> {
    Ok(match (left, right) {
        (Number(left), Number(right)) => Number(left * right),
        (Amount(quantity), Number(factor)) | (Number(factor), Amount(quantity)) => {
            // Kyverno keeps six decimals of the factor.
            let millionths = (factor * 1e6).round() as i128;
            Amount(Quantity { nanos: quantity.nanos.saturating_mul(millionths) / 1_000_000, ..quantity })
        }
        (Duration(length), Number(factor)) | (Number(factor), Duration(length)) => {
            Duration((length as f64 * factor) as i64)
        }
        _ => return Err(Error::NoOverload),
    })
}

fn divide(left: Operand, right: Operand) -> Outcome<'static, Operand> {
    let quotient = |left: f64, right: f64| if right == 0.0 { Err(ZERO_DIVISOR) } else { Ok(left / right) };
    Ok(match (left, right) {
        (Number(left), Number(right)) => Number(quotient(left, right)?),
        (Amount(left), Amount(right)) => Number(quotient(left.as_f64(), right.as_f64())?),
        (Duration(left), Duration(right)) => Number(quotient(left as f64, right as f64)?),
        (Duration(length), Number(divisor)) => Duration(quotient(length as f64, divisor)? as i64),
        (Amount(quantity), Number(divisor)) => {
            // The result is no finer than the operands: 1 divided by 3 is 0, and 100m by 3 is 33m.
            let divisor_nanos = (divisor * ONE) as i128;
            let is_unit = |unit: &i128| quantity.nanos % unit == 0 && divisor_nanos % unit == 0;
            let unit = [1_000_000_000, 1_000_000, 1_000].into_iter().find(is_unit).unwrap_or(1);
            let units = quotient((quantity.nanos / unit) as f64, divisor)? as i128;
            Amount(Quantity { nanos: units.saturating_mul(unit), ..quantity })
        }
        _ => return Err(Error::NoOverload),
    })
}

fn modulo(left: Operand, right: Operand) -> Outcome<'static, Operand> {
    let remainder = |left: Option<i64>, right: Option<i64>| {
        let (left, right) = left.zip(right).ok_or(Error::Failed("modulo() needs whole numbers"))?;
        left.checked_rem(right).ok_or(ZERO_DIVISOR)
    };
    let whole = |value: f64| (value.fract() == 0.0).then_some(value as i64);
    Ok(match (left, right) {
        (Number(left), Number(right)) => Number(remainder(whole(left), whole(right))? as f64),
        (Duration(left), Duration(right)) => Duration(remainder(Some(left), Some(right))?),
        (Amount(left), Amount(right)) => {
            let notation = if left.notation == Notation::Exponent { Notation::Decimal } else { left.notation };
            Amount(Quantity { notation, ..Quantity::whole(remainder(left.as_i64(), right.as_i64())?) })
        }
        _ => return Err(Error::NoOverload),
    })
}
