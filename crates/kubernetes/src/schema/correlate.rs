//! Which part of a stored custom resource stands for a part of its update.

use std::collections::HashMap;

use porteiro_core::value::{NULL, Segment, Value};

use super::{ListType, Schema};
use crate::apiserver::key_of;

/// For each item of `list`, the stored item with its key. Null if there is none, or if the list has no keys.
pub fn stored_items<'s, 'v>(schema: &Schema, list: &Value<'_>, stored: &'s Value<'v>) -> Vec<&'s Value<'v>> {
    let (ListType::Map(keys), false) = (&schema.list_type, stored.items().is_empty()) else {
        return vec![&NULL; list.items().len()];
    };
    let by_key: HashMap<String, &Value<'_>> =
        stored.items().iter().map(|item| (key_of(None, keys, item), item)).collect();
    list.items().iter().map(|item| by_key.get(&key_of(None, keys, item)).copied().unwrap_or(&NULL)).collect()
}

/// Whether the value at `path` is as it was. In a list with no keys, that takes the whole list.
pub fn is_unchanged(schema: &Schema, value: &Value<'_>, stored: &Value<'_>, path: &[Segment]) -> bool {
    let inner = path.split_first().and_then(|(first, rest)| match (first, &schema.list_type) {
        (Segment::Index(at), ListType::Map(keys)) => {
            let key = key_of(None, keys, first.select(value));
            let twin = stored.items().iter().find(|item| key_of(None, keys, item) == key);
            // A second item with that key is new.
            let is_first = value.items().iter().position(|item| key_of(None, keys, item) == key) == Some(*at);
            Some((schema.item().filter(|_| is_first)?, first.select(value), twin.unwrap_or(&NULL), rest))
        }
        (Segment::Index(_), _) => None,
        _ => Some((schema.member(first.name()?)?, first.select(value), first.select(stored), rest)),
    });
    inner.map_or_else(|| value == stored, |(schema, value, stored, rest)| is_unchanged(schema, value, stored, rest))
}
