//! Small changes to an object, which do nothing where it has another shape than expected.

use porteiro_core::value::Value;

/// Calls `change` on each value at the dotted `path`. A list on the way stands for each of its items.
pub fn visit<'a>(value: &mut Value<'a>, path: &str, mut change: impl FnMut(&mut Value<'a>)) {
    fn descend<'a>(value: &mut Value<'a>, path: &str, change: &mut dyn FnMut(&mut Value<'a>)) {
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        let found = match value.get_mut(name) {
            Some(Value::List(items)) => items.as_mut_slice(),
            Some(member) => std::slice::from_mut(member),
            None => return,
        };
        for value in found {
            if rest.is_empty() { change(value) } else { descend(value, rest, change) }
        }
    }
    descend(value, path, &mut change);
}

/// Calls `change` on the object at the dotted `path`, which is created if it is absent.
pub fn ensure<'a>(value: &mut Value<'a>, path: &'static str, change: impl FnOnce(&mut Value<'a>)) {
    if let Some(found) = path.split('.').try_fold(value, |value, name| value.or_insert(name, Value::empty_map)) {
        change(found);
    }
}

/// Sets the member `name`, unless it has a value.
pub fn default<'a>(value: &mut Value<'a>, name: &'static str, default: impl Into<Value<'a>>) {
    value.or_insert(name, || default.into());
}

/// Sets the member `name` of each object at `path`, unless it has a value.
pub fn default_at<'a>(value: &mut Value<'a>, path: &str, name: &'static str, given: impl Into<Value<'a>> + Copy) {
    visit(value, path, |found| default(found, name, given));
}

/// Removes the member `name` of each object at `path`.
pub fn remove_at(value: &mut Value<'_>, path: &str, name: &str) {
    visit(value, path, |found| {
        found.remove(name);
    });
}

/// Removes each value at the dotted `path`.
pub fn remove_path(value: &mut Value<'_>, path: &str) {
    match path.rsplit_once('.') {
        Some((parent, name)) => remove_at(value, parent, name),
        None => drop(value.remove(path)),
    }
}

/// Copies into the map `target` the members that only the map `source` has. Both belong to `value`.
pub fn fill_from(value: &mut Value<'_>, target: &'static str, source: &str) {
    let Some(members) = value.get(source).as_map().cloned() else { return };
    ensure(value, target, |target| {
        for (name, member) in members {
            target.or_insert(name, || member);
        }
    });
}

/// Calls `change` on each container of a Pod spec, whatever its role.
pub fn visit_containers<'a>(spec: &mut Value<'a>, mut change: impl FnMut(&mut Value<'a>)) {
    for role in ["initContainers", "containers", "ephemeralContainers"] {
        visit(spec, role, &mut change);
    }
}
