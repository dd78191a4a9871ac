//! The files to judge, and what Kustomize and Helm make of them.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use porteiro_input::kustomize::is_kustomization;
use porteiro_input::{Discovery, Input, Kustomizations, Located, ReadError, Source, git, relative_path};
use porteiro_render::{Build, Gap, Inputs, Rendering, Settings, chart_of, is_chart_file};

use crate::report::NotRendered;

/// Each pass reads every file. Up to this much of their text stays in memory between the passes.
const KEPT_BYTES: u64 = 16 << 20;

pub struct Files {
    /// The files that are judged as they are written.
    pub(super) sources: Vec<Source>,
    pub(super) kustomizations: Kustomizations,
    pub(super) rendering: Option<Rendering>,
}

impl Files {
    pub fn new(mut sources: Vec<Source>) -> Files {
        let mut room = KEPT_BYTES;
        for source in &mut sources {
            if let Some(left) = room.checked_sub(source.size) {
                source.keep_text();
                room = left;
            }
        }
        Files { kustomizations: Kustomizations::around(&sources), sources, rendering: None }
    }

    /// `named` are the paths from which `discovery` found the files. `progress` is told how many builds are done, and
    /// how many are known so far.
    pub fn render(
        &mut self,
        named: &[PathBuf],
        discovery: &Discovery,
        context: &[Located],
        settings: &Settings,
        progress: &(dyn Fn(usize, usize) + Sync),
    ) {
        let is_excluded = |shown: &Path, real: &Path| discovery.excludes(shown, real);
        let surroundings = self.surroundings(named, discovery);
        let inputs = Inputs {
            named,
            surroundings: &surroundings,
            sources: &self.sources,
            kustomizations: &self.kustomizations,
            context,
            is_excluded: &is_excluded,
        };
        let rendering = porteiro_render::render(inputs, settings, progress);
        self.sources.retain(|source| !rendering.used_files.contains(&source.real_path));
        // Their build has failed, and has said so. That they are no manifests is no second error.
        for source in self.sources.iter_mut().filter(|source| source.is_named) {
            source.is_named = !is_kustomization(&source.real_path) && chart_of(&source.real_path).is_none();
        }
        self.rendering = Some(rendering);
    }

    /// The other files of the Git repositories in which a file was named by itself, as pre-commit names them.
    fn surroundings(&self, named: &[PathBuf], discovery: &Discovery) -> Vec<Source> {
        let files: Vec<PathBuf> =
            named.iter().filter(|path| path.is_file()).filter_map(|file| file.canonicalize().ok()).collect();
        let roots: BTreeSet<&Path> = files.iter().filter_map(|file| git::root_of(file)).collect();
        let working_folder = Path::new(".").canonicalize().unwrap_or_default();
        let roots: Vec<Input> =
            roots.into_iter().map(|root| Input::path(relative_path(&working_folder, root))).collect();
        let own: HashSet<&PathBuf> = self.sources.iter().map(|source| &source.real_path).collect();
        let (all, _not_asked_for) = discovery.find(&roots);
        all.into_iter().filter(|source| !own.contains(&source.real_path)).collect()
    }

    /// The names of what could not be rendered here, unless `other` lacks it too, in whatever version.
    pub fn gaps_absent_from(&self, other: &Files) -> BTreeSet<String> {
        let without_version = |gap: &Gap| (gap.kind, gap.name.split(' ').next().unwrap_or_default().to_owned());
        let shared: HashSet<_> = other.gaps().iter().map(without_version).collect();
        self.gaps().iter().filter(|gap| !shared.contains(&without_version(gap))).map(|gap| gap.name.clone()).collect()
    }

    /// The charts that nothing deploys, and that do not build with their default values.
    pub fn charts_without_values(&self) -> &[PathBuf] {
        self.rendering.as_ref().map_or(&[], |rendering| &rendering.charts_without_values)
    }

    /// The files that no build stands in for.
    pub fn plain_files(&self) -> &[Source] {
        &self.sources
    }

    /// The canonical paths of the files that went into builds.
    pub fn rendered(&self) -> impl Iterator<Item = &PathBuf> {
        self.rendering.iter().flat_map(|rendering| &rendering.used_files)
    }

    /// The canonical paths of all files, rendered or not.
    pub(super) fn real_paths(&self) -> impl Iterator<Item = &Path> {
        self.sources.iter().map(|source| &source.real_path).chain(self.rendered()).map(PathBuf::as_path)
    }

    /// What rendering would build, if it was not asked for.
    pub fn not_rendered(&self) -> Option<NotRendered> {
        let paths = || self.sources.iter().map(|source| source.real_path.as_path());
        let kustomizations = paths().filter(|path| is_kustomization(path)).count();
        let charts = paths().filter(|path| is_chart_file(path) && chart_of(path) == path.parent()).count();
        (self.rendering.is_none() && kustomizations + charts > 0).then(|| NotRendered::new(kustomizations, charts))
    }

    /// Whether Flux would try to apply a YAML file that is put into the canonical `folder`.
    pub fn is_scanned_by_flux(&self, folder: &Path) -> bool {
        self.rendering
            .as_ref()
            .is_some_and(|rendering| folder.ancestors().any(|above| rendering.scanned_folders.contains(above)))
    }

    /// Whether a build has used this file though the user excluded it.
    pub(super) fn is_excluded(&self, file: &Path) -> bool {
        self.rendering.as_ref().is_some_and(|rendering| rendering.excluded_files.contains(file))
    }

    pub(super) fn builds(&self) -> &[Build] {
        self.rendering.as_ref().map_or(&[], |rendering| &rendering.builds)
    }

    pub(super) fn gaps(&self) -> &[Gap] {
        self.rendering.as_ref().map_or(&[], |rendering| &rendering.gaps)
    }

    pub(super) fn build_errors(&self) -> &[ReadError] {
        self.rendering.as_ref().map_or(&[], |rendering| &rendering.errors)
    }
}
