//! Looks through a whole repository, for files that matter though nobody named them.

use std::fs;
use std::path::{Path, PathBuf};

use super::ignores::Ignores;
use crate::is_tool_folder;

/// A home folder can be a repository, and checking one file there must still be quick.
const MAX_ENTRIES: usize = 200_000;

/// The wanted files below `root`. Links to folders, and folders that Git ignores, are not followed.
pub fn files_below(root: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut pending = vec![(root.to_owned(), Ignores::above(root))];
    let mut room = MAX_ENTRIES;
    while let Some((folder, ignores)) = pending.pop() {
        let ignores = ignores.inside(&folder);
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(room) {
            room -= 1;
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !is_tool_folder(&path) && !ignores.hides(&path, true) {
                    pending.push((path, ignores.clone()));
                }
            } else if is_wanted(&path) {
                found.push(path);
            }
        }
    }
    found
}
