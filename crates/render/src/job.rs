//! One build: what to run, and what becomes of its output.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::syntax::text::shorten;
use porteiro_core::value::{FieldPath, Value};
use porteiro_input::trace::{FileName, Origin, Place, Trail};
use porteiro_input::{Chunk, parse_yaml};

use crate::failure::{Failure, Outcome};
use crate::files::Files;
use crate::flux::PostBuild;
use crate::helm::{ChartCache, Release};
use crate::kustomize::{self, Overlay};
use crate::programs::{Network, Program, Programs};
use crate::stage::Stage;
use crate::tree::Tree;
use crate::{Completeness, Gap, Rendered, Settings, secrets};

/// Of a program's message.
const LONGEST_MESSAGE: usize = 2000;

const FAILS_WITHOUT_THE_REST: &str = "it does not build without parts that porteiro does not have";

/// What all jobs share.
pub struct Tools<'t> {
    pub settings: &'t Settings,
    pub programs: Programs<'t>,
    pub files: Files,
    pub charts: ChartCache,
    /// For `.Capabilities.APIVersions`.
    pub api_versions: Vec<String>,
}

impl Tools<'_> {
    /// What a report calls a file or folder of `tree`.
    pub fn name(&self, tree: &Tree, path: &Path) -> FileName {
        self.files.name(tree.original(path))
    }
}

pub struct Job {
    pub recipe: Recipe,
    /// Where its failure is reported.
    pub place: Place,
    /// For objects that name none.
    pub namespace: Option<String>,
    /// Set for a Flux Kustomization.
    pub post_build: Option<PostBuild>,
    /// What planning has found out already.
    pub notes: Notes,
}

pub enum Recipe {
    Kustomize(Box<kustomize::Target>),
    /// With Flux's post-renderers.
    Helm(Box<Release>, Vec<Overlay>),
    /// Manifests that are applied as they are.
    Files(Vec<FileName>),
}

/// What a job learns beside its objects. It is kept even if the job fails.
#[derive(Clone, Default)]
pub struct Notes {
    /// The canonical paths of the repository's files that went into it.
    pub files: Vec<PathBuf>,
    /// Those of its kustomizations' and charts' folders.
    pub folders: Vec<PathBuf>,
    pub gaps: Vec<Gap>,
    pub completeness: Completeness,
    /// Something was left out or is not known, so a program's refusal proves nothing.
    pub may_fail: bool,
    /// The source also has files of other repositories, so a missing one proves nothing.
    pub may_lack_files: bool,
    /// Values from Secrets, which may have gone into any object.
    pub secret_values: Vec<String>,
    /// Further texts that a program's message must not repeat.
    pub secret_inputs: Vec<String>,
}

impl Notes {
    /// The build goes on without the part that `gap` names.
    pub fn leave_out(&mut self, gap: Gap, completeness: Completeness) {
        self.gaps.push(gap);
        self.may_fail = true;
        self.completeness = self.completeness.max(completeness);
    }
}

/// One object, as a program printed it.
pub struct Printed {
    pub value: Value<'static>,
    /// Its YAML, on which Flux's variables and a further run of Kustomize work.
    pub text: String,
    pub duplicate_keys: Vec<FieldPath>,
    pub trail: Trail,
    /// Whether Kustomize's origin annotation is there only because porteiro asked for it.
    pub has_added_origin: bool,
}

impl Printed {
    /// The objects of one document of a program's output, with the items of a `List` in its place.
    pub fn read(program: Program, chunk: &Chunk<'_>, origin: &Origin) -> Outcome<Vec<Printed>> {
        let mut objects = Vec::new();
        for document in chunk.parse() {
            let document =
                document.map_err(|error| Failure::Rejected(program, format!("it printed {}", error.message)))?;
            let printed = |value: &Value<'_>, text: String, duplicate_keys| Printed {
                value: value.to_static(),
                text,
                duplicate_keys,
                trail: Trail::of(origin.clone()),
                has_added_origin: false,
            };
            let value = &document.value;
            match value.get("items").as_list().filter(|_| value.get("kind").text().ends_with("List")) {
                Some(items) => objects.extend(items.iter().map(|item| printed(item, item.to_string(), Vec::new()))),
                None => objects.push(printed(value, chunk.text.to_owned(), document.duplicate_keys)),
            }
        }
        Ok(objects)
    }
}

/// Runs a program on `stage`, and takes the secrets out of its message if it refuses.
pub fn run_program(
    tools: &Tools<'_>,
    program: Program,
    arguments: &[String],
    stage: &Stage,
    network: Network,
    notes: &Notes,
) -> Outcome<Arc<str>> {
    tools.programs.run(program, arguments, stage, network).map_err(|failure| {
        let Failure::Rejected(_, message) = &failure else { return failure };
        let mut hidden = [&notes.secret_values[..], &notes.secret_inputs].concat();
        for document in stage.texts().filter_map(|text| parse_yaml(&text).ok()).flatten() {
            secrets::collect(&document, &mut hidden);
        }
        Failure::Rejected(program, secrets::masked_message(message, &hidden))
    })
}

impl Job {
    pub fn new(recipe: Recipe, place: Place) -> Job {
        Job { recipe, place, namespace: None, post_build: None, notes: Notes::default() }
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
                if self.notes.may_fail {
                    Gap { detail: Some(says), ..Gap::new(self.place.clone(), "Build", subject, FAILS_WITHOUT_THE_REST) }
                        .into()
                } else {
                    self.place.error(format!("{subject} does not build; {says}")).into()
                }
            }
            Failure::Stopped(cause) => self.place.error(format!("{subject} is not built: {cause}")).into(),
            other => other,
        })
    }

    fn build(&mut self, tools: &Tools<'_>) -> Outcome<Vec<Rendered>> {
        let notes = &mut self.notes;
        let printed = match &self.recipe {
            Recipe::Kustomize(target) => kustomize::build(tools, target, &self.place, notes)?,
            Recipe::Helm(release, post_renderers) => {
                let mut printed = release.render(tools, notes)?;
                for overlay in post_renderers {
                    printed = kustomize::post_render(tools, printed, overlay, &self.place, notes)?;
                }
                printed
            }
            Recipe::Files(files) => read_files(tools, files, notes)?,
        };
        let secrets: Arc<[String]> = notes.secret_values.clone().into();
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

fn read_files(tools: &Tools<'_>, files: &[FileName], notes: &mut Notes) -> Outcome<Vec<Printed>> {
    let mut objects = Vec::new();
    for file in files {
        // A file that is broken, or holds anything else, is left to be reported like any other.
        let Ok(documents) = tools.files.documents(file) else { continue };
        let has = |key: &str| documents.iter().all(|document| !document.value().get(key).text().is_empty());
        if has("apiVersion") && has("kind") {
            notes.files.push(file.path.clone());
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
