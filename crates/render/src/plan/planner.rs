//! From one deployer to its jobs.

use std::cell::Cell;
use std::sync::Arc;

use porteiro_core::value::FieldPath;
use porteiro_input::trace::Place;

use super::Checkout;
use super::deployer::{Controller, Deployer};
use super::references::{ReferenceIndex, Resolved};
use crate::failure::{Failure, Outcome};
use crate::flux::Artifacts;
use crate::job::{Job, Recipe};
use crate::repository::Ownership;
use crate::tools::Tools;
use crate::tree::Tree;
use crate::{Gap, argo, flux};

const FOREIGN: &str = "its files are not in this repository; check them where they are";
const OTHER_REVISION: &str = "it tracks a branch or tag that is not checked out; run porteiro on that revision";
const MAYBE_FOREIGN: &str = "it cannot be told whether it is this repository; add a Git remote to compare with";

pub struct Planner<'p> {
    pub tools: &'p Tools<'p>,
    pub artifacts: &'p Artifacts,
    pub deployer: &'p Deployer,
    references: &'p ReferenceIndex,
    is_settled: Cell<bool>,
}

pub struct Plan {
    pub jobs: Vec<Outcome<Job>>,
    /// False if a build that is still to come could supply something that the deployer refers to.
    pub is_settled: bool,
}

impl<'p> Planner<'p> {
    pub fn plan(tools: &Tools<'_>, artifacts: &Artifacts, references: &ReferenceIndex, deployer: &Deployer) -> Plan {
        let planner = &Planner { tools, artifacts, deployer, references, is_settled: Cell::new(true) };
        let jobs = match deployer.controller {
            Controller::FluxKustomization => vec![flux::plan_kustomization(planner)],
            Controller::FluxInstance => vec![flux::plan_instance(planner)],
            Controller::HelmRelease => vec![flux::plan_release(planner)],
            Controller::Application => argo::plan_application(planner),
            Controller::ApplicationSet => vec![Err(argo::plan_application_set(planner))],
        };
        Plan { jobs, is_settled: planner.is_settled.get() }
    }

    pub fn find(&self, kind: &str, namespace: &str, name: &str) -> Option<Resolved<'p>> {
        let found = self.references.find(kind, namespace, name, &self.deployer.lineage);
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
        job.record.may_lack_files = checkout.may_lack_files;
        job
    }

    pub fn own_checkout(&self) -> Checkout {
        let tree = Arc::new(Tree::of_repository(&self.deployer.repository.root));
        Checkout { tree, unverified_source: None, may_lack_files: false, ignore: None }
    }

    /// For a Git source. `field` is where the deployer leads to it.
    pub fn checkout(&self, url: &str, revision: &str, field: &FieldPath) -> Outcome<Checkout> {
        let repository = &self.deployer.repository;
        let unverified_source = match repository.ownership(url) {
            Ownership::Foreign => return Err(self.foreign_source(url, field)),
            _ if !repository.is_current(revision) => Some(OTHER_REVISION),
            Ownership::Assumed if self.references.has_several_repositories() => Some(MAYBE_FOREIGN),
            Ownership::Assumed | Ownership::Own => None,
        };
        Ok(Checkout {
            unverified_source: unverified_source.map(|cause| Gap::new(self.place(field), "Source", url, cause)),
            ..self.own_checkout()
        })
    }

    /// For a Git source whose object is not in the repository.
    pub fn checkout_of_unknown_url(&self, label: &str, field: &FieldPath) -> Outcome<Checkout> {
        if self.deployer.repository.has_remote() {
            let cause = "it is not defined here, so its URL is not known; give the object with --context";
            return Err(Gap::new(self.place(field), "Source", label, cause).into());
        }
        let unverified_source =
            (!self.references.has_no_repository()).then(|| Gap::new(self.place(field), "Source", label, MAYBE_FOREIGN));
        Ok(Checkout { unverified_source, ..self.own_checkout() })
    }

    pub fn foreign_source(&self, label: &str, field: &FieldPath) -> Failure {
        Gap::new(self.place(field), "Source", label, FOREIGN).into()
    }
}
