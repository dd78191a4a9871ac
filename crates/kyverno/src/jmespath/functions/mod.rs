//! The functions of the standard, and those that Kyverno adds:
//! <https://kyverno.io/docs/policy-types/cluster-policy/jmespath/#custom-filters>.

/// Declares functions: a name, then what to do with the meter, the time and arguments that match a pattern.
macro_rules! functions {
    ($($name:literal => |$meter:pat_param, $now:pat_param, $arguments:pat_param| $body:expr,)+) => {
        &[$(super::Function {
            name: $name,
            run: |$meter, $now, arguments| match *arguments {
                $arguments => $body,
                #[allow(unreachable_patterns)]
                _ => Err(porteiro_cel::Error::NoOverload),
            },
        }),+]
    };
}

mod arithmetic;
mod collections;
mod strings;
mod times;
mod versions;

use jiff::Timestamp;
use porteiro_cel::{Error, Meter, Outcome, Val};

pub use self::collections::sort_by_keys;

/// These look only at the shape of a list or a map, or pass its parts along as they are.
const SHAPE_ONLY: [&str; 9] = ["items", "keys", "length", "lookup", "merge", "not_null", "to_array", "type", "values"];

pub struct Function {
    pub name: &'static str,
    run: for<'a> fn(&mut Meter<'a>, Timestamp, &[Val<'a>]) -> Outcome<'a>,
}

pub fn all() -> impl Iterator<Item = &'static Function> {
    [arithmetic::FUNCTIONS, collections::FUNCTIONS, strings::FUNCTIONS, times::FUNCTIONS, versions::FUNCTIONS]
        .into_iter()
        .flatten()
}

impl Function {
    pub fn call<'a>(&self, meter: &mut Meter<'a>, now: Timestamp, arguments: &[Val<'a>]) -> Outcome<'a> {
        for argument in arguments {
            match argument {
                Val::Str(text) => meter.scan(text.len())?,
                Val::List(list) => meter.visit(list.len())?,
                Val::Map(map) => meter.visit(map.len())?,
                _ => {}
            }
        }
        (self.run)(meter, now, arguments).map_err(|error| match error {
            Error::NoOverload => {
                let types: Vec<&str> = arguments.iter().map(|argument| type_name(*argument)).collect();
                meter.failure(format_args!("{}() cannot take these arguments ({})", self.name, types.join(", ")))
            }
            other => other,
        })
    }

    pub fn reads_inside_arguments(&self) -> bool {
        !SHAPE_ONLY.contains(&self.name)
    }
}

fn type_name(value: Val<'_>) -> &'static str {
    match value {
        Val::Bool(_) => "boolean",
        Val::Int(_) | Val::Double(_) => "number",
        Val::Str(_) => "string",
        Val::List(_) => "array",
        Val::Map(_) => "object",
        _ => "null",
    }
}

fn as_number(value: Val<'_>) -> Outcome<'static, f64> {
    value.as_double().ok_or(Error::NoOverload)
}

fn as_str(value: Val<'_>) -> Outcome<'static, &str> {
    if let Val::Str(text) = value { Ok(text) } else { Err(Error::NoOverload) }
}
