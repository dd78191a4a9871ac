//! The first pass: the kinds that CRDs define, and the objects that other objects' rules look at.

use std::convert::Infallible;

use porteiro_core::value::Value;
use porteiro_core::{KnownObject, Lookup, TypeName};
use porteiro_input::kustomize::set_namespace;
use porteiro_kubernetes::catalog::Resource;
use porteiro_packs::Packs;
use rayon::prelude::*;

use super::kind_filter::KindFilter;
use super::reader::{self, Found, Screen};
use super::{Event, Files, rendered};
use crate::objects::{Subject, Template};

pub struct Survey {
    /// The kinds that the CRDs among the files define.
    pub crd_kinds: Vec<Resource>,
    /// In the order of their places.
    pub(super) objects: Vec<KnownObject>,
    pub(super) files: Files,
}

enum Kept {
    Kinds(Vec<Resource>),
    Object(KnownObject),
}

struct Wanted {
    /// Set while their kinds are collected.
    crds: Option<Lookup>,
    /// With the CRDs.
    all: Vec<Lookup>,
}

impl Survey {
    pub fn of(files: Files) -> Survey {
        let crds = Lookup::optional("apiextensions.k8s.io/v1", "CustomResourceDefinition");
        let wanted = Wanted { all: always_kept().into_iter().chain([crds.clone()]).collect(), crds: Some(crds) };

        let (mut crd_kinds, mut objects) = (Vec::new(), Vec::new());
        for kept in wanted.in_files(&files).into_iter().chain(wanted.in_builds(&files)) {
            match kept {
                Kept::Kinds(kinds) => crd_kinds.extend(kinds),
                Kept::Object(object) => objects.push(object),
            }
        }
        // The last CRD of a kind counts. A repository may keep old releases, and fields are added more often than removed.
        crd_kinds.sort_by_key(Resource::schema_length);
        objects.sort_by(|one, other| one.place.cmp(&other.place));
        Survey { crd_kinds, objects, files }
    }

    /// Policies are loaded after the first pass, since they need its CRDs. What they look up takes another.
    pub(super) fn add(&mut self, mut lookups: Vec<Lookup>) {
        let kept = always_kept();
        lookups.retain(|lookup| !kept.iter().any(|kept| kept.is_of(lookup.type_name())));
        if lookups.is_empty() {
            return;
        }
        let wanted = Wanted { all: lookups, crds: None };
        for kept in wanted.in_files(&self.files).into_iter().chain(wanted.in_builds(&self.files)) {
            if let Kept::Object(object) = kept {
                self.objects.push(object);
            }
        }
        self.objects.sort_by(|one, other| one.place.cmp(&other.place));
    }
}

fn always_kept() -> Vec<Lookup> {
    Packs::default().lookups_in_files().chain([Lookup::optional("v1", "Namespace")]).collect()
}

impl Wanted {
    fn defines_kinds(&self, value: &Value<'_>) -> bool {
        self.crds.as_ref().is_some_and(|crds| crds.is_of(TypeName::of(value)))
    }

    fn keep(&self, value: &Value<'_>, place: impl FnOnce() -> String) -> Option<Kept> {
        let kind = TypeName::of(value);
        if self.defines_kinds(value) {
            return Some(Kept::Kinds(Resource::from_crd(value)));
        }
        let is_wanted = self.all.iter().any(|lookup| lookup.is_of(kind));
        is_wanted.then(|| Kept::Object(KnownObject { value: value.to_static(), place: place() }))
    }

    fn in_files(&self, files: &Files) -> Vec<Kept> {
        let kustomizations = &files.kustomizations;
        let kinds = KindFilter::new(self.all.iter().map(|lookup| lookup.kind.as_str()));
        let keep = |found: &Found<'_>, mut value: Value<'_>| {
            if *found.subject != Subject::Manifest || kustomizations.is_patch(found.source) {
                return Vec::new();
            }
            let (place, namespaces) = (|| found.source.name.clone(), kustomizations.namespaces(found.source));
            if namespaces.is_empty() || self.defines_kinds(&value) {
                return self.keep(&value, place).into_iter().collect();
            }
            // Each overlay makes its own copy, and one with no namespace leaves the object where it is.
            let mut copies: Vec<Kept> = self.keep(&value, place).into_iter().collect();
            for namespace in namespaces {
                if value.at(&["metadata", "namespace"]).text() != namespace {
                    set_namespace(&mut value, namespace, true);
                    copies.extend(self.keep(&value, place));
                }
            }
            copies
        };
        // The rules are not loaded yet, but a template is of use to others only if its name is known.
        let is_nameless = |object: &Value<'_>| {
            object.at(&["metadata", "name"]).text().is_empty() || Template::of_object(object).is_some()
        };
        let mut kept = Vec::new();
        let screen = Screen { kustomizations, is_refused: &is_nameless };
        let Ok(()) = reader::each(
            &files.sources,
            screen,
            |text| kinds.may_be_in(text),
            keep,
            |event| {
                // The second pass reports errors.
                if let Event::Item(copies) = event {
                    kept.extend(copies);
                }
                Ok::<(), Infallible>(())
            },
        );
        kept
    }

    fn in_builds(&self, files: &Files) -> Vec<Kept> {
        let objects =
            files.builds().par_iter().flat_map(|build| build.objects.par_iter().map(move |object| (build, object)));
        // The namespace of a cluster-scoped object is taken away again when it is stored.
        let keep = |(build, object)| {
            self.keep(&rendered::as_applied(build, object, |_| true), || rendered::place_of(build, object))
        };
        objects.filter_map(keep).collect()
    }
}
