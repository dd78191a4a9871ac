//! Patterns that select files, written as in `.gitignore`.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The default selects nothing.
#[derive(Clone, Default)]
pub struct FilePatterns(Option<Gitignore>);

impl FilePatterns {
    /// Patterns for what is below `folder`, which is canonical. The error says which pattern is malformed.
    pub fn new<'p>(folder: &Path, patterns: impl IntoIterator<Item = &'p str>) -> Result<FilePatterns, String> {
        let mut builder = GitignoreBuilder::new(folder);
        for pattern in patterns {
            // Git would match nothing with this, but people who write it mean a path from the top.
            let pattern = pattern.strip_prefix("./").map_or_else(|| pattern.to_owned(), |rest| format!("/{rest}"));
            builder.add_line(None, &pattern).map_err(|error| error.to_string())?;
        }
        let built = builder.build().map_err(|error| error.to_string())?;
        Ok(FilePatterns(Some(built).filter(|built| !built.is_empty())))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether the canonical `path`, or a folder above it, is selected.
    pub fn matches(&self, path: &Path) -> bool {
        self.verdict(path) == Some(true)
    }

    /// `Some(false)` if a `!` pattern takes the path back, and `None` if no pattern is about it.
    pub fn verdict(&self, path: &Path) -> Option<bool> {
        let patterns = self.0.as_ref()?;
        let inside = path.strip_prefix(patterns.path()).ok().filter(|inside| !inside.as_os_str().is_empty())?;
        let found = patterns.matched_path_or_any_parents(inside, path.is_dir());
        (!found.is_none()).then(|| found.is_ignore())
    }
}
