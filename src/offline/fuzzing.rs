//! A run over one file after another, for the fuzz target `manifest`.

use std::cell::RefCell;
use std::path::Path;

use super::{Run, survey};
use crate::config::Sources;
use crate::engine::{Known, RuleSet, Submitter};
use crate::input::{Kustomizations, Source};

thread_local! {
    /// Loading the rules takes far longer than judging a file.
    static PLAIN_RULES: RefCell<Option<RuleSet>> = const { RefCell::new(None) };
}

impl Run {
    /// As [`Run::prepare`], but the rules are loaded again only for a file that has CRDs.
    pub fn with_file(path: &Path, rule_sources: &Sources, work: impl FnOnce(&Run)) {
        let (sources, kustomizations, submitter) =
            (vec![Source::named(path)], Kustomizations::default(), Submitter::default());
        let (crd_kinds, surveyed) = survey(&sources, &kustomizations);
        let is_plain = crd_kinds.is_empty();
        let kept = if is_plain { PLAIN_RULES.take() } else { None };
        let Some(rules) = kept.or_else(|| Some(rule_sources.load_with(crd_kinds).ok()?.rules)) else {
            return assert!(!is_plain, "only the file's CRDs can keep the rules from loading");
        };
        let stored = surveyed.into_iter().map(|mut object| (rules.as_stored(&submitter, &mut object.value), object));
        let known = Known::over(stored, std::iter::empty());
        let run = Run {
            rules,
            warnings: Vec::new(),
            known,
            submitter,
            sources,
            discovery_errors: Vec::new(),
            kustomizations,
        };
        work(&run);
        if is_plain {
            PLAIN_RULES.set(Some(run.rules));
        }
    }
}
