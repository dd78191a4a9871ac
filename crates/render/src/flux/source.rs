//! Which files a Flux source stands for: <https://fluxcd.io/flux/components/source/gitrepositories/>.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::FilePatterns;

use super::{BOOTSTRAP, artifact};
use crate::failure::Outcome;
use crate::plan::{Checkout, Planner};
use crate::tree::Tree;

/// The YAML files that Flux leaves out of a source that has no `ignore` of its own.
const IGNORED_BY_DEFAULT: [&str; 12] = [
    ".github/",
    ".circleci/",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];

/// `reference` has a kind, a name and perhaps a namespace. `field` is where the deployer leads to it.
pub fn checkout(planner: &Planner<'_>, reference: &Value<'_>, namespace: &str, field: &FieldPath) -> Outcome<Checkout> {
    let (kind, name) = (reference.get("kind").text(), reference.get("name").text());
    let namespace = reference.get("namespace").as_str().unwrap_or(namespace);
    let label = format!("{kind} {name}");
    match (kind, planner.find(kind, namespace, name)) {
        ("GitRepository", Some(found)) => git(planner, found.value.get("spec"), name == BOOTSTRAP, field),
        ("GitRepository", None) if name == BOOTSTRAP => Ok(planner.own_checkout()),
        ("GitRepository", None) => planner.checkout_of_unknown_url(&label, field),
        ("ExternalArtifact", Some(generator)) => artifact::checkout(planner, generator.value, name, field),
        _ => Err(planner.foreign_source(&label, field)),
    }
}

/// `spec` is a GitRepository's. The bootstrap source is the one through which the checked-out files reach their cluster.
pub fn git(planner: &Planner<'_>, spec: &Value<'_>, is_bootstrap: bool, field: &FieldPath) -> Outcome<Checkout> {
    let revision = ["commit", "name", "semver", "tag", "branch"].iter().find_map(|key| spec.at(&["ref", key]).as_str());
    let mut checkout = planner.checkout(spec.get("url").text(), revision.unwrap_or_default(), field)?;
    if is_bootstrap {
        checkout.unverified_source = None;
    }
    checkout.may_lack_files =
        !spec.get("include").items().is_empty() || spec.get("recurseSubmodules").as_bool() == Some(true);
    checkout.ignore = spec.get("ignore").as_str().map(str::to_owned);
    Ok(checkout)
}

/// What Flux leaves out of a source: <https://fluxcd.io/flux/components/source/gitrepositories/#excluding-files>.
pub struct SourceIgnore<'t> {
    tree: &'t Tree,
    of_source: FilePatterns,
    defaults: FilePatterns,
    /// The `.sourceignore` of each folder that has been looked at.
    files: HashMap<PathBuf, FilePatterns>,
}

impl<'t> SourceIgnore<'t> {
    pub fn of(checkout: &'t Checkout) -> SourceIgnore<'t> {
        let tree = &*checkout.tree;
        let defaults = IGNORED_BY_DEFAULT.into_iter().filter(|_| checkout.ignore.is_none());
        SourceIgnore {
            tree,
            of_source: FilePatterns::new(&tree.root, checkout.ignore.iter().flat_map(|text| text.lines()))
                .unwrap_or_default(),
            defaults: FilePatterns::new(&tree.root, defaults).unwrap_or_default(),
            files: HashMap::new(),
        }
    }

    pub fn hides(&mut self, planner: &Planner<'_>, path: &Path) -> bool {
        // An artifact's files have been through their own source's patterns.
        if self.tree.is_artifact() {
            return false;
        }
        let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.tree.root));
        let of_files = folders.find_map(|folder| {
            let read = || {
                let text = planner.tools.files.name(&folder.join(".sourceignore")).read().unwrap_or_default();
                FilePatterns::new(folder, text.lines()).unwrap_or_default()
            };
            self.files.entry(folder.to_owned()).or_insert_with(read).verdict(path)
        });
        self.of_source.verdict(path).or(of_files).unwrap_or_else(|| self.defaults.matches(path))
    }
}
