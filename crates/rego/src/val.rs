//! The values of Rego.

use porteiro_cel::{Arena, Meter};
use porteiro_core::value::{Map, Value};

use crate::error::{OrUndefined, Outcome, Stop, require};
use crate::number::Number;
use crate::order;

/// Deeper than any object that porteiro reads. Rules can build deeper values, and cannot then compare or print them.
const MAX_DEPTH: usize = 600;

/// Up to this many, a scan for a name beats a binary search.
const FEW_MEMBERS: usize = 16;

#[derive(Clone, Copy)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Str(&'a str),
    Array(Array<'a>),
    Object(Object<'a>),
    /// In order, and with no repeats.
    Set(&'a [Val<'a>]),
}

#[derive(Clone, Copy)]
pub enum Array<'a> {
    Json(&'a [Value<'a>]),
    Built(&'a [Val<'a>]),
}

pub type Entry<'a> = (Val<'a>, Val<'a>);

#[derive(Clone, Copy)]
pub enum Object<'a> {
    Json(&'a Map<'a>),
    /// In the order of its keys.
    Built(&'a [Entry<'a>]),
    Lazy(&'a dyn LazyObject),
}

/// An object whose members are found only when a rule asks for them, such as a level of `data.inventory`.
pub trait LazyObject {
    fn get<'a>(&'a self, key: &str, arena: &'a Arena) -> Option<Val<'a>>;

    /// In the order of their keys.
    fn entries<'a>(&'a self, arena: &'a Arena) -> Vec<(&'a str, Val<'a>)>;

    /// If not, what it lacks may still exist.
    fn is_complete(&self) -> bool;
}

/// Nothing is copied: lists and maps are read where they are.
impl<'a> From<&'a Value<'a>> for Val<'a> {
    #[inline]
    fn from(value: &'a Value<'a>) -> Self {
        match value {
            Value::Null => Val::Null,
            Value::Bool(flag) => Val::Bool(*flag),
            Value::Int(number) => Val::whole(*number),
            Value::Float(number) => Number::from_float(*number).map_or(Val::Null, Val::Number),
            Value::Str(text) => Val::Str(text),
            Value::List(items) => Val::Array(Array::Json(items)),
            Value::Map(map) => Val::Object(Object::Json(map)),
        }
    }
}

/// The depth of a value's children, for functions that recurse into them.
pub fn deeper(depth: usize) -> Outcome<usize> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(Stop::TooMuchWork) }
}

impl<'a> Val<'a> {
    pub fn whole(number: impl Into<i128>) -> Self {
        Val::Number(Number::Whole(number.into()))
    }

    /// A length or position.
    pub fn count(count: usize) -> Self {
        Val::whole(count as u64)
    }

    /// An object with a few fixed members, whose names differ.
    pub fn record(arena: &'a Arena, members: &mut [(&'a str, Val<'a>)]) -> Self {
        members.sort_unstable_by_key(|(name, _)| *name);
        let entries = arena.alloc_slice_fill_iter(members.iter().map(|(name, value)| (Val::Str(name), *value)));
        Val::Object(Object::Built(entries))
    }

    pub fn text(meter: &mut Meter<'a>, text: &str) -> Outcome<Self> {
        Ok(Val::Str(meter.keep_text(text)?))
    }

    pub fn array(meter: &mut Meter<'a>, items: Vec<Val<'a>>) -> Outcome<Self> {
        Ok(Val::Array(Array::Built(meter.keep_all(items)?)))
    }

    pub fn set(meter: &mut Meter<'a>, mut members: Vec<Val<'a>>) -> Outcome<Self> {
        order::sort_by_key(meter, &mut members, |member| member)?;
        order::merge_equal(meter, &mut members, |member| member, |_, first, _| Ok(first))?;
        Ok(Val::Set(meter.keep_all(members)?))
    }

    /// Of two entries with one key, the later wins.
    pub fn object(meter: &mut Meter<'a>, entries: Vec<Entry<'a>>) -> Outcome<Self> {
        Val::object_merging(meter, entries, |_, _, later| Ok(later))
    }

    /// Gives `conflict` if one key has two different values.
    pub fn consistent_object(meter: &mut Meter<'a>, entries: Vec<Entry<'a>>, conflict: Stop) -> Outcome<Self> {
        Val::object_merging(meter, entries, |meter, earlier, later| {
            if order::equal(meter, earlier.1, later.1)? { Ok(earlier) } else { Err(conflict) }
        })
    }

    pub fn object_merging(
        meter: &mut Meter<'a>,
        mut entries: Vec<Entry<'a>>,
        merge: impl FnMut(&mut Meter<'a>, Entry<'a>, Entry<'a>) -> Outcome<Entry<'a>>,
    ) -> Outcome<Self> {
        order::sort_by_key(meter, &mut entries, |(key, _)| key)?;
        order::merge_equal(meter, &mut entries, |(key, _)| key, merge)?;
        Ok(Val::Object(Object::Built(meter.keep_all(entries)?)))
    }

    /// A copy that lives in the arena.
    pub fn adopt(meter: &mut Meter<'a>, value: &Value<'_>) -> Outcome<Self> {
        match value {
            Value::Null => Ok(Val::Null),
            Value::Bool(flag) => Ok(Val::Bool(*flag)),
            Value::Int(number) => Ok(Val::whole(*number)),
            Value::Float(number) => Number::from_float(*number).map(Val::Number).or_undefined(),
            Value::Str(text) => Val::text(meter, text),
            Value::List(items) => {
                let items = items.iter().map(|item| Val::adopt(meter, item)).collect::<Outcome<_>>()?;
                Val::array(meter, items)
            }
            Value::Map(map) => {
                let entries = map.iter().map(|(key, member)| Ok((Val::text(meter, key)?, Val::adopt(meter, member)?)));
                let entries = entries.collect::<Outcome<_>>()?;
                Val::object(meter, entries)
            }
        }
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Val::Null => "null",
            Val::Bool(_) => "boolean",
            Val::Number(_) => "number",
            Val::Str(_) => "string",
            Val::Array(_) => "array",
            Val::Object(_) => "object",
            Val::Set(_) => "set",
        }
    }

    pub fn is_collection(self) -> bool {
        matches!(self, Val::Array(_) | Val::Object(_) | Val::Set(_))
    }

    pub fn as_str(self) -> Outcome<&'a str> {
        if let Val::Str(text) = self { Ok(text) } else { Err(Stop::Undefined) }
    }

    pub fn as_number(self) -> Outcome<Number> {
        if let Val::Number(number) = self { Ok(number) } else { Err(Stop::Undefined) }
    }

    pub fn as_i64(self) -> Outcome<i64> {
        if let Val::Number(Number::Whole(whole)) = self {
            whole.try_into().or_undefined()
        } else {
            Err(Stop::Undefined)
        }
    }

    /// The items of an array or the members of a set.
    pub fn as_sequence(self) -> Outcome<Array<'a>> {
        match self {
            Val::Array(array) => Ok(array),
            Val::Set(members) => Ok(Array::Built(members)),
            _ => Err(Stop::Undefined),
        }
    }

    /// `self.name`.
    #[inline]
    pub fn field(self, meter: &mut Meter<'a>, name: &'a str) -> Outcome<Val<'a>> {
        match self {
            Val::Object(Object::Json(map)) => map.get(name).map(Val::from).or_undefined(),
            // Such as `input` and `input.review`.
            Val::Object(Object::Built(entries)) if entries.len() <= FEW_MEMBERS => {
                meter.scan(name.len())?;
                entries.iter().find(|(key, _)| key.as_str() == Ok(name)).map(|(_, value)| *value).or_undefined()
            }
            _ => self.get(meter, Val::Str(name)),
        }
    }

    /// `self[key]`.
    pub fn get(self, meter: &mut Meter<'a>, key: Val<'a>) -> Outcome<Val<'a>> {
        match self {
            Val::Array(array) => array.get(key.as_i64()?.try_into().or_undefined()?).or_undefined(),
            Val::Object(Object::Json(map)) => {
                meter.scan(key.as_str()?.len())?;
                map.get(key.as_str()?).map(Val::from).or_undefined()
            }
            Val::Object(Object::Lazy(lazy)) => lazy.get(key.as_str()?, meter.arena()).or_undefined(),
            Val::Object(Object::Built(entries)) => {
                order::find(meter, entries, |(key, _)| key, key).map(|entry| entry.1)
            }
            Val::Set(members) => order::find(meter, members, |member| member, key),
            _ => Err(Stop::Undefined),
        }
    }

    /// Each key of a collection with its value, in the order of the keys. A set's members are their own keys.
    pub fn entries(self, meter: &mut Meter<'a>) -> Outcome<Vec<Entry<'a>>> {
        require(self.is_collection())?;
        let named = |(name, value): (&'a str, Val<'a>)| (Val::Str(name), value);
        let entries: Vec<Entry<'a>> = match self {
            Val::Object(Object::Json(map)) => {
                let mut members: Vec<_> = map.iter().collect();
                members.sort_unstable_by_key(|(name, _)| *name);
                members.into_iter().map(|(name, member)| named((name, member.into()))).collect()
            }
            Val::Object(Object::Built(entries)) => entries.to_vec(),
            Val::Object(Object::Lazy(lazy)) => lazy.entries(meter.arena()).into_iter().map(named).collect(),
            Val::Set(members) => members.iter().map(|member| (*member, *member)).collect(),
            _ => self.as_sequence()?.iter().enumerate().map(|(at, item)| (Val::count(at), item)).collect(),
        };
        meter.visit(entries.len() * 4)?;
        Ok(entries)
    }
}

impl<'a> Object<'a> {
    pub(crate) fn len(self, meter: &mut Meter<'a>) -> Outcome<usize> {
        Ok(match self {
            Object::Json(map) => map.len(),
            Object::Built(entries) => entries.len(),
            Object::Lazy(_) => Val::Object(self).entries(meter)?.len(),
        })
    }
}

impl<'a> Array<'a> {
    pub fn len(self) -> usize {
        match self {
            Array::Json(items) => items.len(),
            Array::Built(items) => items.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(self, position: usize) -> Option<Val<'a>> {
        match self {
            Array::Json(items) => items.get(position).map(Val::from),
            Array::Built(items) => items.get(position).copied(),
        }
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Val<'a>> + DoubleEndedIterator + Clone {
        (0..self.len()).map(move |position| self.get(position).unwrap_or(Val::Null))
    }
}

/// Visits all that is no collection. The keys of objects count too.
pub fn each_scalar<'a>(
    meter: &mut Meter<'a>,
    value: Val<'a>,
    depth: usize,
    visit: &mut dyn FnMut(Val<'a>),
) -> Outcome<()> {
    match value {
        Val::Array(_) | Val::Set(_) => {
            let items = value.as_sequence()?;
            meter.visit(items.len() * 4)?;
            items.iter().try_for_each(|item| each_scalar(meter, item, deeper(depth)?, visit))
        }
        Val::Object(_) => {
            let mut parts = value.entries(meter)?.into_iter().flat_map(|(key, member)| [key, member]);
            parts.try_for_each(|part| each_scalar(meter, part, deeper(depth)?, visit))
        }
        _ => {
            meter.scan(value.as_str().map_or(0, str::len))?;
            visit(value);
            Ok(())
        }
    }
}
