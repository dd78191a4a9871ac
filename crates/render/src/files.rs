//! The user's files: what a report calls them, and their documents, which many builds share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use porteiro_input::trace::{FileName, Template, Written};
use porteiro_input::{ReadError, relative_path};

use crate::Inputs;

pub type Documents = Arc<[Arc<Written>]>;

pub struct Files {
    /// Each path that the user named, after its canonical form.
    named: Vec<(PathBuf, PathBuf)>,
    working_folder: PathBuf,
    documents: Memo<PathBuf, Result<Documents, ReadError>>,
    templates: Memo<PathBuf, Option<Arc<Template>>>,
}

impl Files {
    pub fn new(inputs: Inputs<'_>) -> Files {
        let named = inputs.named.iter().filter_map(|path| Some((path.canonicalize().ok()?, path.clone())));
        Files {
            named: named.collect(),
            working_folder: Path::new(".").canonicalize().unwrap_or_default(),
            documents: Memo::default(),
            templates: Memo::default(),
        }
    }

    /// As it is reached from an argument, or else from the working folder. `path` is canonical.
    pub fn name(&self, path: &Path) -> FileName {
        let from_argument = |(real, named): &(PathBuf, PathBuf)| {
            let inside = path.strip_prefix(real).ok()?;
            Some(if inside.as_os_str().is_empty() { named.clone() } else { named.join(inside) })
        };
        let shown =
            self.named.iter().find_map(from_argument).unwrap_or_else(|| relative_path(&self.working_folder, path));
        FileName { shown: shown.to_string_lossy().into_owned(), path: path.to_owned() }
    }

    pub fn documents(&self, file: &FileName) -> Result<Documents, ReadError> {
        self.documents.get(file.path.clone(), || Written::read(file).map(Documents::from))
    }

    pub fn template(&self, file: &FileName) -> Option<Arc<Template>> {
        self.templates.get(file.path.clone(), || Some(Arc::new(Template::new(file.clone(), file.read().ok()?))))
    }
}

/// Results that threads share. Each is worked out once, while those who want another one go on.
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<K: Eq + std::hash::Hash, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let slot = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(make).clone()
    }
}
