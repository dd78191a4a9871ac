//! The files that one run of a program sees. They are written to a temporary folder only if it has to run.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use porteiro_input::trace::FileName;

/// The limit for all the files of one stage together.
const MAX_BYTES: u64 = 512 << 20;

#[derive(Clone, Hash)]
pub enum Content {
    /// The canonical path of a regular file.
    Copy(PathBuf),
    Text(String),
}

/// Paths are relative, with no `..`.
#[derive(Default, Hash)]
pub struct Stage {
    copies: BTreeMap<PathBuf, PathBuf>,
    texts: BTreeMap<PathBuf, String>,
}

impl Stage {
    /// A text always wins over a copy, so the checked form of a file cannot be replaced by the file itself.
    pub fn add(&mut self, path: impl Into<PathBuf>, content: Content) {
        match content {
            Content::Copy(file) => drop(self.copies.insert(path.into(), file)),
            Content::Text(text) => drop(self.texts.insert(path.into(), text)),
        }
    }

    /// Adds a YAML file under a new name, where no file of the repository can be.
    pub fn generate(&mut self, content: Content) -> PathBuf {
        let path = PathBuf::from(format!("generated/{}.yaml", self.copies.len() + self.texts.len()));
        self.add(&path, content);
        path
    }

    /// The file of which `path` is a copy.
    pub fn copied_from(&self, path: &Path) -> Option<&PathBuf> {
        self.copies.get(path)
    }

    pub fn copies(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.copies.iter()
    }

    /// The contents of all staged files that are text.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        let copied =
            self.copies.values().filter_map(|path| FileName { shown: String::new(), path: path.clone() }.read().ok());
        copied.chain(self.texts.values().cloned())
    }

    /// No file is a link, and none can be executed.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let create = |path: &Path| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            File::create(path)
        };
        let mut room = MAX_BYTES;
        for (path, original) in &self.copies {
            room -= io::copy(&mut File::open(original)?.take(room), &mut create(path)?)?;
            if room == 0 {
                return Err(io::Error::other(format!("they are larger than the limit of {} MiB", MAX_BYTES >> 20)));
            }
        }
        self.texts.iter().try_for_each(|(path, text)| io::Write::write_all(&mut create(path)?, text.as_bytes()))
    }
}
