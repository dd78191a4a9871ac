//! Renders a release with the real `helm template`.

mod cache;
mod chart;
mod values_schema;
mod version;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::syntax::text::quote;
use porteiro_input::chunks;
use porteiro_input::trace::{Origin, Place};

pub use self::cache::{ChartCache, Packaged};
use self::chart::StagedChart;
use crate::Gap;
use crate::failure::{Failure, Outcome};
use crate::job::BuildRecord;
use crate::printed::Printed;
use crate::programs::{Network, Program};
use crate::stage::Content;
use crate::tools::Tools;
use crate::tree::Tree;

pub const CHART_FILE: &str = "Chart.yaml";

const REMOTE_SCHEMA: &str =
    "the chart's values.schema.json refers to other files, which Helm would download; its objects are still checked";

pub fn is_chart_file(path: &Path) -> bool {
    path.ends_with(CHART_FILE)
}

/// The folder of the outermost chart that `path` is a template, a subchart or one of the settings of.
pub fn chart_of(path: &Path) -> Option<&Path> {
    let is_part = |part: &&Path| {
        let name = part.file_name().unwrap_or_default().to_string_lossy();
        matches!(&*name, "templates" | "charts" | "crds" | CHART_FILE | "Chart.lock")
            || (*part == path && name.starts_with("values."))
    };
    let folders = path.ancestors().filter(is_part).filter_map(Path::parent);
    folders.filter(|folder| folder.join(CHART_FILE).is_file()).last()
}

pub enum Chart {
    /// A folder or an archive in the repository.
    Local(Arc<Tree>, PathBuf),
    Packaged(Packaged),
}

impl Chart {
    fn name(&self) -> String {
        match self {
            Chart::Local(_, path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Chart::Packaged(packaged) => packaged.name().to_owned(),
        }
    }
}

pub struct Release {
    chart: Chart,
    name: String,
    namespace: String,
    /// Where the release is declared.
    place: Place,
    /// Values files. The later wins.
    pub values: Vec<Content>,
    /// Flags such as `--set=a=b`, which win over the files.
    pub settings: Vec<String>,
    /// Whether `values` take the place of the chart's own `values.yaml`.
    pub replaces_defaults: bool,
    pub includes_crds: bool,
    pub skips_hooks: bool,
    pub skips_schema: bool,
    pub api_versions: Vec<String>,
}

impl Release {
    /// An empty `name` or `namespace` gets a default.
    pub fn new(chart: Chart, name: &str, namespace: &str, place: Place) -> Release {
        Release {
            chart,
            name: name.to_owned(),
            namespace: namespace.to_owned(),
            place,
            values: Vec::new(),
            settings: Vec::new(),
            replaces_defaults: false,
            includes_crds: true,
            skips_hooks: false,
            skips_schema: false,
            api_versions: Vec::new(),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        match &self.chart {
            Chart::Local(tree, folder) => Some(tree.original(folder)),
            Chart::Packaged(_) => None,
        }
    }

    /// `path` is where `name`, as it is written, leads in `tree`.
    pub fn add_values_file(&mut self, tree: &Tree, path: PathBuf, name: &str, record: &mut BuildRecord) -> Outcome<()> {
        if !path.is_file() {
            return Err(self.place.error(format!("there is no values file {}; correct its path", quote(name))).into());
        }
        record.files.push(tree.original(&path).to_owned());
        self.values.push(Content::Copy(path));
        Ok(())
    }

    pub fn render(&self, tools: &Tools<'_>, record: &mut BuildRecord) -> Outcome<Vec<Printed>> {
        let mut chart = StagedChart::new(tools, &self.chart, &self.place, record)?;
        if chart.may_load_schemas && !self.skips_schema {
            record.gaps.push(Gap::new(self.place.clone(), "ValuesSchema", &self.chart.name(), REMOTE_SCHEMA));
        }
        if self.replaces_defaults {
            chart.stage.add(chart.path.join("values.yaml"), Content::Text(String::new()));
        }
        let arguments = self.arguments(tools, &mut chart);
        let output = tools.run(Program::Helm, &arguments, &chart.stage, Network::Unused, record);
        if let Err(Failure::Rejected(_, message)) = &output {
            record.broken_at = chart.place_in(tools, message);
        }
        let output = output?;

        let mut objects = Vec::new();
        let mut origin = Origin::Declaration(self.place.clone());
        for chunk in chunks("", &output) {
            // In a file of CRDs, only the first document has this line.
            if let Some(source) = chunk.text.lines().next().and_then(|line| line.strip_prefix("# Source: ")) {
                origin = chart
                    .template(tools, source)
                    .map_or_else(|| Origin::Declaration(self.place.clone()), Origin::Template);
            }
            objects.extend(Printed::read(Program::Helm, &chunk, &origin)?);
        }
        Ok(objects)
    }

    /// The repository's text is only ever after `=` or `--`, so it cannot become a flag.
    fn arguments(&self, tools: &Tools<'_>, chart: &mut StagedChart) -> Vec<String> {
        let or = |own: &str, default: &str| if own.is_empty() { default } else { own }.to_owned();
        let mut arguments = vec![
            "template".to_owned(),
            format!("--namespace={}", or(&self.namespace, &tools.settings.namespace)),
            format!("--kube-version={}", tools.settings.kubernetes_version),
            format!("--api-versions={}", [&tools.api_versions[..], &self.api_versions].concat().join(",")),
            // Only `helm test` creates these.
            "--skip-tests".to_owned(),
        ];
        let switches = [
            ("--include-crds", self.includes_crds),
            ("--no-hooks", self.skips_hooks),
            ("--skip-schema-validation", self.skips_schema || chart.may_load_schemas),
        ];
        arguments.extend(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned()));
        for values in &self.values {
            arguments.push(format!("--values={}", chart.stage.generate(values.clone()).display()));
        }
        arguments.extend(self.settings.iter().cloned());
        arguments.extend(["--".to_owned(), or(&self.name, "release-name"), format!("./{}", chart.path.display())]);
        arguments
    }
}
