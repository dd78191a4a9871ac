//! The files that a build may read: a repository, or an artifact that Flux assembles from parts of it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use porteiro_core::syntax::text::quote;
use porteiro_input::trace::Place;
use porteiro_input::{Discovery, FilePatterns, Input, ReadError, git, is_tool_folder, normalize};
use tempfile::TempDir;

pub const OUTSIDE: &str = "is outside the repository, so it is not read; move it inside or, if there is no Git \
                           repository, check a folder that holds both";

/// The most files below a chart's folder, or in one copy of an artifact.
const MAX_FILES: usize = 50_000;

pub struct Tree {
    /// Canonical.
    pub root: PathBuf,
    /// For an artifact, the path in the repository from which each of its files and folders was copied.
    originals: HashMap<PathBuf, PathBuf>,
    artifact: Option<TempDir>,
}

impl Tree {
    pub fn of_repository(root: &Path) -> Tree {
        Tree { root: root.to_owned(), originals: HashMap::new(), artifact: None }
    }

    /// `root` is the canonical path of `folder`.
    pub fn of_artifact(folder: TempDir, root: PathBuf, originals: HashMap<PathBuf, PathBuf>) -> Tree {
        Tree { root, originals, artifact: Some(folder) }
    }

    pub fn is_artifact(&self) -> bool {
        self.artifact.is_some()
    }

    /// The canonical path of what `reference` names from `folder`, whether or not it exists. One that leaves the tree
    /// is refused at `place`.
    pub fn resolve(&self, folder: &Path, reference: impl AsRef<Path>, place: &Place) -> Result<PathBuf, ReadError> {
        let written = normalize(&folder.join(&reference));
        let name = || quote(&reference.as_ref().to_string_lossy());
        let path = match written.canonicalize() {
            Ok(path) => path,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => written,
            // A chain of links can be too long to resolve, and still open.
            Err(error) => {
                return Err(place.error(format!("{} cannot be read: {}; check its links", name(), error.kind())));
            }
        };
        if !git::is_in_work_tree(&self.root, &path) {
            return Err(place.error(format!("{} {OUTSIDE}", name())));
        }
        Ok(path)
    }

    /// As [`Tree::resolve`], but a leading slash means the root, as it does to Flux and Argo CD.
    pub fn resolve_rooted(&self, folder: &Path, reference: &str, place: &Place) -> Result<PathBuf, ReadError> {
        let start = if reference.starts_with('/') { &self.root } else { folder };
        self.resolve(start, reference.trim_start_matches('/'), place)
    }

    /// `path` is one that [`Tree::resolve`] gave.
    pub fn relative<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// The file or folder that a person edits.
    pub fn original<'t>(&'t self, path: &'t Path) -> &'t Path {
        self.originals.get(path).map_or(path, PathBuf::as_path)
    }

    /// The YAML and JSON files at any depth below `folder` that Git does not ignore, in the order of their paths.
    pub fn manifests_below(&self, folder: &Path) -> Vec<PathBuf> {
        let (sources, _unreadable) = Discovery::excluding(&[]).unwrap_or_default().find(&[Input::path(folder)]);
        let mut paths: Vec<PathBuf> = sources.into_iter().map(|source| source.name.into()).collect();
        paths.sort();
        paths
    }

    /// Every file below `folder` that is not `ignored`: its path from there, and its canonical path.
    pub fn files_below(
        &self,
        folder: &Path,
        ignored: &FilePatterns,
        place: &Place,
    ) -> Result<Vec<(PathBuf, PathBuf)>, ReadError> {
        let mut files = Vec::new();
        let mut pending = vec![(PathBuf::new(), folder.to_owned())];
        let mut followed_links = HashSet::new();
        while let Some((inside, real)) = pending.pop() {
            let unreadable =
                |error: std::io::Error| place.error(format!("the folder {inside:?} cannot be read: {error}"));
            for entry in fs::read_dir(&real).map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                if is_tool_folder(&entry.path()) || ignored.matches(&entry.path()) {
                    continue;
                }
                let name = inside.join(entry.file_name());
                let path = self.resolve(&real, entry.file_name(), place)?;
                if path.is_file() {
                    files.push((name, path));
                } else if path.is_dir() && (path == entry.path() || followed_links.insert(entry.path())) {
                    pending.push((name, path));
                }
            }
            if files.len() + pending.len() > MAX_FILES {
                return Err(place.error(format!("this needs more than the limit of {MAX_FILES} files; split it")));
            }
        }
        files.sort();
        Ok(files)
    }
}
