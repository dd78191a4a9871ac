//! Functions on text.

use porteiro_cel::Val::{Bool, Int, List, Null, Str};
use porteiro_cel::{Error, Meter, Outcome, Val};

use super::{Function, as_number, as_str};
use crate::formats::image::Image;
use crate::formats::text::{self, with_regex};
use crate::formats::{certificate, wildcard};
use crate::values::{self, number};

pub const FUNCTIONS: &[Function] = functions! {
    "to_string" => |meter, _, [value]| values::to_text(meter, value).map(Str),
    "to_number" => |_, _, [value]| Ok(match value {
        Str(text) => text.parse().ok().filter(|parsed: &f64| parsed.is_finite()).map_or(Null, number),
        _ => value.as_double().map_or(Null, |_| value),
    }),
    "to_boolean" => |_, _, [Str(text)]| {
        text.to_lowercase().parse().map(Bool).map_err(|_| Error::Failed("to_boolean() needs true or false"))
    },
    "to_lower" => |meter, _, [Str(text)]| meter.string(&text.to_lowercase()),
    "to_upper" => |meter, _, [Str(text)]| meter.string(&text.to_uppercase()),
    "starts_with" => |_, _, [Str(text), Str(start)]| Ok(Bool(text.starts_with(start))),
    "ends_with" => |_, _, [Str(text), Str(end)]| Ok(Bool(text.ends_with(end))),
    "compare" => |_, _, [Str(one), Str(other)]| Ok(Int(one.cmp(other) as i64)),
    "equal_fold" => |_, _, [Str(one), Str(other)]| Ok(Bool(one.to_lowercase() == other.to_lowercase())),
    "trim" => |meter, _, [Str(text), Str(letters)]| {
        meter.scan(text.len().saturating_mul(letters.len()))?;
        Ok(Str(text.trim_matches(|letter| letters.contains(letter))))
    },
    "trim_prefix" => |_, _, [Str(text), Str(start)]| Ok(Str(text.strip_prefix(start).unwrap_or(text))),
    "truncate" => |_, _, [Str(text), length]| {
        let end = text.char_indices().nth(as_number(length)? as usize).map_or(text.len(), |(at, _)| at);
        Ok(Str(&text[..end]))
    },
    "split" => |meter, _, [Str(text), Str(separator)]| {
        meter.has_room(text.matches(separator).count() * size_of::<Val<'_>>())?;
        let parts = text.split(separator).filter(|part| !separator.is_empty() || !part.is_empty());
        meter.list(parts.map(Str).collect::<Vec<_>>())
    },
    "join" => |meter, _, [Str(separator), List(list)]| {
        let parts = list.iter().map(as_str).collect::<Result<Vec<_>, _>>()?;
        meter.has_room(parts.iter().map(|part| part.len() + separator.len()).sum())?;
        meter.string(&parts.join(separator))
    },
    "replace_all" => |meter, _, [Str(text), Str(old), Str(new)]| replace(meter, text, old, new, usize::MAX),
    "replace" => |meter, _, [Str(text), Str(old), Str(new), count]| {
        let count = as_number(count)?;
        replace(meter, text, old, new, if count < 0.0 { usize::MAX } else { count as usize })
    },
    "pattern_match" => |meter, _, [Str(pattern), value]| {
        let text = text_or_number(meter, value)?;
        meter.scan(text.len().saturating_mul(pattern.len()))?;
        Ok(Bool(wildcard::matches(pattern, text)))
    },
    "regex_match" => |meter, _, [Str(pattern), value]| {
        let text = text_or_number(meter, value)?;
        with_regex(meter, pattern, |meter, regex| meter.work(text.len()).map(|()| Bool(regex.is_match(text))))
    },
    "regex_replace_all" => |meter, _, [Str(pattern), value, new]| {
        let (text, new) = (text_or_number(meter, value)?, text_or_number(meter, new)?);
        text::replace_matches(meter, text, pattern, new, usize::MAX)
    },
    "regex_replace_all_literal" => |meter, _, [Str(pattern), value, new]| {
        let (text, new) = (text_or_number(meter, value)?, text_or_number(meter, new)?);
        text::replace_matches(meter, text, pattern, &new.replace('$', "$$"), usize::MAX)
    },
    "random" => |meter, _, [Str(pattern)]| text::random(meter, pattern),
    "path_canonicalize" => |meter, _, [Str(path)]| meter.string(&clean_path(path)),
    "image_normalize" => |meter, _, [Str(image)]| meter.string(&Image::parse(image)?.reference()),
    "base64_encode" => |meter, _, [Str(plain)]| text::encode_base64(meter, plain.as_bytes()),
    "base64_decode" => |meter, _, [Str(encoded)]| meter.string(&String::from_utf8_lossy(&text::decode_base64(encoded)?)),
    "parse_json" => |meter, _, [Str(json)]| text::from_json(meter, json),
    "parse_yaml" => |meter, _, [Str(yaml)]| text::from_yaml(meter, yaml),
    "md5" => |meter, _, [Str(plain)]| text::hash::<md5::Md5>(meter, plain),
    "sha1" => |meter, _, [Str(plain)]| text::hash::<sha1::Sha1>(meter, plain),
    "sha256" => |meter, _, [Str(plain)]| text::hash::<sha2::Sha256>(meter, plain),
    "x509_decode" => |meter, _, [Str(pem)]| certificate::decode(meter, pem),
};

fn text_or_number<'a>(meter: &mut Meter<'a>, value: Val<'a>) -> Outcome<'a, &'a str> {
    as_str(value).or_else(|_| as_number(value).and_then(|_| values::to_text(meter, value)))
}

fn replace<'a>(meter: &mut Meter<'a>, text: &str, old: &str, new: &str, count: usize) -> Outcome<'a> {
    meter.has_room(text.matches(old).take(count).count().saturating_mul(new.len()))?;
    meter.string(&text.replacen(old, new, count))
}

/// The shortest path with the same meaning, as Go's `path.Clean` gives it.
fn clean_path(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut steps: Vec<&str> = Vec::new();
    for step in path.split('/').filter(|step| !matches!(*step, "" | ".")) {
        let goes_up = step == ".." && (steps.pop_if(|last| *last != "..").is_some() || !root.is_empty());
        if !goes_up {
            steps.push(step);
        }
    }
    if steps.is_empty() && root.is_empty() && !path.is_empty() {
        ".".to_owned()
    } else {
        format!("{root}{}", steps.join("/"))
    }
}
