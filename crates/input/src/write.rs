//! Writes a file into a repository that is not trusted.

use std::path::Path;
use std::{fs, io};

use crate::git;

/// Creates the file's folders too. A link in a repository or in the working folder could lead anywhere, so a path
/// through one is refused.
pub fn write_file(path: &Path, text: &str) -> io::Result<()> {
    let working_folder = Path::new(".").canonicalize()?;
    let is_untrusted = |link: &&Path| {
        let folder = link.with_file_name(".").canonicalize().unwrap_or_default();
        folder.starts_with(&working_folder) || git::root_of(&folder).is_some()
    };
    if let Some(link) = path.ancestors().filter(|part| part.is_symlink()).find(is_untrusted) {
        return Err(io::Error::other(format!(
            "{} is a link; remove it, or give the path that it leads to",
            link.display()
        )));
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, text)
}
