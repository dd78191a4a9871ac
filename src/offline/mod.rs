//! The engine run over files, for `check` and `mutate`.
//!
//! There are two passes, so that no more than a batch of files is ever held. The first keeps only
//! CRDs and what rules across objects look at; the second judges.

#[cfg(fuzzing)]
mod fuzzing;
mod judge;
mod reader;

use std::path::PathBuf;

use anyhow::Context as _;
use memchr::memmem::Finder;

pub use reader::{Event, Found};

use crate::catalog::Resource;
use crate::config::Sources;
use crate::engine::{Known, KnownObject, Origin, RuleSet, Submission, Submitter, TypeName};
use crate::input::{Discovery, Kustomizations, ReadError, Source, Subject};
use crate::packs::Packs;
use crate::value::Value;

#[derive(clap::Args)]
pub struct Inputs {
    /// Files, folders, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Leave out files and folders that match this glob (repeatable)
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Treat named files as those in a folder: skip what is not a manifest, even if that is everything
    #[arg(long)]
    pub skip_non_manifests: bool,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = Submitter::NAMESPACE)]
    namespace: String,
    /// The user whom policies and exceptions see
    #[arg(long = "as", value_name = "USER", default_value = Submitter::USER)]
    user: String,
    /// A group of that user (repeatable)
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<String>,
}

pub struct Run {
    pub rules: RuleSet,
    pub warnings: Vec<String>,
    known: Known,
    submitter: Submitter,
    sources: Vec<Source>,
    discovery_errors: Vec<ReadError>,
    kustomizations: Kustomizations,
}

impl Run {
    /// Finds the files, makes the first pass and loads the rules.
    pub fn prepare(inputs: &Inputs, rule_sources: &Sources) -> anyhow::Result<Run> {
        let (mut sources, discovery_errors) =
            Discovery::excluding(&inputs.exclude).context("--exclude")?.find(&inputs.paths);
        if inputs.skip_non_manifests {
            sources.iter_mut().for_each(|source| source.is_named = false);
        }
        let kustomizations = Kustomizations::around(&sources);
        let (crd_kinds, surveyed) = survey(&sources, &kustomizations);
        let loaded = rule_sources.load_with(crd_kinds)?;

        let submitter = Submitter::new(&inputs.user, &inputs.groups, &inputs.namespace);
        let among_inputs =
            surveyed.into_iter().map(|mut object| (loaded.rules.as_stored(&submitter, &mut object.value), object));
        let known = Known::over(among_inputs, loaded.context(&submitter));
        Ok(Run {
            rules: loaded.rules,
            warnings: loaded.warnings,
            known,
            submitter,
            sources,
            discovery_errors,
            kustomizations,
        })
    }

    pub fn files(&self) -> usize {
        self.sources.len()
    }

    /// The second pass. `work` runs on many items at once; `sink` gets the results in the files' order.
    pub fn each<T: Send, E>(
        &self,
        work: impl Fn(&Found<'_>, Value<'_>) -> T + Sync,
        mut sink: impl FnMut(Event<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.discovery_errors.iter().cloned().map(Event::Error).try_for_each(&mut sink)?;
        reader::each(&self.sources, |_| true, work, sink)
    }

    fn submission<'s>(&'s self, found: &'s Found<'_>) -> Submission<'s> {
        let is_patch = self.kustomizations.is_patch(found.source);
        let origin = if is_patch || *found.subject == Subject::Partial { Origin::Partial } else { Origin::File };
        Submission {
            origin,
            is_patch,
            place: &found.source.name,
            duplicate_keys: &found.duplicate_keys,
            ..Submission::create(&self.submitter)
        }
    }
}

/// The first pass: the kinds that CRDs define, and the objects that other objects' rules look at.
fn survey(sources: &[Source], kustomizations: &Kustomizations) -> (Vec<Resource>, Vec<KnownObject>) {
    let crd = TypeName::new("apiextensions.k8s.io/v1", "CustomResourceDefinition");
    let kinds: Vec<TypeName<'_>> = Packs::default().reads().chain([crd, TypeName::new("v1", "Namespace")]).collect();
    // Parsing is most of the cost, and a chunk that does not spell a kind out cannot be of it.
    let finders: Vec<Finder<'_>> = kinds.iter().map(|kind| Finder::new(kind.name)).collect();
    let may_matter = |text: &str| finders.iter().any(|finder| finder.find(text.as_bytes()).is_some());
    let keep = |found: &Found<'_>, value: Value<'_>| {
        let kind = TypeName::of(&value);
        let matters = *found.subject == Subject::Manifest
            && kinds.iter().any(|wanted| (wanted.group, wanted.name) == (kind.group, kind.name));
        match kind {
            _ if !matters || kustomizations.is_patch(found.source) => (Vec::new(), None),
            _ if kind.name == crd.name => (Resource::from_crd(&value), None),
            _ => (Vec::new(), Some(KnownObject { value: value.to_static(), place: found.source.name.clone() })),
        }
    };
    let (mut resources, mut objects) = (Vec::new(), Vec::new());
    let Ok(()) = reader::each(sources, may_matter, keep, |event| {
        // Errors are the second pass's to report.
        if let Event::Item((kinds, object)) = event {
            resources.extend(kinds);
            objects.extend(object);
        }
        Ok::<(), std::convert::Infallible>(())
    });
    (resources, objects)
}
