//! The objects that deployers refer to: sources, and ConfigMaps and Secrets with variables or values.
//!
//! A repository often defines one name once for each cluster, so a lookup takes the nearest.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use porteiro_core::TypeName;
use porteiro_core::value::Value;

use crate::repository::Address;

/// Where in the repository an object stands.
#[derive(Clone, Default)]
pub struct Lineage {
    /// The numbers of the jobs that lead to it, the entry's first. Empty for an object that is taken as it is written.
    pub jobs: Vec<usize>,
    /// The path of its entry, or else of its file.
    pub path: PathBuf,
}

impl Lineage {
    pub fn entry_number(&self) -> usize {
        self.jobs.first().copied().unwrap_or_default()
    }
}

struct IndexedObject {
    value: Value<'static>,
    namespace: String,
    lineage: Lineage,
    secrets: Arc<[String]>,
}

#[derive(Clone, Copy)]
pub struct Resolved<'k> {
    pub value: &'k Value<'static>,
    /// Whether it was rendered from the same entry as the object that asks, so that it surely is the one meant.
    pub is_same_cluster: bool,
    pub secrets: &'k [String],
}

#[derive(Default)]
pub struct ReferenceIndex {
    /// By kind and name.
    objects: HashMap<(String, String), Vec<IndexedObject>>,
    /// The Git repositories that sources and Applications name. `None` stands for that of Flux's bootstrap.
    repositories: HashSet<Option<Address>>,
}

impl ReferenceIndex {
    pub fn is_wanted(kind: TypeName<'_>) -> bool {
        matches!(
            (kind.group, kind.name),
            ("", "ConfigMap" | "Secret") | ("source.toolkit.fluxcd.io" | "source.extensions.fluxcd.io", _)
        )
    }

    pub fn add(&mut self, object: &Value<'_>, default_namespace: &str, lineage: &Lineage, secrets: &Arc<[String]>) {
        self.note_repositories(object);
        let kind = TypeName::of(object);
        if !ReferenceIndex::is_wanted(kind) || kind.name == "ExternalArtifact" {
            return;
        }
        // A generator is looked up as each of the artifacts that it makes.
        let artifacts = object
            .at(&["spec", "artifacts"])
            .items()
            .iter()
            .map(|artifact| ("ExternalArtifact", artifact.get("name").text()));
        for (kind, name) in artifacts.chain([(kind.name, object.at(&["metadata", "name"]).text())]) {
            self.objects.entry((kind.to_owned(), name.to_owned())).or_default().push(IndexedObject {
                value: object.to_static(),
                namespace: object.at(&["metadata", "namespace"]).as_str().unwrap_or(default_namespace).to_owned(),
                lineage: lineage.clone(),
                secrets: secrets.clone(),
            });
        }
    }

    fn note_repositories(&mut self, object: &Value<'_>) {
        let spec = object.get("spec");
        let is_bootstrap = |name: &Value<'_>| name.text() == crate::flux::BOOTSTRAP;
        match object.get("kind").text() {
            "GitRepository" if !is_bootstrap(object.at(&["metadata", "name"])) => {
                self.repositories.extend([Address::parse(spec.get("url").text())])
            }
            "Kustomization" if is_bootstrap(spec.at(&["sourceRef", "name"])) => self.repositories.extend([None]),
            "Application" => {
                let sources = spec
                    .get("sources")
                    .items()
                    .iter()
                    .chain([spec.get("source")])
                    .filter(|source| !source.get("path").is_null());
                self.repositories.extend(sources.map(|source| Address::parse(source.get("repoURL").text())));
            }
            _ => {}
        }
    }

    /// If so, they cannot all be this one.
    pub fn has_several_repositories(&self) -> bool {
        self.repositories.len() > 1
    }

    pub fn has_no_repository(&self) -> bool {
        self.repositories.is_empty()
    }

    /// `None` also if several are equally near and disagree. A namespace that is not written matches any.
    pub fn find(&self, kind: &str, namespace: &str, name: &str, from: &Lineage) -> Option<Resolved<'_>> {
        let all = self.objects.get(&(kind.to_owned(), name.to_owned()))?;
        let same_named = all
            .iter()
            .filter(|known| known.namespace == namespace || known.namespace.is_empty() || namespace.is_empty());
        let nearness = |known: &IndexedObject| {
            let Lineage { jobs, path } = &known.lineage;
            (
                shared_length(jobs, &from.jobs),
                shared_length(path, &from.path),
                !jobs.is_empty(),
                known.namespace == namespace,
            )
        };
        let nearest = same_named.clone().max_by_key(|known| nearness(known))?;
        let agrees = |known: &IndexedObject| {
            ["spec", "data", "stringData"].iter().all(|key| known.value.get(key) == nearest.value.get(key))
        };
        let is_clear = same_named.filter(|known| nearness(known) == nearness(nearest)).all(agrees);
        is_clear.then(|| Resolved {
            value: &nearest.value,
            is_same_cluster: nearness(nearest).0 > 0,
            secrets: &nearest.secrets,
        })
    }
}

fn shared_length<T: PartialEq>(one: impl IntoIterator<Item = T>, other: impl IntoIterator<Item = T>) -> usize {
    one.into_iter().zip(other).take_while(|(one, other)| one == other).count()
}
