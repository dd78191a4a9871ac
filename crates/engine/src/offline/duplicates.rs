//! Objects that one file, build or kustomization defines twice.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::LazyLock;

use porteiro_core::value::{FieldPath, Value};
use porteiro_core::{Severity, TypeName};
use porteiro_input::Position;

use super::rules::{DUPLICATE_OBJECT, finding};
use super::{Judged, Run};
use crate::admission::Submission;
use crate::report::{ObjectReport, Placed};

/// A hook is created at another time than its namesake, and may well be deleted again before it.
const HOOKS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];

/// With random keys, nobody can choose two objects whose digests are equal.
static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Digests of what identifies an object. Most are never needed again, so they are kept small.
pub struct Definition {
    in_cluster: u64,
    /// One for each kustomization that lists its file.
    in_kustomizations: Vec<u64>,
    at: Position,
}

impl Definition {
    /// `None` if the object may be there twice. `at` is where it starts.
    pub fn of<'k>(
        object: &Value<'_>,
        at: Position,
        kustomizations: impl Iterator<Item = &'k Path>,
    ) -> Option<Definition> {
        let (kind, metadata) = (TypeName::of(object), object.get("metadata"));
        let is_hook = HOOKS.iter().any(|hook| !metadata.at(&["annotations", hook]).is_null());
        let name = metadata.get("name").as_str().filter(|name| !name.is_empty() && !is_hook)?;
        let in_cluster = KEYS.hash_one((kind.group, kind.name, metadata.get("namespace").text(), name));
        // Kustomize tells two versions of a kind apart.
        let in_kustomizations =
            kustomizations.map(|folder| KEYS.hash_one((in_cluster, kind.version, folder))).collect();
        Some(Definition { in_cluster, in_kustomizations, at })
    }
}

/// Where each object was first defined.
#[derive(Default)]
pub struct Definitions {
    in_file_or_build: HashMap<u64, (Option<String>, usize)>,
    in_kustomizations: HashMap<u64, (Option<String>, usize)>,
}

impl Definitions {
    pub fn end_file(&mut self) {
        self.in_file_or_build = HashMap::new();
    }

    /// The severity and the message, if the object has been defined already.
    fn add(&mut self, definition: &Definition, file: &Option<String>) -> Option<(Severity, String)> {
        let earlier = |places: &mut HashMap<_, (Option<String>, usize)>, digest: u64| match places.entry(digest) {
            Entry::Occupied(first) => {
                Some(format!("{}:{}", first.get().0.as_deref().unwrap_or_default(), first.get().1))
            }
            Entry::Vacant(slot) => {
                slot.insert((file.clone(), definition.at.line));
                None
            }
        };
        let beside_it = earlier(&mut self.in_file_or_build, definition.in_cluster);
        let listed =
            definition.in_kustomizations.iter().filter_map(|digest| earlier(&mut self.in_kustomizations, *digest));
        match (listed.min(), beside_it) {
            (Some(first), _) => Some((
                Severity::Deny,
                format!(
                    "its kustomization has this object already, from {first}, so Kustomize refuses to build; remove one, or make it a patch"
                ),
            )),
            (None, Some(first)) => Some((
                Severity::Warn,
                format!(
                    "this object is defined already at {first}, and only the last one counts; remove or rename one"
                ),
            )),
            (None, None) => None,
        }
    }
}

impl Run {
    pub(super) fn report_duplicate(
        &self,
        Judged { mut report, definition }: Judged,
        definitions: &mut Definitions,
    ) -> ObjectReport {
        let Some(definition) = definition else { return report };
        let Some((severity, message)) = definitions.add(&definition, &report.file) else { return report };
        let mut duplicate = finding(&DUPLICATE_OBJECT, FieldPath::default(), message);
        duplicate.severity = severity;

        let (submission, object) = (Submission::create(&self.submitter, self.now), report.identity.to_object());
        if let Some(mut duplicate) = self.rules().enforce(&submission, &object, duplicate) {
            let file = Path::new(report.file.as_deref().unwrap_or_default()).canonicalize().unwrap_or_default();
            self.rules().except_in_files(&submission, &object, &mut duplicate, &[&file]);
            report.findings.insert(0, Placed { at: Some(definition.at), ..Placed::from(duplicate) });
        }
        report
    }
}
