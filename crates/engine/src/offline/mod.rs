//! The engine run over files, for `check` and `mutate`.
//!
//! There are two passes, so that no more than a batch of files is ever held as objects. The first, [`Survey`], keeps only
//! CRDs and what rules across objects look at. The second, [`Run`], judges. With rendering, the builds come before
//! both, and their objects stand in for the files that went into them.

mod ansible_kinds;
mod base;
mod changes;
mod duplicates;
mod files;
mod flux_patches;
mod gaps;
mod kind_filter;
mod nearest;
mod objects;
mod overrides;
mod reader;
mod rendered;
mod repeats;
mod rules;
mod survey;
mod uncertain;
mod written;

use std::sync::Arc;

use jiff::Timestamp;
use porteiro_core::value::Value;
use porteiro_core::{Context, Known, PolicySet, RuleResult, TypeName};
use porteiro_input::ReadError;
use porteiro_kubernetes::catalog::Resource;
use rayon::prelude::*;

use self::base::Base;
pub use self::base::Roots;
use self::duplicates::{Definition, Definitions};
pub use self::files::Files;
use self::flux_patches::FluxPatches;
use self::overrides::Overrides;
pub use self::reader::Event;
pub(crate) use self::rules::RULES;
pub use self::survey::Survey;
use crate::admission::{RuleSet, Submitter, Verdict};
use crate::config::Loaded;
use crate::report::{Baseline, ObjectReport};

pub struct Run {
    loaded: Arc<Loaded>,
    known: Known,
    submitter: Submitter,
    now: Timestamp,
    files: Files,
    base: Option<Base>,
    /// The patches of every Flux Kustomization, since none has been applied to a file that is judged as it is written.
    patches_for_files: FluxPatches,
    /// The patches of the Flux Kustomizations that were not followed.
    patches_for_builds: FluxPatches,
    overrides: Overrides,
    /// Whether each report says why the policies decided as they did.
    pub is_traced: bool,
}

/// One object's own verdict, before it is compared with the others'.
struct Judged {
    report: ObjectReport,
    definition: Option<Definition>,
}

impl Run {
    /// `loaded` must have been given the survey's [`Survey::crd_kinds`].
    pub fn new(mut survey: Survey, loaded: Arc<Loaded>, submitter: Submitter, now: Timestamp) -> Run {
        survey.add(
            loaded.rules.policies.lookups_among_inputs().into_iter().chain(loaded.rules.builtin_lookups()).collect(),
        );
        let among_inputs = survey.objects.into_iter().map(|mut object| {
            let namespace = loaded.rules.as_stored(&submitter, &mut object.value);
            (namespace, object)
        });
        let known = Known::of_inputs(among_inputs, loaded.context(&submitter));
        let files = survey.files;
        let kustomizations =
            known.objects("kustomize.toolkit.fluxcd.io", "Kustomization").into_iter().flat_map(|set| set.iter());
        let patches_for_files = FluxPatches::of(kustomizations.map(|(_, object)| &object.value), &files);
        let unfollowed = files.rendering.iter().flat_map(|rendering| &rendering.unfollowed_kustomizations);
        let patches_for_builds = FluxPatches::of(unfollowed, &files);
        Run {
            loaded,
            known,
            submitter,
            now,
            overrides: Overrides::around(&files.sources),
            files,
            base: None,
            patches_for_files,
            patches_for_builds,
            is_traced: false,
        }
    }

    /// From now on, the objects that `base` has are judged as updates. Gives the errors of its files.
    pub fn compare_with(&mut self, base: &Files, roots: Roots) -> std::io::Result<Vec<ReadError>> {
        let (base, errors) = Base::read(self, base, roots)?;
        self.base = Some(base);
        Ok(errors)
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn rules(&self) -> &RuleSet {
        &self.loaded.rules
    }

    /// Judges everything. `sink` gets the files' objects in their order, and then those of the builds.
    pub fn check<E>(
        &self,
        mut baseline: Option<&mut Baseline>,
        mut sink: impl FnMut(Event<ObjectReport>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut settle = |judged: Judged, definitions: &mut Definitions| {
            let mut report = self.report_duplicate(judged, definitions);
            if let Some(baseline) = &mut baseline {
                baseline.suppress_known(&mut report);
            }
            report.recount_policies();
            report
        };
        let (mut definitions, neighbours) = (Definitions::default(), self.index_workloads());
        self.each_written(
            |found, value| self.check_written(found, value, &neighbours),
            |event| {
                if matches!(event, Event::FileDone(_)) {
                    definitions.end_file();
                }
                sink(event.map(|judged| settle(judged, &mut definitions)))
            },
        )?;

        let mut builds = Vec::new();
        for judged in self.each_rendered(|build, object, value| self.check_rendered(build, object, value, &neighbours))
        {
            let (mut reports, mut definitions) = (Vec::new(), Definitions::default());
            for outcome in judged {
                match outcome {
                    Ok(judged) => reports.push(settle(judged, &mut definitions)),
                    Err(error) => sink(Event::Error(error))?,
                }
            }
            builds.push(reports);
        }
        repeats::merge(&mut builds);
        builds.into_iter().flatten().try_for_each(|report| sink(Event::Item(report)))?;
        self.rules()
            .catalog
            .unreadable_schemas()
            .try_for_each(|error| sink(Event::Error(ReadError::new(&error.file, &error.cause))))
    }

    /// Mutates every manifest. `write` runs on many at once; `sink` gets its texts in the order of [`Run::check`].
    pub fn mutate<E>(
        &self,
        server_defaults: bool,
        write: impl Fn(&Value<'_>) -> String + Sync,
        mut sink: impl FnMut(Event<(String, ObjectReport)>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.each_written(
            |found, value| self.mutate_written(found, &value, server_defaults, &write),
            |event| match event {
                Event::Item(None) => Ok(()),
                Event::Item(Some(item)) => sink(Event::Item(item)),
                Event::Error(error) => sink(Event::Error(error)),
                Event::FileDone(skipped) => sink(Event::FileDone(skipped)),
            },
        )?;
        let builds = self
            .each_rendered(|build, object, value| self.mutate_rendered(build, object, &value, server_defaults, &write));
        builds.into_iter().flatten().try_for_each(|outcome| sink(outcome.map_or_else(Event::Error, Event::Item)))
    }

    /// What will be deployed and could not be rendered, each as a report with one note.
    pub fn gaps(&self) -> Vec<ObjectReport> {
        self.files.gaps().par_iter().map(|gap| self.report_gap(gap)).collect()
    }

    fn resource_of(&self, object: &Value<'_>) -> Option<&Resource> {
        self.rules().catalog.by_kind(TypeName::of(object))
    }
}

/// Each policy that applied starts as passed. [`ObjectReport::recount_policies`] sets the others' results.
fn passed_policies(verdict: &Verdict) -> std::collections::BTreeMap<String, RuleResult> {
    verdict.policies.iter().map(|rule| (rule.to_string(), RuleResult::Pass)).collect()
}
