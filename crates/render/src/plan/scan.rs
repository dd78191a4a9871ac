//! A first look at the files as they are written, before anything is built.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::syntax::names;
use porteiro_input::Source;
use porteiro_input::trace::{FileName, SourceDocument};
use rayon::prelude::*;

use crate::Inputs;
use crate::helm::chart_of;

/// A file with none of these holds no deployer and no source.
const GROUPS: [&str; 3] = [".fluxcd.io/", "fluxcd.controlplane.io/", "argoproj.io/"];

/// They are all passed to Helm as one argument.
const MAX_API_VERSIONS: usize = 400;

#[derive(Default)]
pub struct Scan<'s> {
    /// The files that may hold a deployer, or something that one refers to.
    pub files: Vec<(&'s Source, Vec<Arc<SourceDocument>>)>,
    /// Their positions above, by canonical path.
    pub by_path: HashMap<&'s Path, usize>,
    /// The folders of the charts that are not inside another.
    pub charts: Vec<PathBuf>,
    /// The versions that manifests use. The cluster surely serves them, so charts are told of them.
    pub api_versions: BTreeSet<String>,
}

impl<'s> Scan<'s> {
    pub fn of(inputs: Inputs<'s>) -> Scan<'s> {
        let is_whole =
            |source: &&Source| chart_of(&source.real_path).is_none() && !inputs.kustomizations.is_patch(source);
        let sources: Vec<&Source> = inputs.sources.iter().chain(inputs.surroundings).filter(is_whole).collect();
        let all_hints: Vec<TextHints> = sources.par_iter().map(|source| TextHints::at(source)).collect();

        let mut scan = Scan::default();
        let refers_to_data = all_hints.iter().any(|hints| hints.refers_to_data);
        let wanted = sources
            .par_iter()
            .zip(&all_hints)
            .filter(|(_, hints)| hints.names_controller || (refers_to_data && hints.may_hold_data));
        scan.files = wanted
            .filter_map(|(source, _)| {
                // CRDs are most of the text, and deploy nothing.
                let is_wanted = |text: &str| !text.contains("\nkind: CustomResourceDefinition\n");
                Some((*source, SourceDocument::some(&FileName::of(source), &source.read().ok()?, is_wanted).ok()?))
            })
            .collect();
        scan.by_path =
            scan.files.iter().enumerate().map(|(at, (source, _))| (source.real_path.as_path(), at)).collect();
        let versions: BTreeSet<String> = all_hints.into_iter().flat_map(|hints| hints.api_versions).collect();
        scan.api_versions = versions.into_iter().take(MAX_API_VERSIONS).collect();
        let may_deploy =
            |source: &&Source| chart_of(&source.real_path).is_some() && TextHints::at(source).names_controller;
        let of_charts = inputs.sources.iter().chain(inputs.surroundings.iter().filter(may_deploy));
        let charts: BTreeSet<&Path> = of_charts.filter_map(|source| chart_of(&source.real_path)).collect();
        scan.charts = charts.into_iter().map(Path::to_owned).collect();
        scan
    }
}

/// What a file's text shows without being parsed.
struct TextHints {
    names_controller: bool,
    refers_to_data: bool,
    may_hold_data: bool,
    api_versions: BTreeSet<String>,
}

impl TextHints {
    fn at(source: &Source) -> TextHints {
        // A file that cannot be read is reported when it is judged.
        let text = source.read().unwrap_or_default();
        let versions = text
            .lines()
            .filter_map(|line| line.strip_prefix("apiVersion:"))
            .map(|version| version.trim_matches([' ', '"', '\'']));
        let is_of_custom_group = |version: &&str| {
            let (group, version) = version.split_once('/').unwrap_or_default();
            group.contains('.') && names::dns_subdomain(group).is_ok() && names::dns_label(version).is_ok()
        };
        TextHints {
            names_controller: GROUPS.iter().any(|group| text.contains(group)),
            refers_to_data: text.contains("substituteFrom") || text.contains("valuesFrom"),
            may_hold_data: text.contains("ConfigMap") || text.contains("Secret"),
            api_versions: versions.filter(is_of_custom_group).map(str::to_owned).collect(),
        }
    }
}
