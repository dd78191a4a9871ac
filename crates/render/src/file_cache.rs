//! The user's files: what a report calls them, and their documents, which many builds share.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_input::trace::{FileName, SourceDocument, Template};
use porteiro_input::{ReadError, relative_path};

use crate::Inputs;
use crate::memo::Memo;

pub type Documents = Arc<[Arc<SourceDocument>]>;

pub struct FileCache {
    /// The paths that the user named, as (canonical, as given).
    named: Vec<(PathBuf, PathBuf)>,
    working_folder: PathBuf,
    documents: Memo<PathBuf, Result<Documents, ReadError>>,
    templates: Memo<PathBuf, Option<Arc<Template>>>,
}

impl FileCache {
    pub fn new(inputs: Inputs<'_>) -> FileCache {
        let named = inputs.named.iter().filter_map(|path| Some((path.canonicalize().ok()?, path.clone())));
        FileCache {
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
        self.documents.get(file.path.clone(), || SourceDocument::read(file).map(Documents::from))
    }

    pub fn template(&self, file: &FileName) -> Option<Arc<Template>> {
        self.templates.get(file.path.clone(), || Some(Arc::new(Template::new(file.clone(), file.read().ok()?))))
    }
}
