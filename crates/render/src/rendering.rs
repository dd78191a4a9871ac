//! The outcome of rendering.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use porteiro_core::value::{FieldPath, Value, parse_json};
use porteiro_input::trace::{FileName, Place, Trail};
use porteiro_input::{Position, ReadError};

#[derive(Default)]
pub struct Rendering {
    pub builds: Vec<Build>,
    /// The canonical paths of the files that are judged through these builds, and so not by themselves.
    pub used_files: HashSet<PathBuf>,
    /// Those of them that the user has excluded, but that a build needs all the same.
    pub excluded_files: HashSet<PathBuf>,
    /// The folders with no kustomization, of which Flux applies every YAML file.
    pub scanned_folders: HashSet<PathBuf>,
    /// The charts that nothing deploys, and that ask for values which their defaults lack.
    pub charts_without_values: Vec<PathBuf>,
    pub gaps: Vec<Gap>,
    /// The Flux Kustomizations whose source porteiro does not have. It may have been made of this repository's files.
    pub unfollowed_kustomizations: Vec<Value<'static>>,
    pub errors: Vec<ReadError>,
    /// The dead paths of objects in files that no build uses, by the file's shown name and the object's start.
    pub dead_paths: HashMap<(String, Position), Vec<DeadPath>>,
}

/// What one kustomization, release or Application produces.
pub struct Build {
    pub route: Arc<Route>,
    /// The namespace of objects that name none.
    pub namespace: Option<String>,
    /// Flux's kustomize-controller has no default namespace.
    pub is_applied_by_flux: bool,
    /// Flux applies it with no `postBuild` variables, so a `${NAME}` reaches the cluster as it is.
    pub keeps_variables: bool,
    pub applier: Applier,
    pub completeness: Completeness,
    pub objects: Vec<Rendered>,
}

/// How a build's objects are sent to their cluster.
#[derive(Clone, Copy)]
pub struct Applier {
    /// As by plain `kubectl apply`.
    pub is_client_side: bool,
    /// An object whose fixed fields change is deleted and created again.
    pub is_forced: bool,
}

/// How a build was reached.
#[derive(Clone)]
pub struct Route {
    /// The overlay, chart or file at which it starts.
    pub entry: FileName,
    /// The objects that lead on from there, such as `HelmRelease shop/web`.
    pub deployers: Vec<String>,
    /// Where the last of them is defined, if it gives values to a chart. Findings point at the chart's templates.
    pub values_at: Option<Place>,
}

impl Route {
    /// `HelmRelease shop/web (apps/web.yaml:3)`.
    pub fn last_step(&self) -> Option<String> {
        let place = self.values_at.as_ref().filter(|place| place.file != self.entry);
        let place = place.map(|Place { file, at }| format!(" ({}:{})", file.shown, at.line));
        Some(format!("{}{}", self.deployers.last()?, place.unwrap_or_default()))
    }

    pub fn steps(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.entry.shown).chain(&self.deployers)
    }
}

/// `./overlays/prod`, or `HelmRelease shop/web from ./clusters/prod`.
impl fmt::Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last_step() {
            Some(last) => write!(out, "{last} from {}", self.entry.shown),
            None => out.write_str(&self.entry.shown),
        }
    }
}

/// Whether a build had all that it will have in a cluster.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Completeness {
    #[default]
    Whole,
    /// A subchart was missing, so fields that come from its values may be empty.
    LacksDefaults,
    /// Some of a release's values were not known, so any field may turn out otherwise.
    LacksOverrides,
}

pub struct Rendered {
    /// A repository's objects are all held at once, and as text they take a fraction of the memory.
    pub(crate) json: String,
    pub trail: Trail,
    pub duplicate_keys: Vec<FieldPath>,
    pub retyped: Vec<Retyped>,
    pub dead_paths: Vec<DeadPath>,
    /// Values from Secrets that may have gone into any of its fields.
    pub secrets: Arc<[String]>,
}

impl Rendered {
    pub fn value(&self) -> Value<'_> {
        parse_json(&self.json).unwrap_or_default()
    }
}

/// A field that was text until Flux filled in a variable.
pub struct Retyped {
    pub path: FieldPath,
    /// Such as `${PORT}`, with no default value.
    pub variable: String,
}

/// A path in this repository that a Flux or Argo CD object names, and that leads nowhere.
#[derive(Clone, PartialEq)]
pub struct DeadPath {
    pub field: FieldPath,
    pub message: String,
}

/// Something that will be deployed, and that could not be rendered through no fault of the repository.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Gap {
    pub place: Place,
    /// Such as `Chart` or `RemoteBase`.
    pub kind: &'static str,
    pub name: String,
    /// Why, and what to do. Many gaps share one.
    pub cause: &'static str,
    /// A program's own words, if there are any.
    pub detail: Option<String>,
}
