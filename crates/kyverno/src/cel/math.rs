//! CEL's `math` extension, and Kyverno's `math.round` with a precision.

use std::cmp::Ordering;

use porteiro_cel::Val::{Bool, Double, Int, List, Uint};
use porteiro_cel::{Error, Function, Machine, Outcome, Val, functions};

pub const FUNCTIONS: &[Function] = functions! {
    "math.greatest(dyn) -> dyn" => |machine, ref all| extreme(machine, all, Ordering::Greater),
    "math.greatest(dyn, dyn) -> dyn" => |machine, ref all| extreme(machine, all, Ordering::Greater),
    "math.greatest(dyn, dyn, dyn) -> dyn" => |machine, ref all| extreme(machine, all, Ordering::Greater),
    "math.greatest(dyn, dyn, dyn, dyn) -> dyn" => |machine, ref all| extreme(machine, all, Ordering::Greater),
    "math.least(dyn) -> dyn" => |machine, ref all| extreme(machine, all, Ordering::Less),
    "math.least(dyn, dyn) -> dyn" => |machine, ref all| extreme(machine, all, Ordering::Less),
    "math.least(dyn, dyn, dyn) -> dyn" => |machine, ref all| extreme(machine, all, Ordering::Less),
    "math.least(dyn, dyn, dyn, dyn) -> dyn" => |machine, ref all| extreme(machine, all, Ordering::Less),
    "math.ceil(double) -> double" => |_, [Double(number)]| Ok(Double(number.ceil())),
    "math.floor(double) -> double" => |_, [Double(number)]| Ok(Double(number.floor())),
    "math.trunc(double) -> double" => |_, [Double(number)]| Ok(Double(number.trunc())),
    "math.round(double) -> double" => |_, [Double(number)]| Ok(Double(number.round())),
    "math.round(double, int) -> double" => |_, [Double(number), Int(places)]| {
        let scale = 10_f64.powf(places as f64);
        Ok(Double((number * scale).round() / scale))
    },
    "math.sqrt(dyn) -> double" => |_, [number]| number.as_double().map(|number| Double(number.sqrt())).ok_or(Error::NoOverload),
    "math.isNaN(double) -> bool" => |_, [Double(number)]| Ok(Bool(number.is_nan())),
    "math.isInf(double) -> bool" => |_, [Double(number)]| Ok(Bool(number.is_infinite())),
    "math.isFinite(double) -> bool" => |_, [Double(number)]| Ok(Bool(number.is_finite())),
    "math.abs(dyn) -> dyn" => |_, [number]| match number {
        Int(number) => number.checked_abs().map(Int).ok_or(Error::Failed("integer overflow")),
        Double(number) => Ok(Double(number.abs())),
        Uint(_) => Ok(number),
        _ => Err(Error::NoOverload),
    },
    "math.sign(dyn) -> dyn" => |_, [number]| match number {
        Int(number) => Ok(Int(number.signum())),
        Double(number) => Ok(Double(if number == 0.0 { 0.0 } else { number.signum() })),
        Uint(number) => Ok(Uint(number.min(1))),
        _ => Err(Error::NoOverload),
    },
    "math.bitAnd(int, int) -> int" => |_, [Int(one), Int(other)]| Ok(Int(one & other)),
    "math.bitOr(int, int) -> int" => |_, [Int(one), Int(other)]| Ok(Int(one | other)),
    "math.bitXor(int, int) -> int" => |_, [Int(one), Int(other)]| Ok(Int(one ^ other)),
    "math.bitNot(int) -> int" => |_, [Int(bits)]| Ok(Int(!bits)),
    "math.bitShiftLeft(int, int) -> int" => |_, [Int(bits), Int(by @ 0..)]| Ok(Int(bits.unbounded_shl(by.min(64) as u32))),
    "math.bitShiftRight(int, int) -> int" => |_, [Int(bits), Int(by @ 0..)]| {
        Ok(Int(bits.cast_unsigned().unbounded_shr(by.min(64) as u32).cast_signed()))
    },
};

/// Of the arguments, or of the items of the only one.
fn extreme<'a>(machine: &mut Machine<'a>, arguments: &[Val<'a>], wanted: Ordering) -> Outcome<'a> {
    let numbers: Vec<Val<'a>> = if let [List(list)] = arguments { list.iter().collect() } else { arguments.to_vec() };
    machine.meter().visit(numbers.len())?;
    if numbers.iter().any(|number| number.as_double().is_none()) {
        return Err(Error::NoOverload);
    }
    let best = numbers.into_iter().reduce(|best, next| if next.compare(best) == Some(wanted) { next } else { best });
    best.ok_or(Error::Failed("the list must not be empty"))
}
