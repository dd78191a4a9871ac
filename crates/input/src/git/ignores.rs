//! Which files Git ignores: <https://git-scm.com/docs/gitignore>.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use ignore::gitignore::Gitignore;

use super::index::Index;

/// A larger `.gitignore` is not read, so it hides nothing.
const MAX_GITIGNORE_BYTES: u64 = 1 << 20;

/// What holds in one folder. All paths are canonical. The default hides nothing, in any folder.
#[derive(Clone, Default)]
pub struct Ignores {
    is_on: bool,
    /// The outermost is the first.
    files: Vec<Rc<Gitignore>>,
    index: Rc<Index>,
    /// The folder itself is ignored, and was entered only for its tracked files.
    is_all_ignored: bool,
    is_above_start: bool,
}

impl Ignores {
    /// What the folders above `start` say. `start` itself was asked for, so it is never ignored.
    pub fn above(start: &Path) -> Ignores {
        let mut folders = Vec::new();
        for folder in start.ancestors() {
            folders.push(folder);
            if folder.join(".git").exists() {
                break;
            }
        }
        let mut ignores = Ignores { is_on: true, is_above_start: true, ..Ignores::default() };
        for folder in folders.iter().skip(1).rev() {
            ignores.read(folder);
        }
        ignores
    }

    /// What holds in `folder`, which is inside this one.
    pub fn inside(&self, folder: &Path) -> Ignores {
        let mut inner = self.clone();
        if self.is_on {
            inner.is_all_ignored = !self.is_above_start && self.matches(folder, true);
            inner.is_above_start = false;
            inner.read(folder);
        }
        inner
    }

    /// A file that was committed reaches a cluster whatever the patterns say, and Git does not ignore it either.
    pub fn hides(&self, path: &Path, is_folder: bool) -> bool {
        self.matches(path, is_folder) && !self.index.tracks(path)
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.files.iter().rev().map(|file| file.matched(path, is_folder));
        self.is_all_ignored || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    fn read(&mut self, folder: &Path) {
        // The patterns of one repository do not reach into another.
        if folder.join(".git").exists() {
            self.files.clear();
            self.index = Rc::new(Index::of(folder));
        }
        let file = folder.join(".gitignore");
        // Git follows no link here either. A pipe or a device might never end.
        if fs::symlink_metadata(&file).is_ok_and(|found| found.is_file() && found.len() <= MAX_GITIGNORE_BYTES) {
            let (patterns, _malformed) = Gitignore::new(file);
            self.files.push(Rc::new(patterns));
        }
    }
}
