//! The job of a Flux Kustomization: <https://fluxcd.io/flux/components/kustomize/kustomizations/>.

use std::path::{Path, PathBuf};

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::kustomize::file_in;

use super::source::{self, SourceIgnore};
use super::{PostBuild, edits_at};
use crate::failure::{Failure, Outcome};
use crate::job::{Job, Recipe};
use crate::kustomize::Target;
use crate::plan::{Checkout, Planner};
use crate::{Applier, DeadPath};

pub fn plan_kustomization(planner: &Planner<'_>) -> Outcome<Job> {
    let deployer = planner.deployer;
    let spec = deployer.value.get("spec");
    let checkout =
        source::checkout(planner, spec.get("sourceRef"), &deployer.namespace, &FieldPath::of(&["spec", "sourceRef"]))?;
    let field = FieldPath::of(&["spec", "path"]);
    let mut target = target_at(planner, &checkout, &field)?;

    let mut edits = edits_at(planner, FieldPath::of(&["spec"]));
    edits.set("namespace", spec.get("targetNamespace"));
    for key in ["namePrefix", "nameSuffix", "buildMetadata"] {
        edits.set(key, spec.get(key));
    }
    let may_be_missing = spec.get("ignoreMissingComponents").as_bool() == Some(true);
    let components = spec
        .get("components")
        .items()
        .iter()
        .filter(|path| !may_be_missing || target.folder.join(path.text()).exists());
    edits.set("components", &Value::List(components.cloned().collect()));
    target.edits = Some(edits);

    let mut job = planner.job(Recipe::Kustomize(Box::new(target)), &checkout, &field);
    job.applier = Applier { is_client_side: false, is_forced: spec.get("force").as_bool() == Some(true) };
    job.post_build = Some(PostBuild::of(planner, &mut job.record));
    Ok(job)
}

/// For the Kustomization that the Flux Operator makes from a FluxInstance's `sync`.
pub fn plan_instance(planner: &Planner<'_>) -> Outcome<Job> {
    let sync = planner.deployer.value.at(&["spec", "sync"]);
    let url = FieldPath::of(&["spec", "sync", "url"]);
    if sync.get("kind").text() != "GitRepository" {
        return Err(planner.foreign_source(sync.get("url").text(), &url));
    }
    let checkout = source::git(planner, sync, true, &url)?;
    let field = FieldPath::of(&["spec", "sync", "path"]);
    let mut job = planner.job(Recipe::Kustomize(Box::new(target_at(planner, &checkout, &field)?)), &checkout, &field);
    job.applier.is_client_side = false;
    job.post_build = Some(PostBuild::default());
    Ok(job)
}

fn target_at(planner: &Planner<'_>, checkout: &Checkout, field: &FieldPath) -> Outcome<Target> {
    let folder = checkout.folder(planner, field.select(&planner.deployer.value).text(), field)?;
    let mut ignore = SourceIgnore::of(checkout);
    let generated_resources = match file_in(&folder) {
        Some(file) if ignore.hides(planner, &file) => {
            let message = "the source's .sourceignore or `ignore` leaves this folder out, so Flux cannot find it; change the patterns";
            return Err(Failure::DeadPath(DeadPath { field: field.clone(), message: message.to_owned() }));
        }
        Some(_) => None,
        None => {
            let files = checkout.tree.manifests_below(&folder).into_iter().filter(|file| !ignore.hides(planner, file));
            Some(resources(&folder, files))
        }
    };
    Ok(Target { tree: checkout.tree.clone(), folder, generated_resources, edits: None })
}

/// For a folder with no kustomization, Flux lists its YAML files, and each folder that has one in place of its files.
fn resources(folder: &Path, files: impl Iterator<Item = PathBuf>) -> Vec<String> {
    let resource = |file: PathBuf| {
        let folders = file.ancestors().skip(1).take_while(|above| *above != folder);
        let outermost = folders.filter(|above| file_in(above).is_some()).last();
        let is_yaml = file.extension().is_some_and(|end| end == "yaml" || end == "yml");
        let listed = outermost.or(is_yaml.then_some(&file))?;
        Some(format!("./{}", listed.strip_prefix(folder).ok()?.display()))
    };
    let mut resources: Vec<String> = files.filter_map(resource).collect();
    resources.dedup();
    resources
}
