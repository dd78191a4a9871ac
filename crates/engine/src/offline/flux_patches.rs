//! The patches of Flux Kustomizations that no build has applied. Repositories often leave required fields to them.

use std::collections::HashSet;
use std::path::Path;

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::trace::{self, Edit, FileName, Patch};
use porteiro_input::{normalize, parse_yaml};

use super::Files;

pub const PATCHED_BY_FLUX: &str = "a Flux Kustomization has a patch that may change this field";

/// How deep patches that add patches to other Kustomizations are followed.
const MAX_NESTING: usize = 3;

#[derive(Default)]
pub struct FluxPatches(Vec<Edit>);

impl FluxPatches {
    /// Where a Kustomization's source has its root is not known, so it counts if its `path` is the end of some folder's.
    pub fn of<'v>(kustomizations: impl Iterator<Item = &'v Value<'static>>, files: &Files) -> FluxPatches {
        let mut patches = FluxPatches::default();
        let mut folders: Option<HashSet<&Path>> = None;
        for spec in kustomizations.map(|object| object.get("spec")).filter(|spec| !spec.get("patches").is_null()) {
            let folders = folders.get_or_insert_with(|| files.real_paths().flat_map(Path::ancestors).collect());
            let path = normalize(Path::new(spec.get("path").text().trim_start_matches('/')));
            // Every repository has a root, so only the name of the source can show that it is this one's.
            let is_here = if path.as_os_str().is_empty() {
                spec.at(&["sourceRef", "name"]).text() == porteiro_render::FLUX_BOOTSTRAP
            } else {
                folders.iter().any(|folder| folder.ends_with(&path))
            };
            if is_here {
                patches.add(spec, MAX_NESTING);
            }
        }
        patches
    }

    fn add(&mut self, spec: &Value<'_>, levels: usize) {
        for entry in spec.get("patches").items().iter().filter(|_| levels > 0) {
            let text = entry.get("patch").text();
            self.0.push(Edit::Patch(Patch::inline(FileName::default().start(), text, entry.get("target"))));
            for patch in parse_yaml(text).unwrap_or_default() {
                self.add(patch.get("spec"), levels - 1);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn may_change(&self, object: &Value<'_>, path: &FieldPath) -> bool {
        trace::may_change(&self.0, object, path)
    }
}
