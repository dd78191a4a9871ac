//! Copies a chart and its dependencies to a stage.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::trace::{Place, Template, Written};

use super::{CHART_FILE, Chart, Packaged};
use crate::Completeness;
use crate::failure::{Failure, Outcome};
use crate::job::{Notes, Tools};
use crate::stage::{Content, Stage};
use crate::tree::Tree;

/// Of `file://` dependencies, each of which is copied once for each way that leads to it.
const MAX_LOCAL_DEPENDENCIES: usize = 200;

/// The drafts of JSON Schema that Helm knows without a download.
const KNOWN_DRAFTS: [&str; 6] = [
    "json-schema.org/schema",
    "json-schema.org/draft-04/schema",
    "json-schema.org/draft-06/schema",
    "json-schema.org/draft-07/schema",
    "json-schema.org/draft/2019-09/schema",
    "json-schema.org/draft/2020-12/schema",
];

#[derive(Default)]
pub struct StagedChart {
    pub stage: Stage,
    /// Of the chart's folder or archive in the stage.
    pub path: PathBuf,
    /// Helm downloads what a `values.schema.json` refers to. An archive may hold such a file unseen.
    pub may_load_schemas: bool,
    tree: Option<Arc<Tree>>,
    /// Helm's output calls a subchart by its name or alias. These lead from such a path to its staged folder.
    subcharts: HashMap<PathBuf, PathBuf>,
    local_dependencies: usize,
}

impl StagedChart {
    pub fn new(tools: &Tools<'_>, chart: &Chart, place: &Place, notes: &mut Notes) -> Outcome<StagedChart> {
        let mut staged = StagedChart { path: "chart.tgz".into(), ..StagedChart::default() };
        match chart {
            Chart::Packaged(packaged) => {
                staged.stage.add(&staged.path, Content::Copy(tools.charts.archive(tools, packaged, place)?))
            }
            Chart::Local(_, archive) if archive.is_file() => {
                staged.stage.add(&staged.path, Content::Copy(archive.clone()))
            }
            Chart::Local(tree, folder) => {
                (staged.path, staged.tree) = ("chart".into(), Some(tree.clone()));
                notes.folders.push(tree.original(folder).to_owned());
                staged.copy_folder(tools, tree, folder, Path::new("chart"), place, notes)?;
            }
        }
        let may_load = |(name, file): (&PathBuf, &PathBuf)| {
            name.extension().is_some_and(|end| end == "tgz")
                || (name.ends_with("values.schema.json") && !is_self_contained(tools, file))
        };
        staged.may_load_schemas = staged.stage.copies().any(may_load);
        Ok(staged)
    }

    /// The template that Helm's output calls `source`, as in `web/charts/db/templates/service.yaml`.
    pub fn template(&self, tools: &Tools<'_>, source: &str) -> Option<Arc<Template>> {
        let mut staged = self.path.clone();
        for name in Path::new(source).iter().skip(1) {
            staged.push(name);
            staged = self.subcharts.get(&staged).cloned().unwrap_or(staged);
        }
        tools.files.template(&tools.name(self.tree.as_ref()?, self.stage.copied_from(&staged)?))
    }

    fn copy_folder(
        &mut self,
        tools: &Tools<'_>,
        tree: &Tree,
        folder: &Path,
        staged: &Path,
        place: &Place,
        notes: &mut Notes,
    ) -> Outcome<()> {
        let mut vendored = Vec::new();
        for (name, file) in tree.files_below(folder, place)? {
            // Other folders, such as one of examples, are not part of what the chart deploys.
            if ["templates", "crds", "charts"].iter().any(|part| name.starts_with(part)) || is_helms_own(&name) {
                notes.files.push(tree.original(&file).to_owned());
            }
            if name.parent() == Some(Path::new("charts")) {
                vendored.push(name.file_stem().unwrap_or_default().to_string_lossy().into_owned());
            } else if let Some(subchart) = name
                .parent()
                .filter(|parent| parent.parent() == Some(Path::new("charts")) && name.ends_with(CHART_FILE))
            {
                let own_name = first_document(tools, tree, &file)
                    .map(|chart| chart.value().get("name").text().to_owned())
                    .unwrap_or_default();
                self.subcharts.insert(staged.join("charts").join(&own_name), staged.join(subchart));
                vendored.push(own_name);
            }
            self.stage.add(staged.join(name), Content::Copy(file));
        }
        let read = |name: &str| first_document(tools, tree, &tree.resolve(folder, name, place).ok()?);
        let Some(declaring) = read("requirements.yaml").or_else(|| read(CHART_FILE)) else { return Ok(()) };
        let lock = read("Chart.lock").or_else(|| read("requirements.lock"));
        for (at, dependency) in declaring.value().get("dependencies").items().iter().enumerate() {
            let name = dependency.get("name").text();
            let place = declaring.place(&FieldPath::of(&["dependencies"]).index(at));
            if !super::cache::is_file_name(name) {
                return Err(place
                    .error("a dependency needs a name of letters, digits, dots and dashes".to_owned())
                    .into());
            }
            let target = staged.join("charts").join(name);
            if !vendored.iter().any(|present| is_copy_of(present, name)) {
                vendored.push(name.to_owned());
                match dependency.get("repository").text().strip_prefix("file://") {
                    Some(reference) => self.copy_dependency(
                        tools,
                        tree,
                        &tree.resolve(folder, reference, &place)?,
                        &target,
                        &place,
                        notes,
                    )?,
                    None => self.add_packaged(tools, &packaged(dependency, lock.as_deref()), &target, &place, notes)?,
                }
            }
            if let Some(alias) = dependency.get("alias").as_str() {
                let folder = self.subcharts.get(&target).unwrap_or(&target).clone();
                self.subcharts.insert(staged.join("charts").join(alias), folder);
            }
        }
        Ok(())
    }

    fn copy_dependency(
        &mut self,
        tools: &Tools<'_>,
        tree: &Tree,
        folder: &Path,
        target: &Path,
        place: &Place,
        notes: &mut Notes,
    ) -> Outcome<()> {
        self.local_dependencies += 1;
        if self.local_dependencies > MAX_LOCAL_DEPENDENCIES {
            return Err(place
                .error(format!(
                    "the chart's dependencies form a cycle, or are past the limit of {MAX_LOCAL_DEPENDENCIES}"
                ))
                .into());
        }
        self.copy_folder(tools, tree, folder, target, place, notes)
    }

    /// An empty chart stands in for one that cannot be had, so that the rest is still rendered.
    fn add_packaged(
        &mut self,
        tools: &Tools<'_>,
        packaged: &Packaged,
        target: &Path,
        place: &Place,
        notes: &mut Notes,
    ) -> Outcome<()> {
        match tools.charts.archive(tools, packaged, place) {
            Ok(archive) => self.stage.add(target.with_added_extension("tgz"), Content::Copy(archive)),
            Err(Failure::Gap(gap)) => {
                notes.leave_out(*gap, Completeness::LacksDefaults);
                let empty = Value::from([
                    ("apiVersion", "v2".into()),
                    ("name", packaged.name().into()),
                    ("version", "0.0.0".into()),
                ]);
                self.stage.add(target.join(CHART_FILE), Content::Text(empty.to_string()));
            }
            Err(failure) => return Err(failure),
        }
        Ok(())
    }
}

fn is_helms_own(name: &Path) -> bool {
    [CHART_FILE, "values.yaml", "values.schema.json", "requirements.yaml"].iter().any(|own| name == Path::new(own))
}

/// `present` is a subchart's name, or an archive's: `NAME-VERSION`.
fn is_copy_of(present: &str, name: &str) -> bool {
    let is_version =
        |rest: &str| rest.strip_prefix('-').is_some_and(|version| super::version::parse(version).is_some());
    present.strip_prefix(name).is_some_and(|rest| rest.is_empty() || is_version(rest))
}

fn first_document(tools: &Tools<'_>, tree: &Tree, file: &Path) -> Option<Arc<Written>> {
    tools.files.documents(&tools.name(tree, file)).ok()?.first().cloned()
}

/// In the version of the lock file, if there is one.
fn packaged(dependency: &Value<'_>, lock: Option<&Written>) -> Packaged {
    let locked = lock
        .iter()
        .flat_map(|lock| lock.value().get("dependencies").items())
        .find(|locked| locked.get("name") == dependency.get("name"));
    let version = locked.unwrap_or(dependency).get("version");
    let version = if version.as_f64().is_some() { version.to_string() } else { version.text().to_owned() };
    Packaged::in_repository(dependency.get("repository").text(), dependency.get("name").text(), &version)
}

fn is_self_contained(tools: &Tools<'_>, file: &Path) -> bool {
    let text = tools.files.name(file).read().unwrap_or_default();
    serde_json::from_str(&text).is_ok_and(|schema| refers_only_to_itself(&schema))
}

fn refers_only_to_itself(schema: &serde_json::Value) -> bool {
    let is_local = |(key, member): (&String, &serde_json::Value)| match (key.as_str(), member.as_str()) {
        ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => target.starts_with('#'),
        ("$schema", Some(draft)) => {
            let draft = draft.trim_start_matches("http://").trim_start_matches("https://");
            KNOWN_DRAFTS.contains(&draft.trim_end_matches('#'))
        }
        _ => refers_only_to_itself(member),
    };
    schema.as_object().into_iter().flatten().all(is_local)
        && schema.as_array().into_iter().flatten().all(refers_only_to_itself)
}
