//! Copies a chart and its dependencies to a stage.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::trace::{FileName, Place, SourceDocument, Template};
use porteiro_input::{FilePatterns, Position};

use super::{CHART_FILE, Chart, Packaged, values_schema};
use crate::Completeness;
use crate::failure::{Failure, Outcome};
use crate::job::BuildRecord;
use crate::stage::{Content, Stage};
use crate::tools::Tools;
use crate::tree::Tree;

/// The limit for `file://` dependencies, each of which is copied once for each way that leads to it.
const MAX_LOCAL_DEPENDENCIES: usize = 200;

#[derive(Default)]
pub struct StagedChart {
    pub stage: Stage,
    /// The chart's folder or archive in the stage.
    pub path: PathBuf,
    /// Whether checking the values against their schema could make Helm open a connection.
    pub may_load_schemas: bool,
    tree: Option<Arc<Tree>>,
    /// Helm's output calls a subchart by its name or alias. These lead from such a path to its staged folder.
    subcharts: HashMap<PathBuf, PathBuf>,
}

impl StagedChart {
    pub fn new(tools: &Tools<'_>, chart: &Chart, place: &Place, record: &mut BuildRecord) -> Outcome<StagedChart> {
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
                record.folders.push(tree.original(folder).to_owned());
                let mut copier = FolderCopier { tools, tree, record, chart: &mut staged, chain: Vec::new(), visits: 0 };
                copier.copy(folder, Path::new("chart"), place)?;
            }
        }
        staged.may_load_schemas =
            staged.stage.copies().any(|(name, file)| values_schema::may_cause_download(name, file));
        Ok(staged)
    }

    /// The template that Helm's output calls `source`, as in `web/charts/db/templates/service.yaml`.
    pub fn template(&self, tools: &Tools<'_>, source: &str) -> Option<Arc<Template>> {
        tools.files.template(&self.file(tools, source)?)
    }

    /// The first line of a template that Helm's message names, as in `web/templates/service.yaml:3:14`.
    pub fn place_in(&self, tools: &Tools<'_>, message: &str) -> Option<Place> {
        let mut parts = message.split([' ', '(', ')']).find(|word| word.contains("/templates/"))?.split(':');
        let (file, line) = (self.file(tools, parts.next()?)?, parts.next()?.parse().ok()?);
        Some(Place { file, at: Position { line, column: 1 } })
    }

    fn file(&self, tools: &Tools<'_>, source: &str) -> Option<FileName> {
        let mut staged = self.path.clone();
        for name in Path::new(source).iter().skip(1) {
            staged.push(name);
            staged = self.subcharts.get(&staged).cloned().unwrap_or(staged);
        }
        Some(tools.name(self.tree.as_ref()?, self.stage.copied_from(&staged)?))
    }
}

/// Copies a chart's folder, and then those of its `file://` dependencies.
struct FolderCopier<'c> {
    tools: &'c Tools<'c>,
    tree: &'c Tree,
    record: &'c mut BuildRecord,
    chart: &'c mut StagedChart,
    /// The folders from the top chart down to the current one.
    chain: Vec<PathBuf>,
    visits: usize,
}

impl FolderCopier<'_> {
    fn copy(&mut self, folder: &Path, staged: &Path, place: &Place) -> Outcome<()> {
        let shown = self.tools.name(self.tree, folder).shown;
        if self.chain.iter().any(|above| above == folder) {
            return Err(place
                .error(format!("a cycle of charts: {shown} depends on itself; remove this dependency"))
                .into());
        }
        self.visits += 1;
        if self.visits > MAX_LOCAL_DEPENDENCIES {
            return Err(place
                .error(format!("the chart is past the limit of {MAX_LOCAL_DEPENDENCIES} dependencies; split it"))
                .into());
        }
        self.chain.push(folder.to_owned());
        let vendored = self.copy_files(folder, staged, place)?;
        self.add_dependencies(folder, staged, vendored, place)?;
        self.chain.pop();
        Ok(())
    }

    /// Gives the names of the subcharts and archives in its `charts` folder.
    fn copy_files(&mut self, folder: &Path, staged: &Path, place: &Place) -> Outcome<Vec<String>> {
        let mut vendored = Vec::new();
        for (name, file) in self.tree.files_below(folder, &self.ignored(folder, place)?, place)? {
            // Other folders, such as one of examples, are not part of what the chart deploys.
            if ["templates", "crds", "charts"].iter().any(|part| name.starts_with(part)) || is_helms_own(&name) {
                self.record.files.push(self.tree.original(&file).to_owned());
            }
            let is_in_charts = |path: &&Path| path.parent() == Some(Path::new("charts"));
            if is_in_charts(&name.as_path()) {
                vendored.push(name.file_stem().unwrap_or_default().to_string_lossy().into_owned());
            } else if let Some(subchart) = name.parent().filter(is_in_charts).filter(|_| name.ends_with(CHART_FILE)) {
                let own_name = self
                    .first_document(&file)
                    .map(|chart| chart.value().get("name").text().to_owned())
                    .unwrap_or_default();
                self.chart.subcharts.insert(staged.join("charts").join(&own_name), staged.join(subchart));
                vendored.push(own_name);
            }
            self.chart.stage.add(staged.join(name), Content::Copy(file));
        }
        Ok(vendored)
    }

    /// The patterns of `.helmignore`. Helm reads `!` otherwise than Git does, so a file with one is left to Helm.
    fn ignored(&self, folder: &Path, place: &Place) -> Outcome<FilePatterns> {
        let file = self.tree.resolve(folder, ".helmignore", place)?;
        let text = self.tools.files.name(&file).read().ok().filter(|text| !text.contains('!')).unwrap_or_default();
        Ok(FilePatterns::new(folder, text.lines().map(str::trim).filter(|line| !line.starts_with("./")))
            .unwrap_or_default())
    }

    fn add_dependencies(
        &mut self,
        folder: &Path,
        staged: &Path,
        mut present: Vec<String>,
        place: &Place,
    ) -> Outcome<()> {
        let read = |name: &str| self.first_document(&self.tree.resolve(folder, name, place).ok()?);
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
            if !present.iter().any(|present| is_copy_of(present, name)) {
                present.push(name.to_owned());
                match dependency.get("repository").text().strip_prefix("file://") {
                    Some(reference) => self.copy(&self.tree.resolve(folder, reference, &place)?, &target, &place)?,
                    None => self.add_packaged(&packaged(dependency, lock.as_deref()), &target, &place)?,
                }
            }
            if let Some(alias) = dependency.get("alias").as_str() {
                let folder = self.chart.subcharts.get(&target).unwrap_or(&target).clone();
                self.chart.subcharts.insert(staged.join("charts").join(alias), folder);
            }
        }
        Ok(())
    }

    /// An empty chart stands in for one that cannot be had, so that the rest is still rendered.
    fn add_packaged(&mut self, packaged: &Packaged, target: &Path, place: &Place) -> Outcome<()> {
        match self.tools.charts.archive(self.tools, packaged, place) {
            Ok(archive) => self.chart.stage.add(target.with_added_extension("tgz"), Content::Copy(archive)),
            Err(Failure::Gap(gap)) => {
                self.record.leave_out(*gap, Completeness::LacksDefaults);
                let empty = Value::from([
                    ("apiVersion", "v2".into()),
                    ("name", packaged.name().into()),
                    ("version", "0.0.0".into()),
                ]);
                self.chart.stage.add(target.join(CHART_FILE), Content::Text(empty.to_string()));
            }
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    fn first_document(&self, file: &Path) -> Option<Arc<SourceDocument>> {
        self.tools.files.documents(&self.tools.name(self.tree, file)).ok()?.first().cloned()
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

/// In the version of the lock file, if there is one.
fn packaged(dependency: &Value<'_>, lock: Option<&SourceDocument>) -> Packaged {
    let locked = lock
        .iter()
        .flat_map(|lock| lock.value().get("dependencies").items())
        .find(|locked| locked.get("name") == dependency.get("name"));
    let version = locked.unwrap_or(dependency).get("version");
    let version = if version.as_f64().is_some() { version.to_string() } else { version.text().to_owned() };
    Packaged::in_repository(dependency.get("repository").text(), dependency.get("name").text(), &version)
}
