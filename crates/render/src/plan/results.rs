//! Gathers what the jobs gave, and leaves out the builds that others have made pointless.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use porteiro_core::secrets::without_texts;
use porteiro_core::value::Value;
use porteiro_input::ReadError;
use porteiro_input::trace::{Origin, Place};

use super::deployer::{Controller, Deployer};
use crate::failure::{Failure, Outcome};
use crate::job::{Job, Recipe};
use crate::programs::Program;
use crate::{Build, DeadPath, Gap, Rendered, Rendering, Route};

pub struct Finished {
    pub job: Job,
    pub route: Route,
    /// The folder of a kustomization or chart that was built by itself.
    pub entry: Option<PathBuf>,
    pub objects: Outcome<Vec<Rendered>>,
    /// The same deployer was built again, with other settings.
    pub is_replaced: bool,
}

#[derive(Default)]
pub struct Results {
    finished: Vec<Finished>,
    /// The folders that were built as part of something else, whether or not that worked.
    reached_folders: HashSet<PathBuf>,
    /// The files that went into a build that worked.
    used_files: HashSet<PathBuf>,
    /// By the canonical path of the deployer's file, each with the deployer's `spec`.
    dead_paths: HashMap<PathBuf, Vec<(Value<'static>, DeadPath)>>,
    rendering: Rendering,
    missing_programs: Vec<Program>,
}

impl Results {
    pub fn len(&self) -> usize {
        self.finished.len()
    }

    pub fn has_reached(&self, path: &Path, is_file: bool) -> bool {
        if is_file { self.used_files.contains(path) } else { self.reached_folders.contains(path) }
    }

    pub fn add(&mut self, finished: Finished) {
        let record = &finished.job.record;
        self.reached_folders
            .extend(record.folders.iter().filter(|folder| Some(*folder) != finished.entry.as_ref()).cloned());
        if finished.objects.is_ok() {
            self.used_files.extend(record.files.iter().cloned());
        }
        self.finished.push(finished);
    }

    /// For a deployer that got no job.
    pub fn add_unplanned(&mut self, failure: Failure, deployer: &Deployer) {
        if deployer.controller == Controller::FluxKustomization && matches!(failure, Failure::Gap(_)) {
            self.rendering.unfollowed_kustomizations.push(deployer.value.clone());
        }
        let Failure::DeadPath(dead) = failure else {
            return self.add_failure(failure, &deployer.trail.start(&deployer.value), &deployer.secrets);
        };
        let dead = DeadPath { message: without_texts(&dead.message, &deployer.secrets), ..dead };
        let (start, spec) = (deployer.trail.start(&deployer.value), deployer.value.get("spec"));
        if matches!(&deployer.trail.origin, Origin::Document(document) if document.value().get("spec") == spec) {
            add_once(self.rendering.dead_paths.entry((start.file.shown.clone(), start.at)).or_default(), &dead);
        }
        add_once(self.dead_paths.entry(start.file.path).or_default(), &(spec.clone(), dead));
    }

    pub fn add_error(&mut self, error: ReadError) {
        self.rendering.errors.push(error);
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

    pub fn into_rendering(mut self, is_excluded: impl Fn(&Path) -> bool) -> Rendering {
        for Finished { job, route, entry, objects, is_replaced } in std::mem::take(&mut self.finished) {
            // A chart may only work as another's dependency, with the values that that one gives it.
            let works_elsewhere = objects.is_err() && entry.is_some() && self.used_files.contains(&job.place.file.path);
            if is_replaced || works_elsewhere || entry.is_some_and(|folder| self.reached_folders.contains(&folder)) {
                continue;
            }
            let record = job.record;
            record.gaps.into_iter().for_each(|gap| self.add_gap(gap, &record.secret_values));
            match objects {
                Ok(mut objects) => {
                    objects.iter_mut().for_each(|object| self.attach_dead_paths(object));
                    if let Recipe::Kustomize(target) = &job.recipe
                        && target.generated_resources.is_some()
                    {
                        self.rendering.scanned_folders.insert(target.folder.clone());
                    }
                    self.rendering.used_files.extend(record.files);
                    let (namespace, completeness) = (job.namespace, record.completeness);
                    self.rendering.builds.push(Build {
                        route: route.into(),
                        namespace,
                        is_applied_by_flux: job.post_build.is_some(),
                        completeness,
                        objects,
                    });
                }
                Err(failure) => self.add_failure(failure, &job.place, &record.secret_values),
            }
        }
        self.rendering.excluded_files =
            self.rendering.used_files.iter().filter(|file| is_excluded(file)).cloned().collect();
        // Each cluster or overlay that shares a base reports its troubles again.
        let Rendering { gaps, errors, .. } = &mut self.rendering;
        let (mut seen_gaps, mut seen_errors) = (HashSet::new(), HashSet::new());
        gaps.retain(|gap| seen_gaps.insert(gap.clone()));
        errors.retain(|error| seen_errors.insert(error.clone()));
        self.rendering
    }
}

fn add_once<T: PartialEq + Clone>(list: &mut Vec<T>, item: &T) {
    if !list.contains(item) {
        list.push(item.clone());
    }
}
