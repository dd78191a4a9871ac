//! Patterns that select files, written as in `.gitignore`.

use std::collections::BTreeMap;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The default selects nothing.
#[derive(Clone, Default)]
pub struct FilePatterns {
    /// One for each folder at which some pattern starts, the innermost first.
    sets: Vec<Gitignore>,
}

impl FilePatterns {
    /// Patterns for what is below `folder`, which is canonical. The error says which pattern is malformed.
    pub fn new<'p>(folder: &Path, patterns: impl IntoIterator<Item = &'p str>) -> Result<FilePatterns, String> {
        let mut builders = BTreeMap::new();
        for pattern in patterns {
            // Git matches nothing with `./` or `../`, but people who write them mean a path from `folder`.
            let rest = pattern.trim_start_matches("./").trim_start_matches("../");
            let start = folder.ancestors().nth(pattern[..pattern.len() - rest.len()].matches("../").count());
            let start = start.ok_or_else(|| format!("{pattern} leads above the root folder"))?;
            let line = if rest == pattern { rest.to_owned() } else { format!("/{rest}") };
            let builder = builders.entry(start).or_insert_with(|| GitignoreBuilder::new(start));
            builder.add_line(None, &line).map_err(|error| error.to_string())?;
        }
        let sets = builders.values().rev().map(|builder| builder.build().map_err(|error| error.to_string()));
        Ok(FilePatterns { sets: sets.collect::<Result<_, _>>()? })
    }

    pub fn is_empty(&self) -> bool {
        self.sets.iter().all(Gitignore::is_empty)
    }

    /// Whether the canonical `path`, or a folder above it, is selected.
    pub fn matches(&self, path: &Path) -> bool {
        self.verdict(path) == Some(true)
    }

    /// `Some(false)` if a `!` pattern takes the path back, and `None` if no pattern is about it.
    pub fn verdict(&self, path: &Path) -> Option<bool> {
        self.sets.iter().find_map(|patterns| {
            let inside = path.strip_prefix(patterns.path()).ok().filter(|inside| !inside.as_os_str().is_empty())?;
            let found = patterns.matched_path_or_any_parents(inside, path.is_dir());
            (!found.is_none()).then(|| found.is_ignore())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_starts_at_its_folder_unless_it_climbs_out() {
        let patterns = FilePatterns::new(Path::new("/repo/ci"), ["old", "./top.yaml", "../legacy/*.yaml"]).unwrap();
        for (path, is_selected) in [
            ("/repo/ci/a/old/web.yaml", true),
            ("/repo/old/web.yaml", false),
            ("/repo/ci/top.yaml", true),
            ("/repo/ci/a/top.yaml", false),
            ("/repo/legacy/web.yaml", true),
            ("/repo/ci/legacy/web.yaml", false),
        ] {
            assert_eq!(patterns.matches(Path::new(path)), is_selected, "{path}");
        }
    }
}
