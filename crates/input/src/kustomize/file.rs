//! One kustomization file, and what its keys refer to.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::value::{FieldPath, Value};

use crate::trace::{Edit, FileName, Patch, SourceDocument};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
pub const RESOURCE_LISTS: [&str; 2] = ["resources", "bases"];
/// In the order in which they apply.
pub const PATCH_LISTS: [&str; 3] = ["patchesStrategicMerge", "patches", "patchesJson6902"];
pub const GENERATOR_LISTS: [&str; 2] = ["configMapGenerator", "secretGenerator"];
pub const PLUGIN_LISTS: [&str; 3] = ["generators", "transformers", "validators"];

pub fn is_kustomization(file: &Path) -> bool {
    FILE_NAMES.iter().any(|name| file.ends_with(name))
}

/// The kustomization file of `folder`.
pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

/// Whether an item that could be a file's name is a YAML text instead.
pub fn is_inline(item: &str) -> bool {
    item.contains('\n') || item.contains(": ") || item.starts_with('{')
}

/// Every path in it is canonical, and exists.
pub struct Kustomization {
    pub folder: PathBuf,
    pub document: Arc<SourceDocument>,
    /// Files and folders.
    pub resources: Vec<PathBuf>,
    pub components: Vec<PathBuf>,
    pub patches: Vec<PathBuf>,
    /// Files and folders that configure generators and transformers.
    pub plugins: Vec<PathBuf>,
    /// Files that are only read as data, such as the content of a generated ConfigMap.
    pub data: Vec<PathBuf>,
}

impl Kustomization {
    /// `None` if `folder` has none. One that is empty or broken refers to nothing.
    pub fn read(folder: &Path) -> Option<Kustomization> {
        let file = unnamed(file_in(folder)?);
        let document = SourceDocument::read(&file).ok().and_then(|documents| documents.into_iter().next());
        let document = document.or_else(|| SourceDocument::all(&file, "{}").ok()?.pop())?;
        let value = document.value();
        let generators = GENERATOR_LISTS.iter().flat_map(|list| value.get(list).items());
        let contents = generators.flat_map(|generator| generator.get("files").items());
        let content_names = contents.map(|entry| entry.text().split_once('=').map_or(entry.text(), |(_, name)| name));
        Some(Kustomization {
            folder: folder.to_owned(),
            resources: listed(folder, value, &RESOURCE_LISTS),
            components: listed(folder, value, &["components"]),
            patches: listed(folder, value, &PATCH_LISTS),
            plugins: listed(folder, value, &PLUGIN_LISTS),
            data: content_names.filter_map(|name| existing(folder, name)).collect(),
            document,
        })
    }

    pub fn value(&self) -> &Value<'static> {
        self.document.value()
    }

    pub fn is_component(&self) -> bool {
        self.value().get("kind").text() == "Component"
    }

    /// The files and folders that it names.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.resources, &self.components, &self.patches, &self.plugins, &self.data].into_iter().flatten()
    }

    /// Whether its text has this word, if only in a comment.
    pub(super) fn mentions(&self, name: &str) -> bool {
        let text = self.document.file().read().unwrap_or_default();
        text.split_whitespace().any(|word| word.trim_start_matches("./") == name)
    }

    /// Its patches, replacements and settings.
    pub(super) fn edits(&self) -> Vec<Edit> {
        let mut edits = vec![Edit::Settings(self.document.clone(), FieldPath::default())];
        for entry in PATCH_LISTS.iter().flat_map(|list| self.value().get(list).items()) {
            let target = entry.get("target");
            if let Some(text) = entry.as_str().filter(|item| is_inline(item)).or(entry.get("patch").as_str()) {
                edits.push(Edit::Patch(Patch::inline(FileName::default().start(), text, target)));
            } else if let Some(file) = named_by(&self.folder, entry) {
                edits.push(Edit::Patch(Patch::in_file(unnamed(file), target)));
            }
        }
        for entry in self.value().get("replacements").items() {
            let documents = named_by(&self.folder, entry).and_then(|file| SourceDocument::read(&unnamed(file)).ok());
            let written = documents.iter().flatten().map(|document| document.value()).chain([entry]);
            let replacements = written.flat_map(|value| value.as_list().unwrap_or(std::slice::from_ref(value)));
            edits.extend(replacements.cloned().map(Edit::Replacement));
        }
        edits
    }
}

/// A file whose name no report shows.
fn unnamed(path: PathBuf) -> FileName {
    FileName { shown: String::new(), path }
}

fn listed(folder: &Path, kustomization: &Value<'_>, lists: &[&str]) -> Vec<PathBuf> {
    lists.iter().flat_map(|list| kustomization.get(list).items()).filter_map(|entry| named_by(folder, entry)).collect()
}

fn named_by(folder: &Path, entry: &Value<'_>) -> Option<PathBuf> {
    existing(folder, entry.as_str().or(entry.get("path").as_str())?)
}

fn existing(folder: &Path, name: &str) -> Option<PathBuf> {
    fs::canonicalize(folder.join(name)).ok()
}
