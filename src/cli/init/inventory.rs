//! What a repository holds, as far as its first configuration needs to know.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::convert::Infallible;
use std::path::{Path, PathBuf};

use porteiro_core::syntax::text::nearest;
use porteiro_core::{Severity, TypeName};
use porteiro_engine::config::schema_file;
use porteiro_engine::offline::{Event, Run};
use porteiro_engine::report::ObjectReport;
use porteiro_input::ReadError;
use porteiro_kubernetes::Gate;
use porteiro_kubernetes::catalog::{Catalog, OTHER_VERSION, UNLISTED};

/// An `apiVersion` and a `kind`.
pub type Kind = (String, String);

#[derive(Default)]
pub struct Inventory {
    pub objects: usize,
    /// The kinds in use that no CRD of the repository defines.
    pub kinds: BTreeSet<Kind>,
    /// The kinds in use that the embedded catalog does not accept.
    pub unlisted: BTreeSet<Kind>,
    /// The kinds that look like a mistake, each with its first place.
    pub doubtful: BTreeMap<Kind, String>,
    /// The feature gates without which an object is denied.
    pub needed_gates: BTreeSet<Gate>,
    pub errors: Vec<ReadError>,
    embedded: Catalog,
    /// The canonical paths of the files that hold manifests.
    manifests: HashSet<PathBuf>,
    /// The canonical paths of the files with an `apiVersion` and a `kind` that are for some other tool.
    tool_files: BTreeSet<PathBuf>,
}

impl Inventory {
    pub fn of(run: &Run) -> Inventory {
        let mut inventory = Inventory {
            manifests: run.files().rendered().cloned().collect(),
            embedded: Catalog::embedded(),
            ..Inventory::default()
        };
        let Ok(()) = run.check(None, |event| {
            match event {
                Event::Item(object) => inventory.add(&run.rules().catalog, &object),
                Event::Error(error) => {
                    // A manifest that is broken must not be hidden.
                    inventory.manifests.extend(Path::new(&error.file).canonicalize());
                    inventory.errors.push(error);
                }
                Event::FileDone(_) => {}
            }
            Ok::<(), Infallible>(())
        });
        inventory
    }

    fn add(&mut self, catalog: &Catalog, object: &ObjectReport) {
        let (identity, file) = (&object.identity, object.file.as_deref().unwrap_or_default());
        let type_name = TypeName::new(&identity.api_version, &identity.kind);
        let known = catalog.by_kind(type_name);
        if known.is_none()
            && identity.name.is_none()
            && object.route.is_none()
            && !object.is_checked
            && !may_be_manifest(file)
        {
            return self.tool_files.extend(Path::new(file).canonicalize());
        }
        self.manifests.extend(Path::new(file).canonicalize());
        self.objects += 1;

        let kind = (identity.api_version.clone(), identity.kind.clone());
        let findings = object.findings.iter().map(|placed| &placed.finding);
        let is_asked_for = |gate: &&Gate| findings.clone().any(|finding| finding.message.contains(gate.name()));
        self.needed_gates.extend(Gate::ALL.iter().filter(is_asked_for));
        // A patch may name any kind, and gets only a note for it.
        let is_unlisted = findings
            .filter(|finding| finding.severity != Severity::Audit)
            .any(|finding| finding.rule.is(&UNLISTED) || finding.rule.is(&OTHER_VERSION));
        if is_unlisted && known.is_none() && !could_be_served(catalog, type_name) {
            self.doubtful.entry(kind).or_insert_with(|| format!("{file}:{}", object.line.unwrap_or(1)));
        } else if is_unlisted {
            self.unlisted.insert(kind.clone());
            self.kinds.insert(kind);
        } else if known.is_some_and(|known| !known.is_from_user()) {
            self.kinds.insert(kind);
        } else if known.is_some() && !self.embedded.by_kind(type_name).is_some_and(|known| known.accepted) {
            // A run on some of the files may not have the CRD.
            self.unlisted.insert(kind);
        }
    }

    /// From the canonical `root`: other tools' files, and hidden folders with no manifest. Any other file that is no
    /// manifest is skipped anyway, and to exclude its folder would hide a manifest that is added there later.
    pub fn non_manifests<'i>(&'i self, root: &Path, run: &'i Run) -> BTreeSet<&'i Path> {
        let has_manifest: HashSet<&Path> = self.manifests.iter().flat_map(|file| file.ancestors()).collect();
        let outermost_without_manifest = |file: &'i Path| {
            let parts = file
                .ancestors()
                .take_while(|part| part.starts_with(root) && *part != root && !has_manifest.contains(part));
            parts.last()
        };
        let is_hidden_folder = |path: &&Path| {
            path.is_dir() && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let files = run.files().plain_files().iter().map(|source| source.real_path.as_path());
        let hidden = files.filter_map(outermost_without_manifest).filter(is_hidden_folder);
        let of_tools = self.tool_files.iter().filter_map(|file| outermost_without_manifest(file));
        hidden.chain(of_tools).filter_map(|path| path.strip_prefix(root).ok()).collect()
    }
}

/// For a file whose object has no name, which could also be a typo.
fn may_be_manifest(file: &str) -> bool {
    std::fs::read_to_string(file).map_or(true, |text| {
        ["metadata", "spec"].iter().any(|key| text.contains(&format!("{key}:")) || text.contains(&format!("\"{key}\"")))
    })
}

/// Whether some cluster could serve the kind, and it is not a typo for another one of its group.
fn could_be_served(catalog: &Catalog, kind: TypeName<'_>) -> bool {
    let siblings = || catalog.in_group(kind.group).map(|known| known.kind.as_ref());
    if siblings().any(|sibling| sibling == kind.name) {
        return true;
    }
    // Kubernetes' own new kinds start in an alpha or beta version.
    let may_be_new =
        !catalog.is_builtin_group(kind.group) || kind.version.contains("alpha") || kind.version.contains("beta");
    schema_file(kind).is_some() && may_be_new && nearest(kind.name, siblings()).is_none()
}
