//! Where rendering starts, and in which order.
//!
//! A folder that a Flux or Argo CD object deploys must be built with that object's settings, and not by itself. Such
//! objects are themselves the output of builds. So an entry waits while another one, as it is written, names its path.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::value::Value;
use porteiro_input::kustomize::{Kustomization, is_kustomization};
use porteiro_input::trace::SourceDocument;
use porteiro_input::{Source, normalize};

use super::deployer::Controller;
use super::scan::Scan;
use crate::repository::Repository;
use crate::{Inputs, flux};

pub enum Kind {
    Kustomization,
    Chart,
    /// The deployers of a file that no kustomization lists.
    File(Vec<Arc<SourceDocument>>),
}

pub struct Entry {
    pub kind: Kind,
    /// Canonical.
    pub path: PathBuf,
    pub repository: Arc<Repository>,
    /// The paths that its deployers name.
    claims: Vec<PathBuf>,
}

pub struct Entries(Vec<Entry>);

impl Entries {
    pub fn find(inputs: Inputs<'_>, scan: &Scan<'_>) -> Entries {
        let mut entries = Vec::new();
        let mut repositories = HashMap::new();
        let mut add = |kind: Kind, path: &Path, documents: Vec<&Arc<SourceDocument>>| {
            let root = Repository::root_of(path, inputs.named);
            let claims = documents
                .iter()
                .flat_map(|document| claims_of(document.value()))
                .map(|claim| normalize(&root.join(claim)))
                .collect();
            let repository = repositories.entry(root).or_insert_with_key(|root| Arc::new(Repository::at(root))).clone();
            entries.push(Entry { kind, path: path.to_owned(), repository, claims });
        };
        let documents_below = |top| -> Vec<&Arc<SourceDocument>> {
            let files = below(inputs, top).into_iter().flat_map(|kustomization| &kustomization.resources);
            files.filter_map(|file| scan.by_path.get(file.as_path())).flat_map(|at| &scan.files[*at].1).collect()
        };
        let own_tops = top_kustomizations(inputs);
        let other_tops = top_kustomizations(Inputs { named: &[], sources: inputs.surroundings, ..inputs });
        let is_deployer = |document: &&Arc<SourceDocument>| Controller::of(document.value()).is_some();
        let deploying = other_tops.into_iter().filter(|top| {
            !own_tops.iter().any(|own| own.folder == top.folder) && documents_below(top).iter().any(is_deployer)
        });
        for top in own_tops.iter().copied().chain(deploying) {
            add(Kind::Kustomization, &top.folder, documents_below(top));
        }
        for folder in &scan.charts {
            add(Kind::Chart, folder, Vec::new());
        }
        for (source, documents) in scan.files.iter().filter(|(source, _)| is_loose(inputs, source)) {
            let deployers: Vec<_> = documents.iter().filter(is_deployer).cloned().collect();
            if !deployers.is_empty() {
                add(Kind::File(deployers), &source.real_path, documents.iter().collect());
            }
        }
        Entries(entries)
    }

    /// Drops those that are `reached`, and takes those that no other one claims. Empty once all are done.
    pub fn take_next(&mut self, is_reached: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        self.0.retain(|entry| !is_reached(entry));
        let mut claimants: HashMap<&Path, Vec<usize>> = HashMap::new();
        for (at, entry) in self.0.iter().enumerate() {
            entry.claims.iter().for_each(|claim| claimants.entry(claim).or_default().push(at));
        }
        let is_claimed = |(at, entry): (usize, &Entry)| {
            entry.path.ancestors().filter_map(|path| claimants.get(path)).flatten().any(|other| *other != at)
        };
        let mut must_wait: Vec<bool> = self.0.iter().enumerate().map(is_claimed).collect();
        if must_wait.iter().all(|waits| *waits) {
            // They claim each other. The one that claims the most is the likeliest to be the top.
            let breadth =
                |entry: &Entry| entry.claims.iter().map(|claim| claim.iter().count()).min().unwrap_or(usize::MAX);
            let broadest = self.0.iter().map(breadth).min();
            must_wait = self.0.iter().map(|entry| Some(breadth(entry)) != broadest).collect();
        }
        let mut must_wait = must_wait.into_iter();
        self.0.extract_if(.., |_| must_wait.next() == Some(false)).collect()
    }
}

fn is_loose(inputs: Inputs<'_>, source: &Source) -> bool {
    inputs.kustomizations.readers_of(&source.real_path).next().is_none()
}

/// In a named folder, those that no other one there includes. For a file that was named by itself, those of the whole
/// repository that lead to it.
fn top_kustomizations<'k>(inputs: Inputs<'k>) -> Vec<&'k Kustomization> {
    let all = inputs.kustomizations;
    let named: HashSet<PathBuf> = inputs.named.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut folders: BTreeSet<&Path> = BTreeSet::new();
    let mut pending: Vec<&Path> = Vec::new();
    for source in inputs.sources {
        let own_folder = source.folder().filter(|_| is_kustomization(&source.real_path));
        folders.extend(own_folder);
        if named.contains(&source.real_path) {
            pending.push(own_folder.unwrap_or(&source.real_path));
        }
    }
    while let Some(path) = pending.pop() {
        let readers = all.readers_of(path).map(|reader| reader.folder.as_path());
        pending.extend(readers.filter(|folder| !(inputs.is_excluded)(folder, folder) && folders.insert(folder)));
    }

    let buildable = folders.iter().filter_map(|folder| all.in_folder(folder)).filter(|found| !found.is_component());
    let is_included =
        |found: &&Kustomization| all.readers_of(&found.folder).any(|reader| folders.contains(reader.folder.as_path()));
    let (included, mut tops): (Vec<_>, Vec<_>) = buildable.partition(is_included);
    // What no top leads to is in a cycle, or only under a component.
    let mut reached: HashSet<&Path> =
        tops.iter().flat_map(|top| below(inputs, top)).map(|found| found.folder.as_path()).collect();
    for kustomization in included {
        if !reached.contains(kustomization.folder.as_path()) {
            reached.extend(below(inputs, kustomization).into_iter().map(|found| found.folder.as_path()));
            tops.push(kustomization);
        }
    }
    tops
}

/// `top`, and all that it leads to.
fn below<'k>(inputs: Inputs<'k>, top: &'k Kustomization) -> Vec<&'k Kustomization> {
    let mut found = vec![top];
    let mut seen = HashSet::from([&top.folder]);
    let mut done = 0;
    while let Some(next) = found.get(done).copied() {
        found.extend(
            next.inputs()
                .filter_map(|path| inputs.kustomizations.in_folder(path))
                .filter(|included| seen.insert(&included.folder)),
        );
        done += 1;
    }
    found
}

/// From the repository's root. This only orders the work, so it need not be exact.
fn claims_of(object: &Value<'_>) -> Vec<PathBuf> {
    let spec = object.get("spec");
    let sources = spec.get("sources").items().iter().chain([spec.get("source"), spec.get("sync"), spec]);
    let paths = sources.map(|source| source.get("path")).chain([spec.at(&["chart", "spec", "chart"])]);
    let mut claims: Vec<PathBuf> =
        paths.filter_map(Value::as_str).map(|path| normalize(Path::new(path.trim_start_matches('/')))).collect();
    let copies = spec.get("artifacts").items().iter().flat_map(|artifact| artifact.get("copy").items());
    claims.extend(copies.filter_map(|copy| Some(flux::fixed_prefix(copy.get("from").text().split_once('/')?.1))));
    // The root is usually that of another repository, and would make everything wait.
    let is_own_source = spec.at(&["sourceRef", "name"]).text() == flux::BOOTSTRAP;
    claims.retain(|claim| is_own_source || !claim.as_os_str().is_empty());
    claims
}
