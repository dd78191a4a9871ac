//! Gathers what the jobs gave, and leaves out the builds that others have made pointless.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use porteiro_core::secrets::without_texts;
use porteiro_input::ReadError;
use porteiro_input::trace::Place;

use super::planner::{Controller, Deployer};
use crate::failure::{Failure, Outcome};
use crate::job::Job;
use crate::programs::Program;
use crate::{Build, DeadPath, Gap, Inputs, Rendered, Rendering, Route};

/// Where a deployer is judged.
pub enum Holder {
    /// In a file, as it is written.
    File(Place),
    /// By their positions.
    Build { build: usize, object: usize },
}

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
        let notes = &finished.job.notes;
        self.reached_folders
            .extend(notes.folders.iter().filter(|folder| Some(*folder) != finished.entry.as_ref()).cloned());
        if finished.objects.is_ok() {
            self.used_files.extend(notes.files.iter().cloned());
        }
        self.finished.push(finished);
    }

    /// For a deployer that got no job.
    pub fn add_unplanned(&mut self, failure: Failure, holder: &Holder, deployer: &Deployer) {
        if deployer.controller == Controller::FluxKustomization && matches!(failure, Failure::Gap(_)) {
            self.rendering.unfollowed_kustomizations.push(deployer.value.clone());
        }
        let Failure::DeadPath(dead) = failure else {
            return self.add_failure(failure, &deployer.trail.start(&deployer.value), &deployer.secrets);
        };
        let dead = DeadPath { message: without_texts(&dead.message, &deployer.secrets), ..dead };
        match holder {
            Holder::File(Place { file, at }) => {
                self.rendering.dead_paths.entry((file.shown.clone(), *at)).or_default().push(dead)
            }
            Holder::Build { build, object } => {
                if let Ok(objects) = &mut self.finished[*build].objects {
                    objects[*object].dead_paths.push(dead);
                }
            }
        }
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

    pub fn into_rendering(mut self, inputs: Inputs<'_>) -> Rendering {
        for Finished { job, route, entry, objects, is_replaced } in std::mem::take(&mut self.finished) {
            // A chart may only work as another's dependency, with the values that that one gives it.
            let works_elsewhere = objects.is_err() && entry.is_some() && self.used_files.contains(&job.place.file.path);
            if is_replaced || works_elsewhere || entry.is_some_and(|folder| self.reached_folders.contains(&folder)) {
                continue;
            }
            let notes = job.notes;
            notes.gaps.into_iter().for_each(|gap| self.add_gap(gap, &notes.secret_values));
            match objects {
                Ok(mut objects) => {
                    objects.retain(|object| {
                        let file = object.trail.file();
                        !(inputs.is_excluded)(file.shown.as_ref(), &file.path)
                    });
                    self.rendering.used_files.extend(notes.files);
                    let (namespace, completeness) = (job.namespace, notes.completeness);
                    self.rendering.builds.push(Build {
                        route: route.into(),
                        namespace,
                        is_applied_by_flux: job.post_build.is_some(),
                        completeness,
                        objects,
                    });
                }
                Err(failure) => self.add_failure(failure, &job.place, &notes.secret_values),
            }
        }
        // Each cluster or overlay that shares a base reports its troubles again.
        let Rendering { gaps, errors, .. } = &mut self.rendering;
        let (mut seen_gaps, mut seen_errors) = (HashSet::new(), HashSet::new());
        gaps.retain(|gap| seen_gaps.insert(gap.clone()));
        errors.retain(|error| seen_errors.insert(error.clone()));
        self.rendering
    }
}
