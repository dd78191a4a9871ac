//! The files below one folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::git::ignores::Ignores;
use super::{Discovery, ReadError, Source, kustomize};

/// Other tools' own folders. Hidden folders are otherwise read, since manifests do live in `.k8s`.
const TOOL_FOLDERS: [&str; 4] = [".git", ".terraform", ".venv", "node_modules"];

/// A file or a folder that is still to be looked at.
struct Entry {
    /// As it was reached from the argument.
    shown: PathBuf,
    /// In its folder's canonical path, which opens however many links led here.
    real: PathBuf,
    is_behind_link: bool,
    ignores: Ignores,
}

pub struct Walk<'w> {
    discovery: &'w Discovery,
    found: &'w mut Vec<Source>,
    errors: &'w mut Vec<ReadError>,
    /// The next entry is the last.
    pending: Vec<Entry>,
    /// The canonical paths of the folders that have been listed.
    listed: HashSet<PathBuf>,
    /// The canonical paths of the files that kustomizations list as resources.
    resources: Vec<PathBuf>,
}

impl<'w> Walk<'w> {
    pub fn new(discovery: &'w Discovery, found: &'w mut Vec<Source>, errors: &'w mut Vec<ReadError>) -> Self {
        Walk { discovery, found, errors, pending: Vec::new(), listed: HashSet::new(), resources: Vec::new() }
    }

    pub fn run(mut self, folder: &Path) {
        let root = match fs::canonicalize(folder) {
            Ok(root) => root,
            Err(error) => return self.fail(folder, &error),
        };
        let ignores = if self.discovery.is_for_judging { Ignores::above(&root) } else { Ignores::default() };
        let top = Entry { shown: folder.to_owned(), real: root.clone(), is_behind_link: false, ignores };
        if let Err(error) = self.list(&top) {
            self.fail(folder, &error);
        }
        while let Some(entry) = self.pending.pop() {
            match self.visit(&entry) {
                // A broken link hides nothing, unless it was meant as a manifest.
                Err(error) if error.kind() == io::ErrorKind::NotFound && !self.has_extension(&entry.shown) => {}
                Err(error) => self.fail(&entry.shown, &error),
                Ok(()) => {}
            }
        }
        // Kustomize reads a resource whatever its name is, and whatever Git makes of it.
        for resource in std::mem::take(&mut self.resources) {
            let Ok(inside) = resource.strip_prefix(&root) else { continue };
            let shown = folder.join(inside);
            if resource.is_file() && !self.discovery.excludes(&shown, &resource) {
                self.found.push(Source::found_in_folder(&shown, &shown));
            }
        }
    }

    fn visit(&mut self, entry: &Entry) -> io::Result<()> {
        if self.discovery.excludes(&entry.shown, &entry.real) {
            return Ok(());
        }
        let own_metadata = fs::symlink_metadata(&entry.real);
        let is_link = own_metadata.as_ref().is_ok_and(fs::Metadata::is_symlink);
        let metadata = if is_link { fs::metadata(&entry.real) } else { own_metadata };
        let is_folder = metadata.as_ref().is_ok_and(fs::Metadata::is_dir);
        if entry.ignores.hides(&entry.real, is_folder) {
            return Ok(());
        }
        if is_folder {
            let name = entry.real.file_name().unwrap_or_default().to_string_lossy();
            let is_skipped = self.discovery.skipped_folders.iter().any(|start| name.starts_with(start));
            return if is_skipped || is_tool_folder(&entry.real) { Ok(()) } else { self.list(entry) };
        }
        let metadata = metadata?;
        if !metadata.is_file() {
            return Ok(());
        }
        if self.discovery.is_for_judging {
            self.resources.extend(kustomize::resources_of(&entry.real));
        }
        let is_kustomization = self.discovery.is_for_judging && kustomize::is_kustomization(&entry.real);
        if (is_kustomization || self.has_extension(&entry.shown)) && !is_apple_double(&entry.real) {
            let path = if entry.is_behind_link { &entry.real } else { &entry.shown };
            self.found.push(if is_link {
                Source::found_in_folder(&entry.shown, path)
            } else {
                Source::plain_file_in_folder(&entry.shown, path, &entry.real, metadata.len())
            });
        }
        Ok(())
    }

    fn list(&mut self, folder: &Entry) -> io::Result<()> {
        let real = fs::canonicalize(&folder.real)?;
        let is_behind_link = folder.is_behind_link || real != folder.real;
        // Links can lead to one folder in countless ways. It is still listed under its own name, since a pattern
        // may have hidden some of it under the link's.
        if !self.listed.insert(real.clone()) && is_behind_link {
            return Ok(());
        }
        let ignores = folder.ignores.inside(&real);
        let mut names = Vec::new();
        for entry in fs::read_dir(&real)? {
            names.push(entry?.file_name());
        }
        names.sort_unstable();
        for name in names.iter().rev() {
            let (shown, real) = (folder.shown.join(name), real.join(name));
            self.pending.push(Entry { shown, real, is_behind_link, ignores: ignores.clone() });
        }
        Ok(())
    }

    fn has_extension(&self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default();
        self.discovery.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    fn fail(&mut self, path: &Path, error: &io::Error) {
        self.errors.push(ReadError::new(&path.to_string_lossy(), format!("cannot be read: {}", error.kind())));
    }
}

pub fn is_tool_folder(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A mounted ConfigMap keeps its real files in such folders, and has a link to each beside them.
    let is_of_mount = name.starts_with("..") && path.with_file_name("..data").is_symlink();
    TOOL_FOLDERS.contains(&&*name) || is_of_mount
}

/// macOS puts a binary `._NAME` beside each file of an archive. kubectl applies a manifest of such a name.
fn is_apple_double(path: &Path) -> bool {
    if !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b"._") {
        return false;
    }
    let mut start = [0; 2];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == [0, 5]
}
