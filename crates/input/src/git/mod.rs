//! What porteiro reads of a Git repository. It never runs `git`.

pub(crate) mod ignores;
mod index;
mod search;

use std::fs;
use std::path::{Path, PathBuf};

pub use self::search::files_below;
use crate::source::MAX_FILE_BYTES;

/// The top folder of the repository that holds `path`, which is canonical.
pub fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// Whether the canonical `path` is one of the files below `root`. Git's own folder does not count: in CI it holds the
/// token with which the repository was fetched, and its hooks are run.
pub fn is_in_work_tree(root: &Path, path: &Path) -> bool {
    path.strip_prefix(root).is_ok_and(|inside| !inside.iter().any(|name| name.eq_ignore_ascii_case(".git")))
}

/// The URLs of the remotes of the repository at `root`.
pub fn remote_urls(root: &Path) -> Vec<String> {
    let config = read_text(&common_folder(root).join("config"));
    let mut is_in_remote = false;
    let mut urls = Vec::new();
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            is_in_remote = line.starts_with("[remote ");
        } else if let Some((key, url)) = line.split_once('=')
            && is_in_remote
            && key.trim().eq_ignore_ascii_case("url")
        {
            urls.push(url.trim().trim_matches('"').to_owned());
        }
    }
    urls
}

/// The branch that is checked out, and the default branch of `origin`, where Git has recorded them.
pub fn current_branches(root: &Path) -> Vec<String> {
    let branch = |file: PathBuf, prefix: &str| Some(read_text(&file).strip_prefix(prefix)?.trim().to_owned());
    let checked_out = branch(git_folder(root).join("HEAD"), "ref: refs/heads/");
    let default = branch(common_folder(root).join("refs/remotes/origin/HEAD"), "ref: refs/remotes/origin/");
    checked_out.into_iter().chain(default).collect()
}

/// In a submodule or a linked work tree, `.git` is a file that names the folder.
pub fn git_folder(root: &Path) -> PathBuf {
    let dot_git = root.join(".git");
    read_text(&dot_git).strip_prefix("gitdir:").map_or(dot_git, |folder| root.join(folder.trim()))
}

/// Linked work trees share the configuration of the main one.
fn common_folder(root: &Path) -> PathBuf {
    let folder = git_folder(root);
    folder.join(read_text(&folder.join("commondir")).trim())
}

/// A pipe or a device might never end, so only a regular file is read.
fn read_file(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path).ok().filter(|found| found.is_file() && found.len() <= MAX_FILE_BYTES)?;
    fs::read(path).ok()
}

fn read_text(path: &Path) -> String {
    String::from_utf8_lossy(&read_file(path).unwrap_or_default()).into_owned()
}
