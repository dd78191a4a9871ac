//! The files that a repository tracks: <https://git-scm.com/docs/index-format>.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{git_folder, read_file};

#[derive(Default)]
pub struct Index {
    root: Option<PathBuf>,
    /// Read only once a pattern matches something.
    files: OnceCell<BTreeSet<PathBuf>>,
}

impl Index {
    pub fn of(root: &Path) -> Index {
        Index { root: Some(root.to_owned()), files: OnceCell::new() }
    }

    /// Whether `path`, or a file below it, is tracked.
    pub fn tracks(&self, path: &Path) -> bool {
        let Some(root) = &self.root else { return false };
        let Ok(inside) = path.strip_prefix(root) else { return false };
        let files = self.files.get_or_init(|| read(root).and_then(|bytes| names(&bytes)).unwrap_or_default());
        files.range(inside.to_owned()..).next().is_some_and(|next| next.starts_with(inside))
    }
}

fn read(root: &Path) -> Option<Vec<u8>> {
    read_file(&git_folder(root).join("index"))
}

/// For versions 2 and 3 with SHA-1, which Git writes unless it is told otherwise.
fn names(index: &[u8]) -> Option<BTreeSet<PathBuf>> {
    const FLAGS_AT: usize = 60;
    const HAS_MORE_FLAGS: u8 = 0x40;
    let (header, mut rest) = index.split_at_checked(12)?;
    if !matches!(&header[..8], b"DIRC\0\0\0\x02" | b"DIRC\0\0\0\x03") {
        return None;
    }
    let mut names = BTreeSet::new();
    for _ in 0..u32::from_be_bytes(header[8..].try_into().ok()?) {
        let start = FLAGS_AT + if rest.get(FLAGS_AT)? & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
        let end = start + memchr::memchr(0, rest.get(start..)?)?;
        names.insert(PathBuf::from(String::from_utf8_lossy(&rest[start..end]).into_owned()));
        rest = rest.get((end + 1).next_multiple_of(8)..)?;
    }
    Some(names)
}
