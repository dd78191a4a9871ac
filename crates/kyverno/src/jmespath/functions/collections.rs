//! Functions on lists and maps, and those that take a value of any type.

use std::cmp::Ordering;

use porteiro_cel::Val::{Bool, Int, List, Map, Null, Str};
use porteiro_cel::{Error, Meter, Outcome, Val};

use super::{Function, as_str, type_name};
use crate::values::{self, are_equal, members};

pub const FUNCTIONS: &[Function] = functions! {
    "type" => |_, _, [value]| Ok(Str(type_name(value))),
    "not_null" => |_, _, ref all| Ok(all.iter().copied().find(|value| !matches!(value, Null)).unwrap_or(Null)),
    "to_array" => |meter, _, [value]| if let List(_) = value { Ok(value) } else { meter.list([value]) },
    "length" => |_, _, [value]| match value {
        Str(text) => Ok(Val::count(text.chars().count())),
        List(list) => Ok(Val::count(list.len())),
        Map(map) => Ok(Val::count(map.len())),
        _ => Err(Error::NoOverload),
    },
    "contains" => |meter, _, [whole, part]| match (whole, part) {
        (Str(text), _) => Ok(Bool(as_str(part).is_ok_and(|part| text.contains(part)))),
        (List(list), _) => {
            let found = list.iter().map(|item| are_equal(meter, item, part)).find(|equal| *equal != Ok(false));
            found.unwrap_or(Ok(false)).map(Bool)
        }
        _ => Err(Error::NoOverload),
    },
    "reverse" => |meter, _, [value]| match value {
        Str(text) => meter.string(&text.chars().rev().collect::<String>()),
        List(list) => meter.list(list.iter().rev()),
        _ => Err(Error::NoOverload),
    },
    "sort" => |meter, _, [List(list)]| sorted(meter, list).and_then(|items| meter.list(items)),
    "min" => |meter, _, [List(list)]| Ok(sorted(meter, list)?.first().copied().unwrap_or(Null)),
    "max" => |meter, _, [List(list)]| Ok(sorted(meter, list)?.pop().unwrap_or(Null)),
    "keys" => |meter, _, [Map(map)]| meter.list(members(map).into_iter().map(|(name, _)| Str(name))),
    "values" => |meter, _, [Map(map)]| meter.list(members(map).into_iter().map(|(_, value)| value)),
    "merge" => |meter, _, ref all| {
        let mut merged = Vec::new();
        for value in all {
            let Map(map) = value else { return Err(Error::NoOverload) };
            merged.extend(members(*map));
        }
        values::map(meter, merged)
    },
    "items" => |meter, _, [whole, Str(key_name), Str(value_name)]| {
        let pairs: Vec<_> = match whole {
            Map(map) => members(map).into_iter().map(|(name, value)| (Str(name), value)).collect(),
            List(list) => (0..).map(Int).zip(list.iter()).collect(),
            _ => return Err(Error::NoOverload),
        };
        let item = |(key, value)| values::map(meter, [(key_name, key), (value_name, value)]);
        let items: Result<Vec<_>, _> = pairs.into_iter().map(item).collect();
        meter.list(items?)
    },
    "object_from_lists" => |meter, _, [List(keys), List(values)]| {
        let member = |(at, key)| Ok((values::to_text(meter, key)?, values.get(at).unwrap_or(Null)));
        let members: Result<Vec<_>, _> = keys.iter().enumerate().map(member).collect();
        values::map(meter, members?)
    },
    "lookup" => |_, _, [whole, key]| match (whole, key) {
        (Map(_), Str(name)) => Ok(values::member(whole, name)),
        (List(list), Int(at)) => Ok(usize::try_from(at).ok().and_then(|at| list.get(at)).unwrap_or(Null)),
        _ => Err(Error::NoOverload),
    },
    "label_match" => |meter, _, [Map(wanted), Map(labels)]| {
        for (key, value) in wanted.iter() {
            if !labels.get(key).map_or(Ok(false), |label| are_equal(meter, label, value))? {
                return Ok(Bool(false));
            }
        }
        Ok(Bool(true))
    },
};

fn sorted<'a>(meter: &mut Meter<'a>, list: porteiro_cel::List<'a>) -> Outcome<'a, Vec<Val<'a>>> {
    sort_by_keys(meter, list.iter().map(|item| (item, item)).collect())
}

/// The items, each of which comes after its key. The keys must be all numbers or all strings.
pub fn sort_by_keys<'a>(meter: &mut Meter<'a>, mut keyed: Vec<(Val<'a>, Val<'a>)>) -> Outcome<'a, Vec<Val<'a>>> {
    meter.visit(keyed.len() * (1 + keyed.len().max(1).ilog2() as usize))?;
    if !["number", "string"].iter().any(|wanted| keyed.iter().all(|(key, _)| type_name(*key) == *wanted)) {
        return Err(Error::Failed("only numbers or only strings can be ordered"));
    }
    keyed.sort_by(|(one, _), (other, _)| match (one.as_double(), other.as_double()) {
        (Some(one), Some(other)) => one.total_cmp(&other),
        _ => one.compare(*other).unwrap_or(Ordering::Equal),
    });
    Ok(keyed.into_iter().map(|(_, item)| item).collect())
}
