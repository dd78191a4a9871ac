//! A pass over whole objects, from files and builds alike, for the indexes that judging needs.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;

use porteiro_backups::{Fact, Inventory};
use porteiro_core::value::Value;
use porteiro_input::ReadError;
use porteiro_input::trace::Origin;
use porteiro_kubernetes::workload::{Entry, INDEXED_KINDS, Index};
use porteiro_render::Build;
use rayon::prelude::*;

use super::kind_filter::KindFilter;
use super::reader::{self, Found, Screen};
use super::{Event, Files, Run, rendered};
use crate::objects::Subject;

/// An object in the namespace in which it will be.
pub struct Sighting<'s> {
    pub value: Value<'s>,
    /// Empty if its kind has none.
    pub namespace: &'s str,
    pub file: &'s str,
    pub line: usize,
    pub location: Location<'s>,
    /// It may reach its cluster otherwise: an overlay was not rendered, or its template varies by installation.
    pub may_change: bool,
    /// Values from Secrets that may have gone into it.
    pub secrets: Arc<[String]>,
}

/// What tells the same object of two overlays or clusters apart.
#[derive(Clone, Copy)]
pub enum Location<'l> {
    /// Canonical.
    File(&'l Path),
    Build(&'l Build),
}

impl Run {
    pub(super) fn namespace_of<'n>(&'n self, object: &'n Value<'_>) -> &'n str {
        match object.at(&["metadata", "namespace"]).text() {
            _ if self.resource_of(object).is_some_and(|resource| !resource.namespaced) => "",
            "" => &self.submitter.namespace,
            own => own,
        }
    }

    /// `work` runs on many at once. Only texts that are `wanted` are parsed. Gives the errors.
    pub(super) fn each_object<T: Send>(
        &self,
        files: &Files,
        wanted: impl Fn(&str) -> bool + Sync,
        work: impl Fn(Sighting<'_>) -> Option<T> + Sync,
        mut sink: impl FnMut(T),
    ) -> Vec<ReadError> {
        let is_namespaced = |value: &Value<'_>| self.resource_of(value).is_none_or(|resource| resource.namespaced);
        let kustomizations = &files.kustomizations;
        let of_file = |found: &Found<'_>, mut value: Value<'_>| {
            if *found.subject != Subject::Manifest || kustomizations.is_patch(found.source) {
                return None;
            }
            let is_namespaced = is_namespaced(&value);
            kustomizations.transform(found.source, &mut value, is_namespaced);
            work(Sighting {
                namespace: self.namespace_of(&value),
                value: value.borrowed(),
                file: &found.source.name,
                line: found.start.line,
                location: Location::File(&found.source.real_path),
                may_change: found.is_template || kustomizations.has_overlay(found.source),
                secrets: Arc::default(),
            })
        };
        let mut errors = files.build_errors().to_vec();
        let screen = Screen { kustomizations, is_refused: &|object| self.is_refused(object) };
        let Ok(()) = reader::each(&files.sources, screen, &wanted, of_file, |event| {
            match event {
                Event::Item(item) => item.into_iter().for_each(&mut sink),
                Event::Error(error) => errors.push(error),
                Event::FileDone(_) => {}
            }
            Ok::<(), Infallible>(())
        });
        for build in files.builds() {
            let of_build = build.objects.par_iter().filter_map(|object| {
                let value = rendered::as_applied(build, object, is_namespaced);
                let start = object.trail.start(&value);
                work(Sighting {
                    namespace: self.namespace_of(&value),
                    value: value.borrowed(),
                    file: &start.file.shown,
                    line: start.at.line,
                    location: Location::Build(build),
                    may_change: matches!(&object.trail.origin, Origin::Template(template) if template.varies_by_installation()),
                    secrets: object.secrets.clone(),
                })
            });
            of_build.collect::<Vec<T>>().into_iter().for_each(&mut sink);
        }
        errors
    }

    /// What decides backups, in the context and then the inputs. With the errors of those.
    pub fn backup_inventory(&self) -> (Inventory, Vec<ReadError>) {
        let mut inventory = Inventory::of_files();
        for (namespace, object) in self.loaded.context(&self.submitter) {
            inventory.add(Fact::of(&namespace, &object.value, false));
        }
        let work = |seen: Sighting<'_>| {
            // A kind that is not known may be cluster-scoped, so it is not taken to be in the default namespace.
            let is_placed =
                self.resource_of(&seen.value).is_some() || !seen.value.at(&["metadata", "namespace"]).is_null();
            Some(Fact::of(if is_placed { seen.namespace } else { "" }, &seen.value, false))
        };
        let errors = self.each_object(&self.files, |_| true, work, |fact| inventory.add(fact));
        if self.files.rendering.is_some() {
            inventory.set_unrendered(self.files.gaps().iter().map(|gap| format!("{} {}", gap.kind, gap.name)));
        }
        (inventory, errors)
    }

    /// What the `workload` rules know of the inputs and the context.
    pub(super) fn index_workloads(&self) -> Index {
        let entry_of = |namespace: &str, value: &Value<'_>| Entry::of(self.resource_of(value)?, namespace, value);
        let mut index = Index::default();
        index.extend(
            self.loaded.context(&self.submitter).filter_map(|(namespace, object)| entry_of(&namespace, &object.value)),
        );
        let kinds = KindFilter::new(INDEXED_KINDS);
        let work = |seen: Sighting<'_>| {
            let mut entry = entry_of(seen.namespace, &seen.value)?;
            entry.is_open |= seen.may_change;
            Some(entry)
        };
        // The pass that judges reports the errors.
        self.each_object(&self.files, |text| kinds.may_be_in(text), work, |entry| index.extend([entry]));
        index
    }
}
