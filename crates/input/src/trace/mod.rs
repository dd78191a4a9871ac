//! From a field of a rendered object back to the line that a person edits.
//!
//! Kustomize tells only which file an object came from, and Helm only which template. So the line is found by
//! comparing: the field is looked up in the object's own document and in each patch that may have applied to it.

mod document;
mod edit;
mod lookup;
mod template;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use porteiro_core::secrets;
use porteiro_core::value::{FieldPath, Segment, Value};

pub use self::document::SourceDocument;
pub use self::edit::{Edit, Patch, Subject};
use self::lookup::Hit;
pub use self::template::Template;
use crate::{Excerpt, Position, ReadError, Source};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileName {
    /// As a report shows it.
    pub shown: String,
    /// Canonical. Empty if it is not a file.
    pub path: PathBuf,
}

impl FileName {
    pub fn of(source: &Source) -> FileName {
        FileName { shown: source.name.clone(), path: source.real_path.clone() }
    }

    pub fn read(&self) -> Result<String, ReadError> {
        // A pipe might never end.
        if !self.path.is_file() {
            return Err(ReadError::new(&self.shown, "cannot be read: it is not a file"));
        }
        Source::named(&self.path).read().map_err(|error| ReadError { file: self.shown.clone(), ..error })
    }

    pub fn start(&self) -> Place {
        Place { file: self.clone(), at: Position::START }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: FileName,
    pub at: Position,
}

impl Place {
    pub fn error(&self, message: String) -> ReadError {
        ReadError { file: self.file.shown.clone(), at: Some(self.at), message }
    }
}

/// What a rendered object was made from.
#[derive(Clone)]
pub enum Origin {
    Document(Arc<SourceDocument>),
    Template(Arc<Template>),
    /// Something with no text for the object's fields: a generator, or a release of a chart from a registry.
    Declaration(Place),
}

/// A change that one kustomization makes.
pub struct Layer {
    /// The resources that it can reach, numbered in the order in which the build gathers them.
    pub scope: Range<usize>,
    pub edit: Edit,
}

/// How one rendered object came about.
#[derive(Clone)]
pub struct Trail {
    pub origin: Origin,
    /// The numbers of its file among the build's resources. A base can be gathered more than once.
    pub resource_numbers: Vec<usize>,
    /// All of the build's, in the order in which they apply.
    pub layers: Arc<[Layer]>,
}

pub struct Traced {
    pub place: Place,
    pub excerpt: Option<Excerpt>,
}

impl Trail {
    /// For an object that nothing has changed.
    pub fn of(origin: Origin) -> Trail {
        Trail { origin, resource_numbers: Vec::new(), layers: Arc::new([]) }
    }

    /// The file in which the object is defined.
    pub fn file(&self) -> &FileName {
        match &self.origin {
            Origin::Document(document) => document.file(),
            Origin::Template(template) => &template.file,
            Origin::Declaration(place) => &place.file,
        }
    }

    /// Where the object itself is defined.
    pub fn start(&self, object: &Value<'_>) -> Place {
        match &self.origin {
            Origin::Document(document) => document.place(&FieldPath::default()),
            Origin::Template(template) => template.place(object, &FieldPath::default()),
            Origin::Declaration(place) => place.clone(),
        }
    }

    /// The line that set the field at `path` of `object`, or else the nearest that leads to it. If a later patch set
    /// one of the `related` fields, that is the line: it is the change that made the two disagree.
    pub fn trace(&self, object: &Value<'_>, path: &FieldPath, related: &[FieldPath]) -> Traced {
        let own = self.deciding_hit(object, path);
        let of_related = related.iter().filter_map(|path| self.deciding_hit(object, path));
        let later = of_related.filter(|(_, hit)| hit.is_scalar()).max_by_key(|(order, _)| *order);
        let own_order = own.as_ref().map_or(0, |(order, _)| *order);
        let Some((_, hit)) = later.filter(|(order, _)| *order > own_order).or(own) else {
            return self.in_origin(object, path);
        };
        // What is secret in a JSON patch, or in a patch that names another kind, cannot be told from its own text.
        let is_safe_to_show = hit.document.value().get("kind") == object.get("kind") || !secrets::holds_any(object);
        let excerpt = hit.document.excerpt(&hit.path).filter(|_| is_safe_to_show);
        Traced { place: hit.document.place(&hit.path), excerpt }
    }

    fn in_origin(&self, object: &Value<'_>, path: &FieldPath) -> Traced {
        let Origin::Template(template) = &self.origin else {
            return Traced { place: self.start(object), excerpt: None };
        };
        let place = template.place(object, path);
        Traced { excerpt: template.excerpt(place.at), place }
    }

    /// With its order: 0 for the origin, and more for each later layer.
    fn deciding_hit(&self, object: &Value<'_>, path: &FieldPath) -> Option<(usize, Hit<'_>)> {
        let original = match &self.origin {
            Origin::Document(document) => Some(&**document),
            _ => None,
        };
        let subject = Subject { object, original: original.map_or(object, |document| document.value()) };
        let mut hits: Vec<(usize, Hit<'_>)> = Vec::new();
        hits.extend(original.map(|document| (0, lookup::in_resource(document, object, path))));
        for (at, layer) in self.layers.iter().enumerate() {
            if self.resource_numbers.iter().any(|number| layer.scope.contains(number)) {
                hits.extend(layer.edit.hits(subject, path).into_iter().map(|hit| (at + 1, hit)));
            }
        }
        // With no document to compare with, a patch that only leads towards the field says nothing.
        hits.retain(|(_, hit)| original.is_some() || hit.found.is_some());
        let chosen = choose(&hits, path, path.select(object))?;
        Some(hits.swap_remove(chosen))
    }
}

/// The index of the hit to blame. `hits` are in the order in which they apply.
fn choose(hits: &[(usize, Hit<'_>)], path: &FieldPath, rendered: &Value<'_>) -> Option<usize> {
    let with_value: Vec<(usize, &Value<'_>)> =
        hits.iter().enumerate().filter_map(|(index, (_, hit))| Some((index, hit.found?))).collect();
    let ends_in_field = path.0.last().and_then(Segment::name).is_some();
    let last_to_change_it = with_value.last().filter(|_| ends_in_field).map(|(index, _)| *index);
    let first_of_the_deepest = || (0..hits.len()).min_by_key(|index| Reverse(hits[*index].1.depth));
    first_to_set(&with_value, rendered).or(last_to_change_it).or_else(first_of_the_deepest)
}

/// The start of the last run of hits that have the `rendered` value. A patch that only repeats a value, as it must
/// repeat a container's name, did not cause it.
fn first_to_set(with_value: &[(usize, &Value<'_>)], rendered: &Value<'_>) -> Option<usize> {
    let mut runs = with_value.chunk_by(|(_, one), (_, next)| one == next);
    runs.rfind(|run| run[0].1 == rendered).map(|run| run[0].0)
}

/// Whether one of `edits` sets or fills in the field at `path` of `object`, which is as its file has it.
pub fn may_change<'e>(edits: impl IntoIterator<Item = &'e Edit>, object: &Value<'_>, path: &FieldPath) -> bool {
    let subject = Subject { object, original: object };
    let values = path.0.iter().scan(object, |value, segment| {
        *value = segment.select(value);
        Some(*value)
    });
    let written_depth = values.take_while(|value| !value.is_null()).count();
    // Every patch leads through the object and its containers, so that is no sign of a change.
    let is_one_field = path.0.last().and_then(Segment::name).is_some() || lookup::is_scalar(path.select(object));
    let changes = |hit: &Hit<'_>| {
        hit.depth > written_depth || hit.found.is_some_and(|found| is_one_field && found != path.select(object))
    };
    edits.into_iter().any(|edit| edit.may_replace(subject, path) || edit.hits(subject, path).iter().any(changes))
}
