//! Builds a kustomization with the real `kustomize`, and finds out where each object came from.

mod charts;
mod controller_edits;
mod copy;
mod keys;
mod plugins;
mod reference;
mod resolve;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::value::Value;
use porteiro_input::kustomize::file_in;
use porteiro_input::trace::{FileName, Layer, Origin, Place, Trail};
use porteiro_input::{chunks, normalize, parse_yaml};

pub use self::controller_edits::ControllerEdits;
use self::copy::{Copier, STAGED_TREE};
use crate::failure::{Failure, Outcome};
use crate::job::BuildRecord;
use crate::printed::Printed;
use crate::programs::Program;
use crate::tools::Tools;
use crate::tree::Tree;

const ORIGIN: &str = "config.kubernetes.io/origin";

pub struct Target {
    pub tree: Arc<Tree>,
    pub folder: PathBuf,
    /// For a folder with no kustomization: the paths from it of the resources of the one that Flux writes.
    pub generated_resources: Option<Vec<String>>,
    pub edits: Option<ControllerEdits>,
}

/// What stands behind a file of the stage.
enum StagedOrigin {
    File(FileName),
    /// The names of the ConfigMaps and Secrets that it generates, with where each is declared.
    Generators(Vec<(String, Place)>),
    /// One object that Helm rendered.
    Rendered(Origin),
}

pub fn build(tools: &Tools<'_>, target: &Target, place: &Place, record: &mut BuildRecord) -> Outcome<Vec<Printed>> {
    let mut copier = Copier::new(tools, &target.tree, record);
    let resources = target.generated_resources.as_deref();
    let has_own_origins = copier.copy_top(&target.folder, resources, target.edits.as_ref(), place)?;
    let top = copier.staged(&target.folder);
    run(copier, &top, place, has_own_origins)
}

/// What a HelmRelease's post-renderer makes of the chart's objects.
pub fn post_render(
    tools: &Tools<'_>,
    objects: Vec<Printed>,
    edits: &ControllerEdits,
    place: &Place,
    record: &mut BuildRecord,
) -> Outcome<Vec<Printed>> {
    // Helm gives neither of these to a post-renderer.
    let is_passed_by = |object: &Printed| {
        object.value.get("kind").text() == "CustomResourceDefinition"
            || !object.value.at(&["metadata", "annotations", "helm.sh/hook"]).is_null()
    };
    let (mut passed_by, objects): (Vec<_>, Vec<_>) = objects.into_iter().partition(is_passed_by);
    // A post-renderer names no file, so this tree is never read.
    let tree = Arc::new(Tree::of_repository(Path::new(STAGED_TREE)));
    let mut copier = Copier::new(tools, &tree, record);
    copier.copy_rendered(objects, edits, place)?;
    passed_by.extend(run(copier, Path::new(STAGED_TREE), place, false)?);
    Ok(passed_by)
}

pub fn remove_origin(object: &mut Value<'_>) {
    let Some(metadata) = object.get_mut("metadata") else { return };
    let Some(annotations) = metadata.get_mut("annotations") else { return };
    if annotations.remove(ORIGIN).is_some() && annotations.entries().next().is_none() {
        metadata.remove("annotations");
    }
}

fn run(copier: Copier<'_>, top: &Path, place: &Place, has_own_origins: bool) -> Outcome<Vec<Printed>> {
    let Copier { tools, tree, stage, network, record, resources, origins, layers, .. } = copier;
    // Flux lifts this restriction too. The stage holds only files of the repository.
    let arguments = [tools.programs.build_command(), "--load-restrictor=LoadRestrictionsNone", &top.to_string_lossy()];
    let output = tools.run(Program::Kustomize, &arguments.map(str::to_owned), &stage, network, record);
    let output = output.map_err(|failure| {
        let Failure::Rejected(program, message) = failure else { return failure };
        let (base, cause) = innermost_cause(&message);
        // Any other error of the top one may be in what a controller has added to it.
        let broken = base.map(Path::new).or(cause.starts_with("invalid Kustomization").then_some(top));
        let file = broken.and_then(|staged| file_in(&tree.root.join(staged.strip_prefix(STAGED_TREE).ok()?)));
        record.broken_at = file.map(|file| tools.name(tree, &file).start());
        Failure::Rejected(program, with_users_paths(tools, tree, cause))
    })?;

    let mut numbers: HashMap<PathBuf, Vec<usize>> = HashMap::new();
    for (number, path) in resources.into_iter().enumerate() {
        numbers.entry(path).or_default().push(number);
    }
    let layers: Arc<[Layer]> = layers.into();
    let unknown = Origin::Declaration(place.clone());
    let mut objects = Vec::new();
    for chunk in chunks("", &output) {
        for mut object in Printed::read(Program::Kustomize, &chunk, &unknown)? {
            let origin_in =
                |file: &PathBuf| Some((origin_in(tools, origins.get(file)?, &object.value)?, numbers.get(file)?));
            // A patch can replace all annotations. The object is then sought in every file.
            let found = match origin_file(top, &object.value) {
                Some(file) => origin_in(&file),
                None => origins.keys().find_map(origin_in),
            };
            let (origin, resource_numbers) =
                found.map_or((unknown.clone(), vec![0]), |(origin, numbers)| (origin, numbers.clone()));
            object.trail = Trail { origin, resource_numbers, layers: layers.clone() };
            object.has_added_origin = !has_own_origins;
            objects.push(object);
        }
    }
    Ok(objects)
}

/// Kustomize wraps a base's error in a long phrase for each kustomization above it. This gives that base, if the error
/// is of one, and the error alone.
fn innermost_cause(message: &str) -> (Option<&str>, &str) {
    let innermost = ["recursed accumulation of path '", "couldn't make target for path '"].iter().filter_map(|words| {
        let start = message.rfind(words)? + words.len();
        Some((start, message[start..].split_once("': ")?))
    });
    innermost.max().map_or((None, message), |(_, (base, cause))| (Some(base), cause))
}

fn with_users_paths(tools: &Tools<'_>, tree: &Tree, message: &str) -> String {
    let root = if tree.is_artifact() { "@artifact".to_owned() } else { tools.name(tree, &tree.root).shown };
    message.replace(STAGED_TREE, &root)
}

/// The file of the stage that the object's origin annotation names.
fn origin_file(top: &Path, object: &Value<'_>) -> Option<PathBuf> {
    let origin = parse_yaml(object.at(&["metadata", "annotations", ORIGIN]).as_str()?).ok()?.pop()?;
    let path = origin.get("path").as_str().or(origin.get("configuredIn").as_str())?;
    // For a remote base, `repo` is set and the path is one in that repository.
    Some(normalize(&top.join(origin.get("repo").text()).join(path)))
}

/// Overlays add prefixes and suffixes, so of the names that the object's contains, the longest is taken.
fn origin_in(tools: &Tools<'_>, staged_origin: &StagedOrigin, object: &Value<'_>) -> Option<Origin> {
    let name = object.at(&["metadata", "name"]).text();
    match staged_origin {
        StagedOrigin::Rendered(origin) => Some(origin.clone()),
        StagedOrigin::Generators(generators) => {
            let named = generators.iter().filter(|(declared, _)| name.contains(declared));
            named.max_by_key(|(declared, _)| declared.len()).map(|(_, place)| Origin::Declaration(place.clone()))
        }
        StagedOrigin::File(file) => {
            let Ok(documents) = tools.files.documents(file) else { return Some(Origin::Declaration(file.start())) };
            let likeness = |written: &Value<'_>| {
                let own_name = written.at(&["metadata", "name"]).text();
                let namespace = ["metadata", "namespace"];
                (name.contains(own_name).then_some(own_name.len()), written.at(&namespace) == object.at(&namespace))
            };
            let of_kind = documents.iter().filter(|document| document.value().get("kind") == object.get("kind"));
            of_kind.rev().max_by_key(|document| likeness(document.value())).cloned().map(Origin::Document)
        }
    }
}
