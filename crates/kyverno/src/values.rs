//! JSON values during an evaluation. They are CEL's, which borrow from the request and count what is built.

use porteiro_cel::{Dict, Error, Meter, Outcome, Val};
use porteiro_core::value::{FieldPath, MAX_DEPTH, Map, Paths, Value};

const TOO_DEEP: Error<'static> = Error::Failed("a value is nested too deeply");

/// Go has one type of number, and writes a whole one with no fraction.
pub fn number(number: f64) -> Val<'static> {
    Value::Float(number).as_i64().map_or(Val::Double(number), Val::Int)
}

/// The member `name`, or null.
pub fn member<'a>(of: Val<'a>, name: &str) -> Val<'a> {
    if let Val::Map(map) = of { map.field(name).unwrap_or(Val::Null) } else { Val::Null }
}

/// In the order of their names, which is how Go writes them.
pub fn members<'a>(map: Dict<'a>) -> Vec<(&'a str, Val<'a>)> {
    let named = map.iter().filter_map(|(key, value)| if let Val::Str(key) = key { Some((key, value)) } else { None });
    let mut members: Vec<_> = named.collect();
    members.sort_by_key(|(name, _)| *name);
    members
}

/// Of two members with one name, the later wins.
pub fn map<'a>(meter: &mut Meter<'a>, members: impl IntoIterator<Item = (&'a str, Val<'a>)>) -> Outcome<'a> {
    let mut members: Vec<_> = members.into_iter().collect();
    members.reverse();
    members.sort_by_key(|(name, _)| *name);
    members.dedup_by_key(|(name, _)| *name);
    Ok(Val::Map(Dict::Built(meter.keep_all(members.into_iter().map(|(name, value)| (Val::Str(name), value)))?)))
}

/// A copy of a value that does not live as long as the evaluation.
pub fn adopt<'a>(meter: &mut Meter<'a>, value: &Value<'_>) -> Outcome<'a> {
    match value {
        Value::Null => Ok(Val::Null),
        Value::Bool(flag) => Ok(Val::Bool(*flag)),
        Value::Int(whole) => Ok(Val::Int(*whole)),
        Value::Float(fraction) => Ok(number(*fraction)),
        Value::Str(text) => meter.string(text),
        Value::List(items) => {
            let items: Result<Vec<_>, _> = items.iter().map(|item| adopt(meter, item)).collect();
            meter.list(items?)
        }
        Value::Map(own) => {
            let copy = |(name, member)| Ok((meter.keep_text(name)?, adopt(meter, member)?));
            let members: Result<Vec<_>, _> = own.iter().map(copy).collect();
            map(meter, members?)
        }
    }
}

pub fn to_value<'a>(meter: &mut Meter<'a>, value: Val<'a>) -> Outcome<'a, Value<'static>> {
    to_value_at(meter, value, 0)
}

fn to_value_at<'a>(meter: &mut Meter<'a>, value: Val<'a>, depth: usize) -> Outcome<'a, Value<'static>> {
    meter.work(size_of::<Value<'_>>())?;
    Ok(match value {
        _ if depth > MAX_DEPTH => return Err(TOO_DEEP),
        Val::Bool(flag) => Value::Bool(flag),
        Val::Int(whole) => Value::Int(whole),
        Val::Double(fraction) if fraction.is_finite() => Value::Float(fraction),
        Val::Str(text) => meter.work(text.len()).map(|()| text.to_owned().into())?,
        Val::List(list) => {
            Value::List(list.iter().map(|item| to_value_at(meter, item, depth + 1)).collect::<Result<_, _>>()?)
        }
        Val::Map(map) => {
            let mut converted = Map::with_capacity(map.len());
            for (name, member) in members(map) {
                meter.work(name.len())?;
                converted.insert(name.to_owned().into(), to_value_at(meter, member, depth + 1)?);
            }
            Value::Map(converted)
        }
        _ => Value::Null,
    })
}

/// A string as it is, and anything else as Go's JSON.
pub fn to_text<'a>(meter: &mut Meter<'a>, value: Val<'a>) -> Outcome<'a, &'a str> {
    if let Val::Str(text) = value {
        return Ok(text);
    }
    let json = to_value(meter, value)?.to_string();
    meter.keep_text(&json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"))
}

pub fn are_equal<'a>(meter: &mut Meter<'a>, one: Val<'a>, other: Val<'a>) -> Outcome<'a, bool> {
    let (mut first, mut pending) = (Some((one, other)), Vec::new());
    while let Some(pair) = first.take().or_else(|| pending.pop()) {
        meter.visit(1)?;
        match pair {
            (Val::Null, Val::Null) => {}
            (Val::List(one), Val::List(other)) if one.len() == other.len() => {
                meter.visit(one.len())?;
                pending.extend(one.iter().zip(other.iter()));
            }
            (Val::Map(one), Val::Map(other)) if one.len() == other.len() => {
                meter.visit(one.len())?;
                for (key, member) in one.iter() {
                    let Some(twin) = other.get(key) else { return Ok(false) };
                    pending.push((member, twin));
                }
            }
            (one, other) if one.compare(other).is_some_and(std::cmp::Ordering::is_eq) => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Fails if `value` is too deep or too large to be walked.
pub fn check_size<'a>(meter: &mut Meter<'a>, value: Val<'a>) -> Outcome<'a, ()> {
    let mut pending = vec![(value, 0)];
    while let Some((value, depth)) = pending.pop() {
        let before = pending.len();
        match value {
            _ if depth > MAX_DEPTH => return Err(TOO_DEEP),
            Val::List(list) => pending.extend(list.iter().map(|item| (item, depth + 1))),
            Val::Map(map) => pending.extend(map.iter().map(|(_, member)| (member, depth + 1))),
            _ => {}
        }
        meter.visit(pending.len() - before)?;
    }
    Ok(())
}

/// Whether `is_wanted` holds for a string or a key anywhere in `value`.
pub fn has_text<'a>(meter: &mut Meter<'a>, value: Val<'a>, is_wanted: impl Fn(&str) -> bool) -> Outcome<'a, bool> {
    let (mut first, mut pending) = (Some(value), Vec::new());
    while let Some(value) = first.take().or_else(|| pending.pop()) {
        match value {
            Val::Str(text) if meter.scan(text.len()).map(|()| is_wanted(text))? => return Ok(true),
            Val::List(list) => meter.visit(list.len()).map(|()| pending.extend(list.iter()))?,
            Val::Map(map) => meter.visit(map.len()).map(|()| pending.extend(map.iter().flat_map(|(k, v)| [k, v])))?,
            _ => {}
        }
    }
    Ok(false)
}

/// Where in `object` a string, list or map was read from. They are borrowed, so their addresses tell.
pub fn locate(object: &Value<'_>, wanted: Val<'_>) -> Option<FieldPath> {
    Paths::first(object, wanted.address()?)
}
