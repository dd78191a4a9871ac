//! The patches of Flux Kustomizations that no build has applied. Repositories often leave required fields to them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use porteiro_core::TypeName;
use porteiro_core::value::{FieldPath, Value};
use porteiro_input::trace::{self, Edit, FileName, Patch};
use porteiro_input::{normalize, parse_yaml};

use super::Files;

pub const PATCHED_BY_FLUX: &str = "a Flux Kustomization has a patch that may change this field";

/// How deep patches that add patches to other Kustomizations are followed.
const MAX_NESTING: usize = 3;

#[derive(Default)]
pub struct FluxPatches {
    /// Each with its Kustomization's `path`.
    patches: Vec<(PathBuf, Edit)>,
    /// Whether one of them may give another Kustomization its variables.
    pub may_add_variables: bool,
}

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
                patches.add(spec, &path, MAX_NESTING);
            }
        }
        patches
    }

    fn add(&mut self, spec: &Value<'_>, path: &Path, levels: usize) {
        for entry in spec.get("patches").items().iter().filter(|_| levels > 0) {
            let text = entry.get("patch").text();
            self.may_add_variables |= text.contains("postBuild");
            let patch = Patch::inline(FileName::default().start(), text, entry.get("target"));
            self.patches.push((path.to_owned(), Edit::Patch(patch)));
            for patch in parse_yaml(text).unwrap_or_default() {
                self.add(patch.get("spec"), path, levels - 1);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.patches.is_empty()
    }

    /// `places` are the object's file, and the kustomizations that lead to it.
    pub fn may_change(&self, places: &[&Path], object: &Value<'_>, field: &FieldPath) -> bool {
        // Flux's own objects get their defaults from a parent, through any number of steps.
        let is_of_flux = TypeName::of(object).group.ends_with(".toolkit.fluxcd.io");
        let reaches = |path: &Path| {
            is_of_flux || places.iter().flat_map(|place| place.ancestors()).any(|folder| folder.ends_with(path))
        };
        trace::may_change(self.patches.iter().filter(|(path, _)| reaches(path)).map(|(_, edit)| edit), object, field)
    }
}
