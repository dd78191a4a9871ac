//! The flags that say how to run Kustomize and Helm.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use porteiro_core::syntax::duration;
use porteiro_core::value::FieldPath;
use porteiro_engine::config::Prepared;
use porteiro_kubernetes::Platform;
use porteiro_kubernetes::catalog::Catalog;
use porteiro_render::Settings;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(next_help_heading = "Rendering")]
#[group(skip)]
pub struct Args {
    /// Download charts from registries, and remote bases
    #[arg(long)]
    allow_downloads: bool,
    /// A folder of packaged charts, as NAME-VERSION.tgz; downloads go there [default: ~/.cache/porteiro/charts]
    #[arg(long, value_name = "DIR")]
    chart_cache: Option<PathBuf>,
    /// The time limit for each run of a program: seconds, or a duration such as 2m [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = duration::positive)]
    render_timeout: Option<Duration>,
    /// What charts also find in .Capabilities.APIVersions, such as monitoring.coreos.com/v1 (repeatable)
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    helm_api_versions: Vec<String>,
    /// The kustomize program [default: kustomize on PATH, or else kubectl]
    #[arg(long, value_name = "PATH")]
    kustomize: Option<PathBuf>,
    /// The helm program [default: helm on PATH]
    #[arg(long, value_name = "PATH")]
    helm: Option<PathBuf>,
}

impl Args {
    /// A flag replaces the configuration's key.
    pub fn settings(&self, prepared: &Prepared<'_>, namespace: &str) -> anyhow::Result<Settings> {
        let (stored, config) = (&prepared.config, &prepared.config.content.check);
        let timeout = config.render_timeout.as_deref().map(duration::positive).transpose();
        let timeout = timeout.map_err(|cause| stored.error(&FieldPath::of(&["check", "renderTimeout"]), cause))?;
        // A bare name is looked for on PATH.
        let program = |path: &Path| if path.components().count() > 1 { stored.path(path) } else { path.to_owned() };
        let chart_cache =
            self.chart_cache.clone().or_else(|| config.chart_cache.as_deref().map(|path| stored.path(path)));
        let more_versions = config.helm_api_versions.iter().chain(&self.helm_api_versions).cloned();
        Ok(Settings {
            kustomize: self.kustomize.clone().or_else(|| config.kustomize.as_deref().map(program)),
            helm: self.helm.clone().or_else(|| config.helm.as_deref().map(program)),
            allows_downloads: self.allow_downloads || config.allow_downloads,
            chart_caches: chart_cache.map_or_else(default_chart_caches, |folder| vec![folder]),
            timeout: self.render_timeout.or(timeout).unwrap_or(DEFAULT_TIMEOUT),
            kubernetes_version: prepared.platform.version(),
            api_versions: builtin_api_versions(prepared.platform).into_iter().chain(more_versions).collect(),
            namespace: namespace.to_owned(),
        })
    }
}

/// porteiro's own, and then the folder in which Helm keeps the charts that it has installed.
fn default_chart_caches() -> Vec<PathBuf> {
    let folder = |variable: &str| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches =
        folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache"))).unwrap_or_else(env::temp_dir);
    let of_helm = folder("HELM_CACHE_HOME").unwrap_or_else(|| caches.join("helm")).join("repository");
    vec![caches.join("porteiro/charts"), folder("HELM_REPOSITORY_CACHE").unwrap_or(of_helm)]
}

/// With no cluster Helm knows no kinds, and a chart that asks for `policy/v1/PodDisruptionBudget` falls back to a
/// version that is gone.
fn builtin_api_versions(platform: Platform) -> BTreeSet<String> {
    let catalog = Catalog::embedded();
    let kinds = catalog
        .iter()
        .filter(|resource| resource.is_builtin() && resource.is_served_by(platform))
        .map(|resource| resource.type_name());
    kinds.flat_map(|kind| [kind.api_version(), format!("{}/{}", kind.api_version(), kind.name)]).collect()
}
