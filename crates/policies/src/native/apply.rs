//! Merges an apply configuration into an object, as server-side apply does:
//! <https://kubernetes.io/docs/reference/using-api/server-side-apply/#merge-strategy>.

use hashbrown::{HashMap, HashSet};
use porteiro_core::value::{MAX_DEPTH, Map, Value};
use porteiro_kubernetes::schema::{ListType, Schema, Type};

/// With no schema, maps merge and lists are replaced.
pub fn merge<'v>(object: &Value<'v>, patch: &Value<'v>, schema: Option<&Schema>) -> Result<Value<'v>, String> {
    if patch.as_map().is_none() {
        return Err("the expression must give an Object".to_owned());
    }
    let mut atomics = Vec::new();
    if let Some(schema) = schema {
        find_atomics(patch, schema, "", &mut atomics);
    }
    if !atomics.is_empty() {
        return Err(format!(
            "invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {}; use a JSONPatch",
            atomics.join(", ")
        ));
    }
    let mut merged = object.clone();
    merge_into(&mut merged, patch, schema, 0)?;
    Ok(merged)
}

/// The path of a list in `value` that has two items with one key, such as a repeated name in `env`.
pub fn find_duplicate_keys(value: &Value<'_>, schema: &Schema) -> Option<String> {
    let mut seen = HashSet::new();
    let mut keys = value.items().iter().filter_map(|item| identity(item, schema).ok());
    if !matches!(schema.list_type, ListType::Atomic) && keys.any(|key| !seen.insert(key)) {
        return Some(String::new());
    }
    let in_member = |(name, member)| Some(format!(".{name}{}", find_duplicate_keys(member, schema.resolve(name)?)?));
    let in_item = |(at, item)| Some(format!("[{at}]{}", find_duplicate_keys(item, schema.item()?)?));
    value.entries().find_map(in_member).or_else(|| value.items().iter().enumerate().find_map(in_item))
}

/// Merging would replace these whole, so the API server refuses to.
fn find_atomics(patch: &Value<'_>, schema: &Schema, path: &str, found: &mut Vec<String>) {
    let is_atomic = match patch {
        Value::Map(_) => schema.is_atomic,
        Value::List(_) => schema.kind == Type::List && matches!(schema.list_type, ListType::Atomic),
        _ => false,
    };
    if is_atomic {
        return found.push(path.to_owned());
    }
    for (name, member) in patch.entries() {
        if let Some(field) = schema.resolve(name) {
            find_atomics(member, field, &format!("{path}.{name}"), found);
        }
    }
    if let Some(item_schema) = schema.item() {
        for (at, item) in patch.items().iter().enumerate() {
            find_atomics(item, item_schema, &format!("{path}[{at}]"), found);
        }
    }
}

fn merge_into<'v>(
    target: &mut Value<'v>,
    patch: &Value<'v>,
    schema: Option<&Schema>,
    depth: usize,
) -> Result<(), String> {
    if depth > MAX_DEPTH {
        return Err("the object would be nested too deeply".to_owned());
    }
    match (patch, schema) {
        (Value::Map(members), _) => {
            let mut merged = if let Value::Map(own) = std::mem::take(target) { own } else { Map::default() };
            for (name, member) in members.iter() {
                let field = schema.and_then(|schema| schema.resolve(name));
                if !member.is_null() {
                    merge_into(merged.slot(name.to_owned().into()), member, field, depth + 1)?;
                } else if !matches!(merged.get(name), Some(Value::Map(_) | Value::List(_))) {
                    merged.remove(name);
                }
            }
            *target = Value::Map(merged);
        }
        (Value::List(items), Some(schema)) if !matches!(schema.list_type, ListType::Atomic) => {
            *target = Value::List(merge_list(target.items(), items, schema, depth)?);
        }
        _ => *target = patch.clone(),
    }
    Ok(())
}

/// The items of the patch keep their order among themselves. The others stay before the next item
/// that both lists have, so new items come last unless the patch puts them before an old one.
fn merge_list<'v>(
    own: &[Value<'v>],
    patch: &[Value<'v>],
    schema: &Schema,
    depth: usize,
) -> Result<Vec<Value<'v>>, String> {
    let mut in_patch = HashMap::new();
    for (at, item) in patch.iter().enumerate() {
        if in_patch.insert(identity(item, schema)?, at).is_some() {
            return Err("the patch has duplicate entries for one key of a list".to_owned());
        }
    }
    // `places` maps each position in `own` to that of the same item in `patch`. `twins` is the reverse.
    let places: Vec<Option<usize>> =
        own.iter().map(|item| in_patch.get(&identity(item, schema).ok()?).copied()).collect();
    let mut twins = vec![None; patch.len()];
    for (position, place) in places.iter().enumerate() {
        if let Some(at) = *place {
            twins[at] = Some(position);
        }
    }

    let mut untouched = own.iter().enumerate().filter(|(at, _)| places[*at].is_none()).peekable();
    let mut merged = Vec::with_capacity(own.len() + patch.len());
    for (at, item) in patch.iter().enumerate() {
        let next_shared = twins[at..].iter().find_map(|twin| *twin).unwrap_or(own.len());
        while let Some((_, kept)) = untouched.next_if(|(position, _)| *position < next_shared) {
            merged.push(kept.clone());
        }
        let mut target = twins[at].map(|twin| own[twin].clone()).unwrap_or_default();
        merge_into(&mut target, item, schema.item(), depth + 1)?;
        merged.push(target);
    }
    merged.extend(untouched.map(|(_, kept)| kept.clone()));
    Ok(merged)
}

/// What tells an item from the others: its keys, or in a set the whole of it.
fn identity(item: &Value<'_>, list: &Schema) -> Result<String, String> {
    let ListType::Map(keys) = &list.list_type else { return Ok(item.to_string()) };
    let key = |name: &String| {
        let value = match item.get(name) {
            Value::Null => list.item().and_then(|schema| schema.member(name)?.default.as_ref()),
            given => Some(given),
        };
        value.map(Value::to_string).ok_or_else(|| format!("an item of a list omits its key field \"{name}\"; set it"))
    };
    Ok(keys.iter().map(key).collect::<Result<Vec<_>, _>>()?.join(","))
}

#[cfg(test)]
mod tests {
    use porteiro_input::testing::yaml;
    use porteiro_kubernetes::schema::definition;

    use super::*;

    fn merged(spec: &str, patch: &str) -> Result<Value<'static>, String> {
        merge(&yaml(spec), &yaml(patch), definition("core.v1.PodSpec"))
    }

    #[test]
    fn lists_merge_by_their_keys() {
        let spec = "{containers: [{name: a, ports: [{containerPort: 80, protocol: TCP}]}, {name: b, image: old}]}";
        let patch = "{containers: [{name: a, ports: [{containerPort: 80, name: http}]}, {name: b, image: new}]}";
        let both =
            "{containers: [{name: a, ports: [{containerPort: 80, protocol: TCP, name: http}]}, {name: b, image: new}]}";
        assert_eq!(merged(spec, patch), Ok(yaml(both)));
    }

    #[test]
    fn new_items_come_last_unless_the_patch_says_otherwise() {
        let spec = |names: &str| {
            format!("{{containers: [{}]}}", names.chars().map(|name| format!("{{name: {name}}},")).collect::<String>())
        };
        for (patch, expected) in [("x", "abcx"), ("xa", "xabc"), ("xb", "axbc"), ("bx", "abcx"), ("ca", "bca")] {
            assert_eq!(merged(&spec("abc"), &spec(patch)), Ok(yaml(&spec(expected))), "{patch}");
        }
    }

    #[test]
    fn refuses_what_cannot_be_merged() {
        for (patch, error) in [
            ("{containers: [{name: a, args: [x]}], nodeSelector: {a: b}}", ".containers[0].args, .nodeSelector"),
            ("{containers: [{image: a}]}", "omits its key field \"name\""),
            ("{containers: [{name: a}, {name: a}]}", "duplicate"),
        ] {
            assert!(merged("{}", patch).unwrap_err().contains(error), "{patch}");
        }
    }
}
