//! Looks a field of a rendered object up in a document that went into it. Lists may be in another order there.

use porteiro_core::value::{FieldPath, Segment, Value, pointer_steps};

use super::SourceDocument;

/// The fields by which Kubernetes' strategic merge tells the items of a list apart.
const MERGE_KEYS: [&str; 8] = ["name", "mountPath", "devicePath", "containerPort", "port", "ip", "topologyKey", "type"];

/// How far a document goes towards a field.
pub struct Hit<'d> {
    pub document: &'d SourceDocument,
    /// In the document.
    pub path: FieldPath,
    /// How many segments of the field's path the document has.
    pub depth: usize,
    /// What the document says, if it has the field itself.
    pub found: Option<&'d Value<'static>>,
}

impl Hit<'_> {
    pub fn is_scalar(&self) -> bool {
        self.found.is_some_and(is_scalar)
    }
}

pub fn is_scalar(value: &Value<'_>) -> bool {
    !matches!(value, Value::Null | Value::List(_) | Value::Map(_))
}

#[derive(Clone, Copy, PartialEq)]
enum Lists {
    /// Each item is written, so one that has been changed beyond recognition is still at its position.
    Whole,
    /// Only the items to change are written.
    Partial,
}

pub fn in_resource<'d>(document: &'d SourceDocument, object: &Value<'_>, path: &FieldPath) -> Hit<'d> {
    descend(document, FieldPath::default(), object, path, 0, Lists::Whole)
}

pub fn in_merge_patch<'d>(document: &'d SourceDocument, object: &Value<'_>, path: &FieldPath) -> Hit<'d> {
    descend(document, FieldPath::default(), object, path, 0, Lists::Partial)
}

/// For the operation at position `at` of a JSON patch. `None` if it is about another part of the object.
pub fn in_json_patch<'d>(
    document: &'d SourceDocument,
    at: usize,
    object: &Value<'_>,
    path: &FieldPath,
) -> Option<Hit<'d>> {
    let start = FieldPath::default().index(at);
    let operation = start.select(document.value());
    let steps: Vec<String> = pointer_steps(operation.get("path").text()).collect();
    let is_same = |(step, segment): (&String, &Segment)| match segment {
        Segment::Index(index) => step == "-" || step.parse() == Ok(*index),
        _ => segment.name() == Some(step),
    };
    if steps.len() > path.0.len() || !steps.iter().zip(&path.0).all(is_same) || operation.get("op").text() == "test" {
        return None;
    }
    let (value, rendered) = (operation.get("value"), FieldPath(path.0[..steps.len()].to_vec()).select(object));
    if value.is_null() {
        // A removal, a move or a copy.
        let found = (steps.len() == path.0.len()).then_some(value);
        return Some(Hit { document, path: start, depth: steps.len(), found });
    }
    let appends_another_item = steps.last().is_some_and(|step| step == "-") && likeness(value, rendered) == 0;
    (!appends_another_item).then(|| descend(document, start.field("value"), object, path, steps.len(), Lists::Whole))
}

/// What is at `start` in the document stands for the first `depth` segments of `path`.
fn descend<'d>(
    document: &'d SourceDocument,
    start: FieldPath,
    object: &Value<'_>,
    path: &FieldPath,
    depth: usize,
    lists: Lists,
) -> Hit<'d> {
    let mut written = start.select(document.value());
    let mut rendered = FieldPath(path.0[..depth].to_vec()).select(object);
    let mut hit = Hit { document, path: start, depth, found: None };
    for segment in &path.0[depth..] {
        let step = match segment {
            Segment::Index(at) => same_item(written.items(), rendered.items(), *at, lists).map(Segment::Index),
            Segment::Field(name) | Segment::Key(name) => {
                written.as_map().and_then(|members| members.get(name)).map(|_| segment.clone())
            }
        };
        let Some(step) = step else { return hit };
        (written, rendered) = (step.select(written), segment.select(rendered));
        hit.path.0.push(step);
        hit.depth += 1;
    }
    Hit { found: Some(written), ..hit }
}

/// The position among `written` of the item that became `rendered[at]`.
fn same_item(written: &[Value<'_>], rendered: &[Value<'_>], at: usize, lists: Lists) -> Option<usize> {
    let item = rendered.get(at)?;
    let ranked =
        written.iter().enumerate().map(|(position, candidate)| (likeness(candidate, item), position == at, position));
    let has_key = MERGE_KEYS.iter().any(|key| !item.get(key).is_null());
    // A patch replaces a list that has no merge key whole.
    let is_whole = written.len() == rendered.len() && (lists == Lists::Whole || !has_key);
    match ranked.max()? {
        (0, ..) => is_whole.then_some(at),
        (.., position) => Some(position),
    }
}

/// 0 if nothing suggests that the two are the same item.
fn likeness(written: &Value<'_>, rendered: &Value<'_>) -> usize {
    if written == rendered {
        return usize::MAX;
    }
    MERGE_KEYS.iter().filter(|key| !written.get(key).is_null() && written.get(key) == rendered.get(key)).count()
}
