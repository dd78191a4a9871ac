//! One build: what to run, and what becomes of its output.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::syntax::text::shorten;
use porteiro_input::trace::{FileName, Origin, Place, Trail};

use crate::failure::{Failure, Outcome};
use crate::flux::PostBuild;
use crate::helm::Release;
use crate::kustomize::{self, ControllerEdits};
use crate::printed::Printed;
use crate::tools::Tools;
use crate::{Applier, Completeness, Gap, Rendered};

/// How many characters of a program's message are shown.
const LONGEST_MESSAGE: usize = 2000;

const FAILS_WITHOUT_THE_REST: &str = "its build failed, perhaps for want of a remote base, a chart or a value; \
                                      supply those with --allow-downloads or --context";

/// Kustomize and Helm say these of a file's own syntax, which nothing that is missing could put right.
const SYNTAX_ERRORS: [&str; 2] = ["invalid Kustomization", "parse error at"];

pub struct Job {
    pub recipe: Recipe,
    /// Where its failure is reported.
    pub place: Place,
    /// The namespace of objects that name none.
    pub namespace: Option<String>,
    pub applier: Applier,
    /// Set for a Flux Kustomization.
    pub post_build: Option<PostBuild>,
    /// What planning has found out already.
    pub record: BuildRecord,
}

pub enum Recipe {
    Kustomize(Box<kustomize::Target>),
    /// With Flux's post-renderers.
    Helm(Box<Release>, Vec<ControllerEdits>),
    /// Manifests that are applied as they are.
    Files(Vec<FileName>),
}

/// What a job learns beside its objects. It is kept even if the job fails.
#[derive(Clone, Default)]
pub struct BuildRecord {
    /// The canonical paths of the repository's files that went into it.
    pub files: Vec<PathBuf>,
    /// The canonical folders of the kustomizations and charts that went into it.
    pub folders: Vec<PathBuf>,
    pub gaps: Vec<Gap>,
    pub completeness: Completeness,
    /// Something was left out or is not known, so a program's refusal proves nothing.
    pub has_missing_inputs: bool,
    /// The source also has files of other repositories, so a missing one proves nothing.
    pub may_lack_files: bool,
    /// Where the program says that its input is wrong.
    pub broken_at: Option<Place>,
    /// Values from Secrets, which may have gone into any object.
    pub secret_values: Vec<String>,
    /// Further texts that a program's message must not repeat.
    pub secret_inputs: Vec<String>,
}

impl BuildRecord {
    /// The build goes on without the part that `gap` names.
    pub fn leave_out(&mut self, gap: Gap, completeness: Completeness) {
        self.gaps.push(gap);
        self.has_missing_inputs = true;
        self.completeness = self.completeness.max(completeness);
    }
}

impl Job {
    pub fn new(recipe: Recipe, place: Place) -> Job {
        let applier = Applier { is_client_side: !matches!(recipe, Recipe::Helm(..)), is_forced: false };
        Job { recipe, place, applier, namespace: None, post_build: None, record: BuildRecord::default() }
    }

    /// The folder of the repository that it builds, if there is one.
    pub fn folder(&self) -> Option<&Path> {
        match &self.recipe {
            Recipe::Kustomize(target) => Some(target.tree.original(&target.folder)),
            Recipe::Helm(release, _) => release.folder(),
            Recipe::Files(_) => None,
        }
    }

    /// `subject` is what a message calls the build.
    pub fn run(&mut self, tools: &Tools<'_>, subject: &str) -> Outcome<Vec<Rendered>> {
        self.build(tools).map_err(|failure| match failure {
            Failure::Rejected(program, message) => {
                let says = format!("{} says: {}", program.name(), shorten(&message, LONGEST_MESSAGE));
                if self.record.has_missing_inputs
                    && !SYNTAX_ERRORS
                        .iter()
                        .any(|words| message.starts_with(words) || message.contains(&format!(": {words}")))
                {
                    Gap {
                        detail: Some(says),
                        ..Gap::new(
                            self.place.clone(),
                            "Build",
                            subject.split(',').next().unwrap_or(subject),
                            FAILS_WITHOUT_THE_REST,
                        )
                    }
                    .into()
                } else {
                    self.record
                        .broken_at
                        .as_ref()
                        .unwrap_or(&self.place)
                        .error(format!("{subject} does not build; {says}"))
                        .into()
                }
            }
            Failure::Stopped(cause) => self.place.error(format!("{subject} is not built: {cause}")).into(),
            other => other,
        })
    }

    fn build(&mut self, tools: &Tools<'_>) -> Outcome<Vec<Rendered>> {
        let record = &mut self.record;
        let printed = match &self.recipe {
            Recipe::Kustomize(target) => kustomize::build(tools, target, &self.place, record)?,
            Recipe::Helm(release, post_renderers) => {
                let mut printed = release.render(tools, record)?;
                for edits in post_renderers {
                    printed = kustomize::post_render(tools, printed, edits, &self.place, record)?;
                }
                printed
            }
            Recipe::Files(files) => read_files(tools, files, record)?,
        };
        let secrets: Arc<[String]> = record.secret_values.clone().into();
        printed.into_iter().map(|object| self.finish(object, &secrets)).collect()
    }

    fn finish(&self, mut object: Printed, secrets: &Arc<[String]>) -> Outcome<Rendered> {
        let applied =
            self.post_build.as_ref().map(|post_build| post_build.apply(&mut object)).transpose()?.unwrap_or_default();
        if object.has_added_origin {
            kustomize::remove_origin(&mut object.value);
        }
        Ok(Rendered {
            json: object.value.to_string(),
            trail: object.trail,
            duplicate_keys: object.duplicate_keys,
            retyped: applied.retyped,
            dead_paths: Vec::new(),
            secrets: if applied.secrets.is_empty() {
                secrets.clone()
            } else {
                [&secrets[..], &applied.secrets].concat().into()
            },
        })
    }
}

fn read_files(tools: &Tools<'_>, files: &[FileName], record: &mut BuildRecord) -> Outcome<Vec<Printed>> {
    let mut objects = Vec::new();
    for file in files {
        // A file that is broken, or holds anything else, is left to be reported like any other.
        let Ok(documents) = tools.files.documents(file) else { continue };
        let has = |key: &str| documents.iter().all(|document| !document.value().get(key).text().is_empty());
        if has("apiVersion") && has("kind") {
            record.files.push(file.path.clone());
            objects.extend(documents.iter().map(|document| Printed {
                value: document.value().clone(),
                text: String::new(),
                duplicate_keys: document.duplicate_keys().to_vec(),
                trail: Trail::of(Origin::Document(document.clone())),
                has_added_origin: false,
            }));
        }
    }
    Ok(objects)
}
