//! Works out what a repository deploys, by running Kustomize and Helm as Flux and Argo CD would.
//!
//! [`render`] starts from the repository's *entries*: the kustomizations, charts and files that nothing else deploys.
//! Each becomes a *job*, which is one build. A *deployer* among its objects, such as a Flux Kustomization, a
//! HelmRelease or an Argo CD Application, leads to further jobs.
//!
//! The repository is not trusted, so no program runs in it. Each job copies the files that it needs to a *stage*, and
//! every reference is checked on the way.
//!
//! This crate is internal to porteiro and changes freely. The stable API is in `porteiro-engine`.

mod argo;
mod failure;
mod file_cache;
mod flux;
mod helm;
mod job;
mod kustomize;
mod memo;
mod plan;
mod printed;
mod programs;
mod rendering;
mod repository;
mod secrets;
mod stage;
mod tools;
mod tree;

use std::path::{Path, PathBuf};
use std::time::Duration;

use porteiro_input::{Kustomizations, Located, Source};

pub use self::flux::BOOTSTRAP as FLUX_BOOTSTRAP;
pub use self::helm::{chart_of, is_chart_file};
pub use self::plan::render;
pub use self::rendering::{Applier, Build, Completeness, DeadPath, Gap, Rendered, Rendering, Retyped, Route};

pub struct Settings {
    /// By default `kustomize` on `PATH`, or else `kubectl`.
    pub kustomize: Option<PathBuf>,
    /// By default `helm` on `PATH`.
    pub helm: Option<PathBuf>,
    /// Whether charts and remote bases may be downloaded.
    pub allows_downloads: bool,
    /// Folders of packaged charts. Downloads go into the first.
    pub chart_caches: Vec<PathBuf>,
    /// The time limit for each run of a program.
    pub timeout: Duration,
    /// What a chart sees as `.Capabilities.KubeVersion`.
    pub kubernetes_version: String,
    /// What a chart finds in `.Capabilities.APIVersions`, beside the versions that the repository's files use.
    pub api_versions: Vec<String>,
    /// The namespace of a chart that no release puts in a namespace.
    pub namespace: String,
}

/// What is to be rendered.
#[derive(Clone, Copy)]
pub struct Inputs<'i> {
    /// The paths that the user named.
    pub named: &'i [PathBuf],
    /// The files at and below them.
    pub sources: &'i [Source],
    /// If a file was named by itself, the other files of its repository. Any of them may deploy it.
    pub surroundings: &'i [Source],
    pub kustomizations: &'i Kustomizations,
    /// Objects that exist already, such as the ConfigMaps that hold a cluster's variables.
    pub context: &'i [Located],
    /// Takes a path as it is shown, and its canonical form.
    pub is_excluded: &'i (dyn Fn(&Path, &Path) -> bool + Sync),
}
