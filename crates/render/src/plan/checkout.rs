//! The files that a source stands for, and the paths that deployers name in them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::syntax::text::{nearest, quote};
use porteiro_core::value::FieldPath;

use super::Planner;
use crate::failure::{Failure, Outcome};
use crate::helm::{CHART_FILE, Chart};
use crate::tree::Tree;
use crate::{DeadPath, Gap};

/// How many neighbours of a missing folder are compared for a suggestion.
const MAX_CANDIDATES: usize = 300;

pub struct Checkout {
    pub tree: Arc<Tree>,
    /// Set if these may not be the source's files after all. A path that is not found is then no fault.
    pub unverified_source: Option<Gap>,
    pub may_lack_files: bool,
    /// A Flux source's own patterns.
    pub ignore: Option<String>,
}

impl Checkout {
    /// The folder that `reference`, which is at `field` of the deployer, names from the root.
    pub fn folder(&self, planner: &Planner<'_>, reference: &str, field: &FieldPath) -> Outcome<PathBuf> {
        self.find(planner, reference, field, "folder", |path| path.is_dir())
    }

    pub fn chart(&self, planner: &Planner<'_>, reference: &str, field: &FieldPath) -> Outcome<Chart> {
        let is_chart =
            |path: &PathBuf| path.join(CHART_FILE).is_file() || (path.is_file() && reference.ends_with(".tgz"));
        Ok(Chart::Local(self.tree.clone(), self.find(planner, reference, field, "chart", is_chart)?))
    }

    fn find(
        &self,
        planner: &Planner<'_>,
        reference: &str,
        field: &FieldPath,
        what: &str,
        is_right: impl Fn(&PathBuf) -> bool,
    ) -> Outcome<PathBuf> {
        let place = planner.place(field);
        if reference.contains("${") || reference.contains("{{") {
            return Err(Gap::new(
                place,
                "Path",
                reference,
                "it has a variable whose value is not known; give its ConfigMap with --context",
            )
            .into());
        }
        let path = self.tree.resolve_rooted(&self.tree.root, reference, &place)?;
        match &self.unverified_source {
            // Every repository has a root, so finding that shows nothing.
            Some(unverified_source) if path == self.tree.root || !is_right(&path) => {
                Err(unverified_source.clone().into())
            }
            _ if is_right(&path) => Ok(path),
            _ if self.may_lack_files => Err(planner.foreign_source(reference, field)),
            _ => {
                let advice = advice_for(&path, reference);
                let message = format!("there is no {what} {} in the source; {advice}", quote(reference));
                Err(Failure::DeadPath(DeadPath { field: field.clone(), message }))
            }
        }
    }
}

fn advice_for(missing: &Path, reference: &str) -> String {
    let otherwise = "correct the path, which starts at the source's root";
    let Some(first_missing) = missing.ancestors().take_while(|path| !path.exists()).last() else {
        return otherwise.to_owned();
    };
    let neighbours = first_missing.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let names: Vec<String> =
        neighbours.take(MAX_CANDIDATES).filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let name = first_missing.file_name().unwrap_or_default().to_string_lossy();
    let near = nearest(&name, names.iter().map(String::as_str));
    near.map_or_else(
        || otherwise.to_owned(),
        |near| format!("did you mean {}?", quote(&reference.replacen(&*name, near, 1))),
    )
}
