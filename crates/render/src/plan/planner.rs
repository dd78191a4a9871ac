//! From one deployer to its jobs.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::TypeName;
use porteiro_core::syntax::text::{quote, suggest};
use porteiro_core::value::{FieldPath, Value};
use porteiro_input::trace::{Place, Trail};

use super::known::{Found, Known, Viewpoint};
use crate::failure::{Failure, Outcome};
use crate::flux::Artifacts;
use crate::helm::{CHART_FILE, Chart};
use crate::job::{Job, Recipe, Tools};
use crate::repository::{Ownership, Repository};
use crate::tree::Tree;
use crate::{DeadPath, Gap, argo, flux};

const FOREIGN: &str = "its files are not in this repository; check them where they are";
const OTHER_REVISION: &str = "it is for another branch or tag, so its path need not be among the files at hand";
const MAYBE_FOREIGN: &str =
    "there is no Git remote to tell whether it is this repository, and its path does not show that it is";

/// How many neighbours of a missing folder are compared for a suggestion.
const MAX_CANDIDATES: usize = 300;

#[derive(Clone, Copy, PartialEq)]
pub enum Controller {
    FluxKustomization,
    FluxInstance,
    HelmRelease,
    Application,
    ApplicationSet,
}

impl Controller {
    /// `None` if the object deploys nothing.
    pub fn of(object: &Value<'_>) -> Option<Controller> {
        let kind = TypeName::of(object);
        Some(match (kind.group, kind.name) {
            _ if object.get("spec").as_map().is_none() => return None,
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Controller::FluxKustomization,
            ("fluxcd.controlplane.io", "FluxInstance") if !object.at(&["spec", "sync"]).is_null() => {
                Controller::FluxInstance
            }
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Controller::HelmRelease,
            ("argoproj.io", "Application") => Controller::Application,
            ("argoproj.io", "ApplicationSet") => Controller::ApplicationSet,
            _ => return None,
        })
    }
}

/// An object that makes a controller deploy others.
pub struct Deployer {
    pub controller: Controller,
    pub value: Value<'static>,
    /// Empty if it is not known.
    pub namespace: String,
    pub trail: Trail,
    pub viewpoint: Viewpoint,
    pub repository: Arc<Repository>,
    /// Values from Secrets that may have gone into it.
    pub secrets: Arc<[String]>,
}

impl Deployer {
    /// `None` if the object deploys nothing.
    pub fn new(
        value: Value<'static>,
        default_namespace: &str,
        trail: Trail,
        viewpoint: &Viewpoint,
        repository: &Arc<Repository>,
        secrets: Arc<[String]>,
    ) -> Option<Deployer> {
        let namespace = value.at(&["metadata", "namespace"]).as_str().unwrap_or(default_namespace).to_owned();
        Some(Deployer {
            controller: Controller::of(&value)?,
            value,
            namespace,
            trail,
            viewpoint: viewpoint.clone(),
            repository: repository.clone(),
            secrets,
        })
    }

    pub fn name(&self) -> &str {
        self.value.at(&["metadata", "name"]).text()
    }

    /// `HelmRelease shop/web`.
    pub fn label(&self) -> String {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        format!("{} {}{slash}{}", self.value.get("kind").text(), self.namespace, self.name())
    }
}

pub struct Planner<'p> {
    pub tools: &'p Tools<'p>,
    pub artifacts: &'p Artifacts,
    pub deployer: &'p Deployer,
    known: &'p Known,
    is_settled: Cell<bool>,
}

pub struct Plan {
    pub jobs: Vec<Outcome<Job>>,
    /// False if a build that is still to come could supply something that the deployer refers to.
    pub is_settled: bool,
}

/// The files that a source stands for.
pub struct Checkout {
    pub tree: Arc<Tree>,
    /// Set if these may not be the source's files after all. A path that is not found is then no fault.
    pub doubt: Option<Gap>,
    pub may_lack_files: bool,
    /// A Flux source's own patterns.
    pub ignore: Option<String>,
}

impl<'p> Planner<'p> {
    pub fn plan(tools: &Tools<'_>, artifacts: &Artifacts, known: &Known, deployer: &Deployer) -> Plan {
        let planner = &Planner { tools, artifacts, deployer, known, is_settled: Cell::new(true) };
        let jobs = match deployer.controller {
            Controller::FluxKustomization => vec![flux::plan_kustomization(planner)],
            Controller::FluxInstance => vec![flux::plan_instance(planner)],
            Controller::HelmRelease => vec![flux::plan_release(planner)],
            Controller::Application => argo::plan_application(planner),
            Controller::ApplicationSet => vec![Err(argo::plan_application_set(planner))],
        };
        Plan { jobs, is_settled: planner.is_settled.get() }
    }

    pub fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<Found<'p>> {
        let found = self.known.find(kind, namespace, name, &self.deployer.viewpoint);
        // Every Kustomization names this source, and waiting for it would put them all into one round.
        if !found.is_some_and(|found| found.is_same_cluster) && (kind, name) != ("GitRepository", flux::BOOTSTRAP) {
            self.is_settled.set(false);
        }
        found
    }

    /// Where a field of the deployer was written.
    pub fn place(&self, field: &FieldPath) -> Place {
        self.deployer.trail.trace(&self.deployer.value, field, &[]).place
    }

    pub fn job(&self, recipe: Recipe, checkout: &Checkout, field: &FieldPath) -> Job {
        let mut job = Job::new(recipe, self.place(field));
        job.notes.may_lack_files = checkout.may_lack_files;
        job
    }

    pub fn own_checkout(&self) -> Checkout {
        let tree = Arc::new(Tree::of_repository(&self.deployer.repository.root));
        Checkout { tree, doubt: None, may_lack_files: false, ignore: None }
    }

    /// For a Git source. `field` is where the deployer leads to it.
    pub fn checkout(&self, url: &str, revision: &str, field: &FieldPath) -> Outcome<Checkout> {
        let repository = &self.deployer.repository;
        let doubt = match repository.ownership(url) {
            Ownership::Foreign => return Err(self.foreign_source(url, field)),
            _ if !repository.is_current(revision) => Some(OTHER_REVISION),
            Ownership::Assumed if self.known.has_several_repositories() => Some(MAYBE_FOREIGN),
            Ownership::Assumed | Ownership::Own => None,
        };
        Ok(Checkout {
            doubt: doubt.map(|cause| Gap::new(self.place(field), "Source", url, cause)),
            ..self.own_checkout()
        })
    }

    /// For a Git source whose object is not in the repository.
    pub fn checkout_of_unknown_url(&self, label: &str, field: &FieldPath) -> Outcome<Checkout> {
        if self.deployer.repository.ownership("") == Ownership::Foreign {
            let cause = "it is not defined here, so its URL is not known; give the object with --context";
            return Err(Gap::new(self.place(field), "Source", label, cause).into());
        }
        let doubt =
            (!self.known.has_no_repository()).then(|| Gap::new(self.place(field), "Source", label, MAYBE_FOREIGN));
        Ok(Checkout { doubt, ..self.own_checkout() })
    }

    pub fn foreign_source(&self, label: &str, field: &FieldPath) -> Failure {
        Gap::new(self.place(field), "Source", label, FOREIGN).into()
    }
}

impl Checkout {
    /// The folder that `reference`, which is at `field` of the deployer, names from the root.
    pub fn folder(&self, planner: &Planner<'_>, reference: &str, field: &FieldPath) -> Outcome<PathBuf> {
        self.find(planner, reference, field, "folder", |path| path.is_dir())
    }

    pub fn chart(&self, planner: &Planner<'_>, reference: &str, field: &FieldPath) -> Outcome<Chart> {
        let is_chart =
            |path: &PathBuf| path.join(CHART_FILE).is_file() || (path.is_file() && reference.ends_with(".tgz"));
        Ok(Chart::Local(self.tree.clone(), self.find(planner, reference, field, "chart", is_chart)?))
    }

    fn find(
        &self,
        planner: &Planner<'_>,
        reference: &str,
        field: &FieldPath,
        what: &str,
        is_right: impl Fn(&PathBuf) -> bool,
    ) -> Outcome<PathBuf> {
        let place = planner.place(field);
        if reference.contains("${") || reference.contains("{{") {
            return Err(Gap::new(place, "Path", reference, "it has a variable whose value is not known").into());
        }
        let path = self.tree.resolve_rooted(&self.tree.root, reference, &place)?;
        match &self.doubt {
            // Every repository has a root, so finding that shows nothing.
            Some(doubt) if path == self.tree.root || !is_right(&path) => Err(doubt.clone().into()),
            _ if is_right(&path) => Ok(path),
            _ if self.may_lack_files => Err(planner.foreign_source(reference, field)),
            _ => {
                let advice = advice_for(&path);
                let message = format!("there is no {what} {} in the source; {advice}", quote(reference));
                Err(Failure::DeadPath(DeadPath { field: field.clone(), message }))
            }
        }
    }
}

fn advice_for(missing: &Path) -> String {
    let otherwise = "correct the path, which starts at the source's root";
    let Some(first_missing) = missing.ancestors().take_while(|path| !path.exists()).last() else {
        return otherwise.to_owned();
    };
    let neighbours = first_missing.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let names: Vec<String> =
        neighbours.take(MAX_CANDIDATES).filter_map(|entry| entry.file_name().into_string().ok()).collect();
    suggest(
        &first_missing.file_name().unwrap_or_default().to_string_lossy(),
        names.iter().map(String::as_str),
        otherwise,
    )
}
