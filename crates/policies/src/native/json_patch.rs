//! Applies a JSON Patch as the API server does: <https://www.rfc-editor.org/rfc/rfc6902>.
//!
//! Its library is laxer than the RFC: `replace` adds a member that is missing, an absent member
//! equals null, and a negative index counts from the end.

use porteiro_core::syntax::text::quote;
use porteiro_core::value::{MAX_DEPTH, NULL, Value, pointer_steps};

/// The API server's limit on what the `copy` operations of one patch may add, in bytes of JSON.
const MAX_COPIED: usize = 3 << 20;

const MISSING: &str = "doc is missing path; add its parent first, or test for it with has()";

/// If a `test` operation fails, the object stays as it was.
pub fn apply<'v>(object: &Value<'v>, patch: &Value<'v>) -> Result<Value<'v>, String> {
    let operations = patch.as_list().ok_or("the expression must give a list of JSONPatch")?;
    let mut document = Document { root: object.clone(), copied: 0 };
    for operation in operations {
        let (name, path) = (operation.get("op").text(), operation.get("path").text());
        match document.perform(name, path, operation) {
            Ok(true) => {}
            Ok(false) => return Ok(object.clone()),
            Err(why) => return Err(format!("{} operation does not apply at {}: {why}", quote(name), quote(path))),
        }
    }
    Ok(document.root)
}

/// Changes `object` in place, and after an error leaves it half changed. `add` makes the parents that are missing,
/// `remove` passes over what is not there, and a `test` that fails is an error.
pub fn apply_leniently<'v>(object: &mut Value<'v>, operations: &[Value<'v>]) -> Result<(), &'static str> {
    let mut document = Document { root: std::mem::take(object), copied: 0 };
    let outcome = operations.iter().try_for_each(|operation| {
        let (name, path) = (operation.get("op").text(), operation.get("path").text());
        match name {
            "add" => document.make_parents(&parse(path)?),
            "remove" => return parse(path).map(|path| drop(document.take(&path))),
            _ => {}
        }
        if document.perform(name, path, operation)? { Ok(()) } else { Err("a test operation failed") }
    });
    *object = document.root;
    outcome
}

struct Document<'v> {
    root: Value<'v>,
    copied: usize,
}

type Attempt<T = ()> = Result<T, &'static str>;

impl<'v> Document<'v> {
    /// False for a `test` that fails.
    fn perform(&mut self, name: &str, path: &str, operation: &Value<'v>) -> Attempt<bool> {
        let path = parse(path)?;
        let value = operation.get("value");
        let from = || parse(operation.get("from").text());
        match name {
            "add" => self.put(&path, value.clone(), true)?,
            "replace" => self.put(&path, value.clone(), false)?,
            "remove" => {
                self.take(&path)?;
            }
            "move" => {
                let moved = self.take(&from()?)?;
                self.put(&path, moved, true)?;
            }
            "copy" => {
                let copy = self.get(&from()?)?.clone();
                self.copied += copy.to_string().len();
                if self.copied > MAX_COPIED {
                    return Err("the patch copies more than 3 MiB");
                }
                self.put(&path, copy, true)?;
            }
            "test" => return Ok(self.get(&path)? == value),
            _ => return Err("op must be add, remove, replace, move, copy or test"),
        }
        Ok(true)
    }

    /// A parent is a list if the step after it is a position.
    fn make_parents(&mut self, path: &[String]) {
        let mut value = &mut self.root;
        for steps in path.windows(2).take(MAX_DEPTH) {
            let is_list = steps[1] == "-" || steps[1].parse::<isize>().is_ok();
            let empty = || if is_list { Value::List(Vec::new()) } else { Value::empty_map() };
            let next = match value {
                Value::List(items) => {
                    if steps[0].parse() == Ok(items.len()) || (steps[0] == "-1" && items.is_empty()) {
                        items.push(empty());
                    }
                    index(&steps[0], items.len()).ok().map(|at| &mut items[at])
                }
                _ => value.or_insert(steps[0].clone(), empty),
            };
            let Some(next) = next else { return };
            value = next;
        }
    }

    fn find(&mut self, path: &[String]) -> Attempt<&mut Value<'v>> {
        path.iter().try_fold(&mut self.root, |value, step| match value {
            Value::List(items) => index(step, items.len()).map(|at| &mut items[at]),
            _ => value.get_mut(step).ok_or(MISSING),
        })
    }

    fn get(&mut self, path: &[String]) -> Attempt<&Value<'v>> {
        let Some((last, parents)) = path.split_last() else { return Ok(&self.root) };
        match self.find(parents)? {
            Value::List(items) => index(last, items.len()).map(|at| &items[at]),
            Value::Map(members) => Ok(members.get(last).unwrap_or(&NULL)),
            _ => Err(MISSING),
        }
    }

    fn take(&mut self, path: &[String]) -> Attempt<Value<'v>> {
        let (last, parents) = path.split_last().ok_or("the whole object cannot be removed")?;
        match self.find(parents)? {
            Value::List(items) => index(last, items.len()).map(|at| items.remove(at)),
            parent => parent.remove(last).ok_or("there is no such key; test for it with has()"),
        }
    }

    /// In a list, the value goes before the item at `path` if `inserted`, and otherwise replaces it.
    fn put(&mut self, path: &[String], value: Value<'v>, inserted: bool) -> Attempt {
        if path.len() + depth(&value) > MAX_DEPTH {
            return Err("the object would be nested too deeply");
        }
        let Some((last, parents)) = path.split_last() else {
            if value.as_map().is_none() {
                return Err("the value must be an object");
            }
            self.root = value;
            return Ok(());
        };
        match self.find(parents)? {
            Value::List(items) if inserted && last == "-" => items.push(value),
            Value::List(items) if inserted => items.insert(index(last, items.len() + 1)?, value),
            Value::List(items) => {
                let at = index(last, items.len())?;
                items[at] = value;
            }
            Value::Map(members) => {
                members.insert(last.clone().into(), value);
            }
            _ => return Err(MISSING),
        }
        Ok(())
    }
}

fn parse(pointer: &str) -> Attempt<Vec<String>> {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        return Err("a path must start with /");
    }
    Ok(pointer_steps(pointer).collect())
}

/// The position that `step` names, which must be below `places`. A negative one counts from the end.
fn index(step: &str, places: usize) -> Attempt<usize> {
    let number: isize = step.parse().map_err(|_| "a list is indexed by a number, or by - to append")?;
    let position = usize::try_from(number).ok().or(places.checked_add_signed(number));
    position.filter(|position| *position < places).ok_or("the index is outside the list")
}

fn depth(value: &Value<'_>) -> usize {
    let children = value.items().iter().chain(value.entries().map(|(_, member)| member));
    children.map(depth).max().map_or(0, |deepest| deepest + 1)
}

#[cfg(test)]
mod tests {
    use porteiro_input::testing::yaml;

    use super::*;

    #[test]
    fn each_operation_applies_or_says_why_not() {
        let object = yaml("{a: {b: 1}, l: [1, 2]}");
        for (operations, expected) in [
            ("{op: add, path: /a/c~1d~0, value: 2}", Ok("{a: {b: 1, c/d~: 2}, l: [1, 2]}")),
            ("{op: add, path: /l/-, value: 3}, {op: add, path: /l/0, value: 0}", Ok("{a: {b: 1}, l: [0, 1, 2, 3]}")),
            (
                "{op: replace, path: /l/-1, value: 5}, {op: replace, path: /c, value: 6}",
                Ok("{a: {b: 1}, l: [1, 5], c: 6}"),
            ),
            ("{op: remove, path: /l/0}, {op: remove, path: /a}", Ok("{l: [2]}")),
            ("{op: move, from: /a/b, path: /b}, {op: copy, from: /b, path: /l/1}", Ok("{a: {}, b: 1, l: [1, 1, 2]}")),
            ("{op: test, path: /a/b, value: 1}, {op: remove, path: /l}", Ok("{a: {b: 1}}")),
            ("{op: remove, path: /l}, {op: test, path: /a/c, value: 1}", Ok("{a: {b: 1}, l: [1, 2]}")),
            ("{op: add, path: /c/d, value: 1}", Err("missing path")),
            ("{op: add, path: /l/3, value: 1}", Err("outside the list")),
            ("{op: remove, path: /c}", Err("no such key")),
            ("{op: add, path: a, value: 1}", Err("start with /")),
            ("{op: merge, path: /a}", Err("op must be")),
            (&"{op: copy, from: /l, path: /l/0}, ".repeat(30), Err("3 MiB")),
            (&"{op: copy, from: /a, path: /a/b}, ".repeat(300), Err("too deeply")),
        ] {
            match (apply(&object, &yaml(&format!("[{operations}]"))), expected) {
                (Ok(patched), Ok(expected)) => assert_eq!(patched, yaml(expected), "{operations}"),
                (Err(error), Err(part)) => assert!(error.contains(part), "{operations}: {error}"),
                (outcome, _) => panic!("{operations}: {outcome:?}"),
            }
        }
    }
}
