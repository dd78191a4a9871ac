//! CEL's `regex` extension.

use porteiro_cel::Val::{Int, Str};
use porteiro_cel::{Error, Function, Meter, Outcome, Val, functions};

use crate::formats::text::{replace_matches, with_regex};

pub const FUNCTIONS: &[Function] = functions! {
    "regex.replace(string, string, string) -> string" => |machine, [Str(text), Str(pattern), Str(new)]| {
        replace_matches(machine.meter(), text, pattern, &with_dollar_groups(new), usize::MAX)
    },
    "regex.replace(string, string, string, int) -> string" => |machine, [Str(text), Str(pattern), Str(new), Int(count)]| {
        replace_matches(machine.meter(), text, pattern, &with_dollar_groups(new), count.try_into().unwrap_or(usize::MAX))
    },
    "regex.extract(string, string) -> optional<string>" => |machine, [Str(text), Str(pattern)]| {
        extract(machine.meter(), text, pattern, 1, |meter, found| meter.optional(found.first().copied()))
    },
    "regex.extractAll(string, string) -> list<string>" => |machine, [Str(text), Str(pattern)]| {
        extract(machine.meter(), text, pattern, usize::MAX, |meter, found| meter.list(found))
    },
};

/// From `\1` to `${1}`.
fn with_dollar_groups(replacement: &str) -> String {
    let (mut rewritten, mut letters) = (String::new(), replacement.chars());
    while let Some(letter) = letters.next() {
        match (letter, if letter == '\\' { letters.next() } else { None }) {
            (_, Some(digit @ '0'..='9')) => rewritten += &format!("${{{digit}}}"),
            ('$', _) => rewritten += "$$",
            (_, escaped) => rewritten.push(escaped.unwrap_or(letter)),
        }
    }
    rewritten
}

/// Of up to `count` matches, the group if the pattern has one, and otherwise the whole.
fn extract<'a>(
    meter: &mut Meter<'a>,
    text: &'a str,
    pattern: &str,
    count: usize,
    finish: fn(&mut Meter<'a>, Vec<Val<'a>>) -> Outcome<'a>,
) -> Outcome<'a> {
    with_regex(meter, pattern, |meter, regex| {
        if regex.captures_len() > 2 {
            return Err(Error::Failed("the regular expression has more than one group"));
        }
        meter.visit(text.len())?;
        let found = regex.captures_iter(text).take(count).filter_map(|groups| groups.get(groups.len() - 1));
        finish(meter, found.filter(|part| !part.is_empty()).map(|part| Str(part.as_str())).collect())
    })
}
