//! Gathers what the jobs gave into a [`Rendering`].

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::secrets::without_texts;
use porteiro_core::value::Value;
use porteiro_input::ReadError;
use porteiro_input::trace::{Origin, Place};

use super::deployer::{Controller, Deployer};
use super::references::Lineage;
use super::selection::Selection;
use crate::failure::{Failure, Outcome};
use crate::job::{Job, Recipe};
use crate::programs::Program;
use crate::{Build, DeadPath, Gap, Inputs, Rendered, Rendering, Route};

/// How Helm words a template's call of `required` or `fail`, and its use of a value that is not set.
const WANTS_VALUES: [&str; 4] =
    ["execution error at", "nil pointer evaluating", "invalid value; expected", "got interface {}"];

pub struct Finished {
    pub job: Job,
    pub route: Route,
    pub lineage: Lineage,
    /// A kustomization or chart that was built by itself.
    pub is_entry: bool,
    pub objects: Outcome<Vec<Rendered>>,
    /// The same deployer was built again, with other settings.
    pub is_replaced: bool,
}

impl Finished {
    /// The folders that it took in, whether or not that worked, without an entry's own.
    pub fn other_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.job.record.folders.iter().filter(|folder| !self.is_entry || **folder != self.lineage.path)
    }
}

#[derive(Default)]
pub struct Results {
    finished: Vec<Finished>,
    /// The deployers that got no job.
    unplanned: Vec<(Failure, Arc<Deployer>)>,
    reached_folders: HashSet<PathBuf>,
    /// The files that went into a build that worked.
    used_files: HashSet<PathBuf>,
    errors: Vec<ReadError>,
}

impl Results {
    pub fn len(&self) -> usize {
        self.finished.len()
    }

    pub fn has_reached(&self, path: &Path, is_file: bool) -> bool {
        if is_file { self.used_files.contains(path) } else { self.reached_folders.contains(path) }
    }

    pub fn add(&mut self, finished: Finished) {
        self.reached_folders.extend(finished.other_folders().cloned());
        if finished.objects.is_ok() {
            self.used_files.extend(finished.job.record.files.iter().cloned());
        }
        self.finished.push(finished);
    }

    pub fn add_unplanned(&mut self, failure: Failure, deployer: Arc<Deployer>) {
        self.unplanned.push((failure, deployer));
    }

    pub fn add_error(&mut self, error: ReadError) {
        self.errors.push(error);
    }

    pub fn into_rendering(self, inputs: Inputs<'_>) -> Rendering {
        let selection = Selection::of(&self.finished, inputs);
        let mut collector = Collector::default();
        collector.rendering.errors = self.errors;
        for (failure, deployer) in self.unplanned {
            collector.add_unplanned(failure, &deployer, selection.keeps_all_of(&deployer.lineage));
        }
        self.finished.into_iter().filter(|build| selection.keeps(build)).for_each(|build| collector.add_build(build));
        collector.finish()
    }
}

#[derive(Default)]
struct Collector {
    rendering: Rendering,
    /// By the canonical path of the deployer's file, each with the deployer's `spec`.
    dead_paths: HashMap<PathBuf, Vec<(Value<'static>, DeadPath)>>,
    missing_programs: Vec<Program>,
}

impl Collector {
    fn add_unplanned(&mut self, failure: Failure, deployer: &Deployer, is_kept: bool) {
        if deployer.controller == Controller::FluxKustomization && matches!(failure, Failure::Gap(_)) {
            self.rendering.unfollowed_kustomizations.push(deployer.value.clone());
        }
        let (start, spec) = (deployer.trail.start(&deployer.value), deployer.value.get("spec"));
        match failure {
            _ if !is_kept => {}
            Failure::DeadPath(dead) => {
                let dead = DeadPath { message: without_texts(&dead.message, &deployer.secrets), ..dead };
                if matches!(&deployer.trail.origin, Origin::Document(document) if document.value().get("spec") == spec)
                {
                    add_once(self.rendering.dead_paths.entry((start.file.shown.clone(), start.at)).or_default(), &dead);
                }
                add_once(self.dead_paths.entry(start.file.path).or_default(), &(spec.clone(), dead));
            }
            failure => self.add_failure(failure, &start, &deployer.secrets),
        }
    }

    fn add_build(&mut self, Finished { job, route, is_entry, objects, .. }: Finished) {
        let record = job.record;
        record.gaps.into_iter().for_each(|gap| self.add_gap(gap, &record.secret_values));
        let mut objects = match objects {
            Ok(objects) => objects,
            Err(failure) => {
                let wants_values = matches!(&failure, Failure::Error(error) if WANTS_VALUES.iter().any(|words| error.message.contains(words)));
                if is_entry && wants_values && matches!(job.recipe, Recipe::Helm(..)) {
                    self.rendering.charts_without_values.push(route.entry.path);
                }
                return self.add_failure(failure, &job.place, &record.secret_values);
            }
        };
        objects.iter_mut().for_each(|object| self.attach_dead_paths(object));
        if let Recipe::Kustomize(target) = &job.recipe
            && target.generated_resources.is_some()
        {
            self.rendering.scanned_folders.insert(target.folder.clone());
        }
        self.rendering.used_files.extend(record.files);
        self.rendering.builds.push(Build {
            route: route.into(),
            namespace: job.namespace,
            applier: job.applier,
            is_applied_by_flux: job.post_build.is_some(),
            keeps_variables: job.post_build.is_some_and(|post_build| post_build.substitutes_nothing()),
            completeness: record.completeness,
            objects,
        });
    }

    /// The build in which a deployer was first seen may have been dropped, so it is sought in those that remain.
    fn attach_dead_paths(&self, object: &mut Rendered) {
        let Some(of_file) = self.dead_paths.get(&object.trail.file().path) else { return };
        let own = of_file.iter().filter(|(spec, _)| spec == object.value().get("spec"));
        object.dead_paths = own.map(|(_, dead)| dead.clone()).collect();
    }

    fn add_failure(&mut self, failure: Failure, place: &Place, secrets: &[String]) {
        let error = match failure {
            Failure::Gap(gap) => return self.add_gap(*gap, secrets),
            Failure::MissingProgram(program) if self.missing_programs.contains(&program) => return,
            Failure::MissingProgram(program) => {
                self.missing_programs.push(program);
                place.error(format!("this needs {}, which was not found; {}", program.name(), program.how_to_install()))
            }
            Failure::Error(error) => error,
            Failure::Rejected(_, message) | Failure::Stopped(message) | Failure::DeadPath(DeadPath { message, .. }) => {
                place.error(message)
            }
        };
        self.rendering.errors.push(ReadError { message: without_texts(&error.message, secrets), ..error });
    }

    fn add_gap(&mut self, gap: Gap, secrets: &[String]) {
        self.rendering.gaps.push(Gap { name: without_texts(&gap.name, secrets), ..gap });
    }

    /// Each cluster or overlay that shares a base has reported its troubles again.
    fn finish(mut self) -> Rendering {
        let (mut seen_gaps, mut seen_errors) = (HashSet::new(), HashSet::new());
        self.rendering.gaps.retain(|gap| seen_gaps.insert(gap.clone()));
        self.rendering.errors.retain(|error| {
            let cause = error.message.split_once(" says: ").map_or(error.message.as_str(), |(_, cause)| cause);
            seen_errors.insert((error.file.clone(), error.at, cause.to_owned()))
        });
        self.rendering
    }
}

fn add_once<T: PartialEq + Clone>(list: &mut Vec<T>, item: &T) {
    if !list.contains(item) {
        list.push(item.clone());
    }
}
