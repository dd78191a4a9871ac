//! The ways in which a kustomization changes objects, and where in its text each change is written.

use std::sync::{Arc, OnceLock};

use porteiro_core::TypeName;
use porteiro_core::syntax::{names, pattern};
use porteiro_core::value::{FieldPath, Segment, Value};

use super::lookup::{self, Hit};
use super::{FileName, Place, SourceDocument};

/// The object that an edit may apply to.
#[derive(Clone, Copy)]
pub struct Subject<'s> {
    pub object: &'s Value<'s>,
    /// As its own file has it, before any prefix or suffix was added to its name.
    pub original: &'s Value<'s>,
}

pub enum Edit {
    Patch(Patch),
    /// Settings such as `namespace`, `images` and `labels`, in the object at this path of a document.
    Settings(Arc<SourceDocument>, FieldPath),
    /// An entry of `replacements`.
    Replacement(Value<'static>),
}

/// A strategic merge patch or a JSON patch. Its text is read only once there is a finding to trace.
pub struct Patch {
    text: PatchText,
    target: Value<'static>,
    documents: OnceLock<Vec<Arc<SourceDocument>>>,
}

enum PatchText {
    File(FileName),
    Inline(Place, String),
}

impl Patch {
    pub fn in_file(file: FileName, target: &Value<'_>) -> Patch {
        Patch { text: PatchText::File(file), target: target.to_static(), documents: OnceLock::new() }
    }

    /// `host` is the key or item whose value is `text`.
    pub fn inline(host: Place, text: &str, target: &Value<'_>) -> Patch {
        Patch { text: PatchText::Inline(host, text.to_owned()), target: target.to_static(), documents: OnceLock::new() }
    }

    fn hits(&self, subject: Subject<'_>, path: &FieldPath) -> Vec<Hit<'_>> {
        if !self.target.is_null() && !selects(&self.target, subject) {
            return Vec::new();
        }
        let documents = self.documents.get_or_init(|| match &self.text {
            // The build reports a patch that cannot be read.
            PatchText::File(file) => SourceDocument::read(file).unwrap_or_default(),
            PatchText::Inline(host, text) => SourceDocument::inline(host, text),
        });
        let mut hits = Vec::new();
        for document in documents {
            let patch = document.value();
            if let Some(operations) = patch.as_list() {
                hits.extend(
                    (0..operations.len()).filter_map(|at| lookup::in_json_patch(document, at, subject.object, path)),
                );
            } else if (!self.target.is_null() || is_patch_of(patch, subject)) && !identifies_the_object(path) {
                hits.push(lookup::in_merge_patch(document, subject.object, path));
            }
        }
        hits
    }
}

impl Edit {
    pub(super) fn hits(&self, subject: Subject<'_>, path: &FieldPath) -> Vec<Hit<'_>> {
        match self {
            Edit::Patch(patch) => patch.hits(subject, path),
            Edit::Settings(document, base) => {
                let setting = setting_behind(base.select(document.value()), subject.object, path);
                let hit = setting.map(|setting| {
                    let written_at = base.join(&setting);
                    Hit {
                        document,
                        found: Some(written_at.select(document.value())),
                        path: written_at,
                        depth: path.0.len(),
                    }
                });
                hit.into_iter().collect()
            }
            Edit::Replacement(_) => Vec::new(),
        }
    }

    /// A replacement selects list items in a syntax of its own, so only the names of the fields are compared.
    pub(super) fn may_replace(&self, subject: Subject<'_>, path: &FieldPath) -> bool {
        let Edit::Replacement(replacement) = self else { return false };
        let is_on_the_way = |field_path: &Value<'_>| {
            !path.is_empty() && path.0.iter().filter_map(Segment::name).all(|name| field_path.text().contains(name))
        };
        let mut targets = replacement.get("targets").items().iter();
        targets.any(|target| {
            selects(target.get("select"), subject) && target.get("fieldPaths").items().iter().any(is_on_the_way)
        })
    }
}

/// In a merge patch these say which object is meant. They change nothing.
fn identifies_the_object(path: &FieldPath) -> bool {
    let names: Vec<_> = path.0.iter().filter_map(Segment::name).collect();
    matches!(names[..], ["apiVersion" | "kind"] | ["metadata", "name" | "namespace"])
}

fn name_of<'v>(object: &'v Value<'_>) -> &'v str {
    object.at(&["metadata", "name"]).text()
}

/// For a patch with no `target`. It may use the name that the object had in any overlay on the way.
fn is_patch_of(patch: &Value<'_>, Subject { object, original }: Subject<'_>) -> bool {
    let name = name_of(patch);
    let is_name_on_the_way = name.contains(name_of(original)) && name_of(object).contains(name);
    patch.get("kind") == object.get("kind")
        && (name == name_of(original) || name == name_of(object) || is_name_on_the_way)
}

/// The group, kind and name are regular expressions. The version and the namespace are taken to match.
fn selects(selector: &Value<'_>, Subject { object, original }: Subject<'_>) -> bool {
    let matches = |key: &str, text: &str| match selector.get(key).text() {
        "" => true,
        wanted if wanted.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => wanted == text,
        wanted => pattern::compile(&format!("^(?:{wanted})$")).is_ok_and(|wanted| wanted.is_match(text)),
    };
    let has_metadata = |key: &str, map: &str| {
        [object, original].iter().any(|object| may_select(selector.get(key).text(), object.at(&["metadata", map])))
    };
    matches("kind", object.get("kind").text())
        && matches("group", TypeName::of(object).group)
        && has_metadata("labelSelector", "labels")
        && has_metadata("annotationSelector", "annotations")
        && (matches("name", name_of(object)) || matches("name", name_of(original)))
}

/// For a selector as kubectl's `-l` takes it. One with `in` or `notin` is taken to match.
fn may_select(selector: &str, labels: &Value<'_>) -> bool {
    let label = |key: &str| labels.get(key.trim()).as_str();
    let holds = |term: &str| match (term.split_once("!="), term.split_once('='), term.strip_prefix('!')) {
        (Some((key, value)), ..) => label(key) != Some(value.trim()),
        (_, Some((key, value)), _) => label(key) == Some(value.trim_start_matches('=').trim()),
        (.., Some(key)) => label(key).is_none(),
        _ => term.is_empty() || label(term).is_some(),
    };
    selector.contains('(') || selector.split(',').map(str::trim).all(holds)
}

/// The path, within `settings`, of the one that gave the field at `path` its value.
fn setting_behind(settings: &Value<'_>, object: &Value<'_>, path: &FieldPath) -> Option<FieldPath> {
    let value = path.select(object);
    let holds_value = |setting: &FieldPath| !value.is_null() && setting.select(settings) == value;
    let entries =
        |list: &'static str| (0..settings.get(list).items().len()).map(move |at| FieldPath::of(&[list]).index(at));
    let names: Vec<_> = path.0.iter().filter_map(Segment::name).collect();
    match names[..] {
        ["metadata", "namespace"] => {
            ["namespace", "targetNamespace"].map(|key| FieldPath::of(&[key])).into_iter().find(holds_value)
        }
        ["metadata", "name"] => {
            let spoils_names = |key: &&str| {
                let affix = settings.get(key).text();
                !affix.is_empty() && names::dns_label(&format!("a{affix}a")).is_err()
            };
            ["namePrefix", "nameSuffix"].into_iter().find(spoils_names).map(|key| FieldPath::of(&[key]))
        }
        ["spec", "replicas"] => entries("replicas").map(|entry| entry.field("count")).find(holds_value),
        [.., "image"] => entries("images").find(|entry| sets_image(entry.select(settings), value.text())),
        [.., "labels" | "matchLabels" | "selector", key] => {
            let maps = entries("labels").map(|entry| entry.field("pairs")).chain([FieldPath::of(&["commonLabels"])]);
            maps.map(|labels| labels.field(key)).find(holds_value)
        }
        [.., "annotations", key] => Some(FieldPath::of(&["commonAnnotations", key])).filter(holds_value),
        _ => None,
    }
}

fn sets_image(entry: &Value<'_>, image: &str) -> bool {
    let name = entry.get("newName").as_str().unwrap_or(entry.get("name").text());
    let is_tag_or_digest = |rest: &str| rest.is_empty() || rest.starts_with([':', '@']);
    !name.is_empty() && image.strip_prefix(name).is_some_and(is_tag_or_digest)
}
