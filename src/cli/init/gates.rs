//! The feature gates that a repository's own files turn on, as a Talos or kubeadm configuration does.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use porteiro_input::git;
use porteiro_kubernetes::Gate;

/// No machine's configuration is larger.
const MAX_FILE_BYTES: u64 = 256 << 10;

/// Those of `needed` that a file below `root` turns on, each with that file's path from there.
pub fn turned_on(root: &Path, needed: &BTreeSet<Gate>) -> Vec<(Gate, PathBuf)> {
    if needed.is_empty() {
        return Vec::new();
    }
    let is_small =
        |path: &Path| path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
    let mut files = git::files_below(root, is_small);
    files.sort();
    let first_to_turn_on = |gate: &Gate| {
        let settings = ["=true", ": true"].map(|value| format!("{}{value}", gate.name()));
        let has_setting = |text: String| settings.iter().any(|setting| text.contains(setting));
        let file = files.iter().find(|file| fs::read_to_string(file).is_ok_and(has_setting))?;
        Some((*gate, file.strip_prefix(root).ok()?.to_owned()))
    };
    needed.iter().filter_map(first_to_turn_on).collect()
}
