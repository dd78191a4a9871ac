//! Finds the kustomizations of a whole repository, since any of them may name a file that is being checked.

use std::fs;
use std::path::{Path, PathBuf};

use super::is_kustomization;
use crate::git::ignores::Ignores;
use crate::is_tool_folder;

/// A home folder can be a repository, and checking one file there must still be quick.
const MAX_ENTRIES: usize = 200_000;

/// The folders below `root` that have a kustomization. Links, and what Git ignores, are not followed.
pub fn folders_below(root: &Path) -> Vec<PathBuf> {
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
            } else if is_kustomization(&path) {
                found.push(folder.clone());
            }
        }
    }
    found
}
