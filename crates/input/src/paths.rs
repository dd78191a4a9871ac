//! Arithmetic on paths, which asks the file system nothing.

use std::path::{Component, Path, PathBuf};

/// Without `.`, and with each `..` applied to the name before it.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}

/// The way from the folder `from` to `to`. Both are normalized, and start at the same place.
pub fn relative_path(from: &Path, to: &Path) -> PathBuf {
    let shared = from.components().zip(to.components()).take_while(|(one, other)| one == other).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(to.components().skip(shared)).collect();
    if path.as_os_str().is_empty() { PathBuf::from(".") } else { path }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_path_that_climbs_out_keeps_its_dots() {
        assert_eq!(normalize(Path::new("a/./../../b/")), Path::new("../b"));
    }

    proptest! {
        #![proptest_config(porteiro_core::testing::seeded())]

        #[test]
        fn the_relative_path_leads_there(from in "(/[ab]){1,4}", to in "(/[ab]){1,4}") {
            let (from, to) = (Path::new(&from), Path::new(&to));
            prop_assert_eq!(normalize(&from.join(relative_path(from, to))), to);
        }
    }
}
