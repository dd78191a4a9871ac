//! What an unquoted YAML scalar means to kubectl, whose reader follows YAML 1.1.

use porteiro_core::value::Value;

pub(super) fn resolve(text: String) -> Value<'static> {
    typed(&text).unwrap_or_else(|| Value::from(text))
}

/// The value of a scalar that is not a string. Dates stay strings.
#[inline]
pub(super) fn typed(text: &str) -> Option<Value<'static>> {
    // Most are keys and names, and no keyword is longer than `false`.
    let is_word = text.len() > 5 && text.as_bytes()[0].is_ascii_alphabetic();
    if is_word { None } else { keyword_or_number(text) }
}

fn keyword_or_number(text: &str) -> Option<Value<'static>> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Value::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Value::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Value::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Value::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Value::Float(f64::NEG_INFINITY),
        _ if text.starts_with('.') => float(text)?,
        _ if text.starts_with(|first: char| first.is_ascii_digit() || first == '-' || first == '+') => {
            let plain = text.replace('_', "");
            integer(&plain).or_else(|| float(&plain))?
        }
        _ => return None,
    })
}

fn integer(text: &str) -> Option<Value<'static>> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let number = if text.starts_with('-') { -magnitude } else { magnitude };
    Some(i64::try_from(number).map_or(Value::Float(number as f64), Value::Int))
}

fn float(text: &str) -> Option<Value<'static>> {
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    let number = Value::Float(text.parse().ok().filter(|number: &f64| is_decimal && number.is_finite())?);
    // On its way to the server as JSON, `1e3` becomes `1000`.
    Some(number.as_i64().map_or(number, Value::Int))
}

/// A scalar as the key of a JSON object.
pub(super) fn key_text(key: Value<'_>) -> Option<String> {
    match key {
        Value::Str(text) => Some(text.into_owned()),
        Value::Bool(_) | Value::Int(_) | Value::Float(_) => Some(key.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_scalars_as_kubectl_does() {
        for (text, json) in [
            ("on", "true"),
            ("NO", "false"),
            ("y", "true"),
            ("~", "null"),
            ("0644", "420"),
            ("0o17", "15"),
            ("0x1F", "31"),
            ("089", "89"),
            ("1_000", "1000"),
            ("1e3", "1000"),
            ("1.10", "1.1"),
            (".5", "0.5"),
            ("-0b11", "-3"),
        ] {
            assert_eq!(resolve(text.to_owned()).to_string(), json, "{text}");
        }
        for text in ["2026-01-01", "12e3456", "1.2.3", "1:30", "oN", "0x", "+", "-inf", "e3", "500m", "."] {
            assert_eq!(resolve(text.to_owned()), Value::from(text), "{text}");
        }
    }
}
