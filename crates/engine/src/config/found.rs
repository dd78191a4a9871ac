//! The configuration that a repository brings with it. A pull request can change that file, so it is not trusted.

use std::path::{Path, PathBuf};

use porteiro_core::value::FieldPath;
use porteiro_input::{git, normalize, relative_path};

use super::{Config, ConfigError, Stored};

pub const CONFIG_FILE: &str = ".porteiro.yaml";

/// The nearest one in the working folder or above it, up to the git root. The path starts at the working folder.
pub fn find_config() -> Option<PathBuf> {
    let working_folder = Path::new(".").canonicalize().ok()?;
    let top = git::root_of(&working_folder).unwrap_or(&working_folder);
    let folders = working_folder.ancestors().take_while(|folder| folder.starts_with(top));
    // A broken link counts too: to pass over it would drop the rules without a word.
    let found = folders.map(|folder| folder.join(CONFIG_FILE)).find(|file| file.symlink_metadata().is_ok())?;
    Some(relative_path(&working_folder, &found))
}

/// A pipe or a device might never end, and a link could show another file's text in an error message.
pub(super) fn require_plain_file(path: &Path) -> Result<(), ConfigError> {
    let folder = path.with_file_name(".").canonicalize().unwrap_or_default();
    if path.is_file() && is_in_repository(path, &folder) {
        return Ok(());
    }
    Err(ConfigError(vec![format!(
        "{}: is not a regular file inside the repository; replace it, or name it with --config",
        path.display()
    )]))
}

/// Takes out what only the user may decide, with a warning for each, and refuses a path outside the repository.
pub(super) fn restrict(stored: &mut Stored<Config>) -> Result<Vec<String>, ConfigError> {
    let folder = stored.real_folder();
    for (key, path) in stored.content.paths() {
        if !is_in_repository(&folder.join(path), &folder) {
            let message = format!(
                "{} is outside the repository; give it as a flag, or name this file with --config",
                path.display()
            );
            return Err(stored.error(&key, &message));
        }
    }
    let check = &mut stored.content.check;
    let taken = [
        ("allowDownloads", "--allow-downloads", std::mem::take(&mut check.allow_downloads)),
        ("kustomize", "--kustomize", check.kustomize.take().is_some()),
        ("helm", "--helm", check.helm.take().is_some()),
    ];
    let warnings = taken.into_iter().filter(|(.., was_set)| *was_set).map(|(key, flag, _)| {
        let message =
            format!("is ignored, since a pull request could set it; use {flag}, or name this file with --config");
        stored.source.describe(&FieldPath::of(&["check", key]), &message)
    });
    Ok(warnings.collect())
}

/// Whether `path` leads into the repository of the canonical `folder`. It need not exist yet.
fn is_in_repository(path: &Path, folder: &Path) -> bool {
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(path);
    let rest = path.strip_prefix(existing).unwrap_or(path);
    let root = git::root_of(folder).unwrap_or(folder);
    existing.canonicalize().is_ok_and(|real| git::is_in_work_tree(root, &normalize(&real.join(rest))))
}
