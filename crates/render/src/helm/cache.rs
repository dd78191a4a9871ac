//! Charts from registries: finding one in a cache, and downloading it if the user allows that.

use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use porteiro_input::trace::Place;

use super::version;
use crate::failure::{Failure, Outcome};
use crate::memo::Memo;
use crate::programs::{Network, Program};
use crate::stage::Stage;
use crate::tools::Tools;
use crate::{Gap, secrets};

const NOT_CACHED: &str =
    "it is not in the chart cache; use --allow-downloads, or put it in a folder given with --chart-cache";
const NO_ADDRESS: &str = "its repository has no known HTTP or OCI address; put it in a folder given with --chart-cache";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Packaged {
    /// Empty if it is not known.
    repository: String,
    name: String,
    /// A version, a range or a digest.
    version: String,
}

impl Packaged {
    pub fn in_repository(repository: &str, name: &str, version: &str) -> Packaged {
        let repository = repository.trim_end_matches('/');
        let (repository, name) = match name.rsplit_once('/') {
            Some((folder, name)) => (format!("{repository}/{folder}"), name),
            None => (repository.to_owned(), name),
        };
        Packaged { repository, name: name.to_owned(), version: version.to_owned() }
    }

    /// For an OCI address, which ends in the chart's name.
    pub fn at(url: &str, version: &str) -> Packaged {
        let (repository, name) = url.trim_end_matches('/').rsplit_once('/').unwrap_or(("", url));
        Packaged::in_repository(repository, name, version)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Two repositories may have different charts of one name.
    fn own_folder(&self, cache: &Path) -> PathBuf {
        cache.join(utf8_percent_encode(&secrets::without_credentials(&self.repository), NON_ALPHANUMERIC).to_string())
    }

    fn is_digest(&self) -> bool {
        self.version.starts_with("sha256:")
    }

    /// For one version. A range has none.
    fn file_name(&self) -> Option<String> {
        let is_exact = self.is_digest() || version::parse(&self.version).is_some();
        let name = format!("{}-{}.tgz", self.name, self.version.replace(':', "-"));
        Some(name).filter(|name| is_exact && is_file_name(name))
    }

    /// The archive of the version, or of the newest in the range.
    fn find_in(&self, folder: &Path) -> Option<PathBuf> {
        if let Some(exact) = self.file_name().map(|name| folder.join(name)).filter(|path| path.is_file()) {
            return Some(exact);
        }
        let versions = fs::read_dir(folder).ok()?.flatten().filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let version = version::parse(name.strip_prefix(&self.name)?.strip_prefix('-')?.strip_suffix(".tgz")?)?;
            (version::is_in_range(&version, &self.version) && entry.path().is_file()).then(|| (version, entry.path()))
        });
        versions.max().map(|(_, path)| path)
    }

    fn label(&self) -> String {
        format!("{} {}", self.name, self.version)
    }
}

pub fn is_file_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte))
}

#[derive(Default)]
pub struct ChartCache {
    downloads: Memo<Packaged, Outcome<PathBuf>>,
}

impl ChartCache {
    pub fn archive(&self, tools: &Tools<'_>, chart: &Packaged, place: &Place) -> Outcome<PathBuf> {
        let settings = tools.settings;
        let has_address = ["http://", "https://", "oci://"].iter().any(|scheme| chart.repository.starts_with(scheme))
            && is_file_name(&chart.name)
            && !porteiro_core::value::is_unknown_text(&format!("{}{}", chart.repository, chart.version));
        let download_to = settings.chart_caches.first().filter(|_| settings.allows_downloads && has_address);
        let mut folders = settings.chart_caches.iter().flat_map(|cache| [chart.own_folder(cache), cache.clone()]);
        match (folders.find_map(|folder| chart.find_in(&folder)), download_to) {
            // A range means the newest version, which only the registry knows.
            (Some(cached), _) if download_to.is_none() || chart.file_name().is_some() => Ok(cached),
            (_, Some(cache)) => self
                .downloads
                .get(chart.clone(), || download(tools, chart, &chart.own_folder(cache)))
                .map_err(|failure| match failure {
                    Failure::Rejected(_, message) => {
                        let message = secrets::without_credentials(&message);
                        place
                            .error(format!("the chart {} cannot be downloaded; helm says: {message}", chart.label()))
                            .into()
                    }
                    other => other,
                }),
            (_, None) => {
                Err(Gap::new(place.clone(), "Chart", &chart.label(), if has_address { NOT_CACHED } else { NO_ADDRESS })
                    .into())
            }
        }
    }
}

fn download(tools: &Tools<'_>, chart: &Packaged, folder: &Path) -> Outcome<PathBuf> {
    let unwritable = |error: std::io::Error| {
        Failure::Stopped(format!("the chart cache {} cannot be written: {error}", folder.display()))
    };
    fs::create_dir_all(folder).map_err(unwritable)?;
    // Another run that shares the cache must never see half a file.
    let arriving = tempfile::tempdir_in(std::path::absolute(folder)?).map_err(unwritable)?;
    let Packaged { repository, name, version } = chart;
    let mut arguments = vec!["pull".to_owned(), format!("--destination={}", arriving.path().display())];
    arguments.extend(if chart.is_digest() {
        vec!["--".to_owned(), format!("{repository}/{name}@{version}")]
    } else if repository.starts_with("oci://") {
        vec![format!("--version={version}"), "--".to_owned(), format!("{repository}/{name}")]
    } else {
        vec![format!("--version={version}"), format!("--repo={repository}"), "--".to_owned(), name.clone()]
    });
    tools.programs.run(Program::Helm, &arguments, &Stage::default(), Network::Used)?;
    let arrived = fs::read_dir(arriving.path())?.next().transpose()?;
    let arrived = arrived.ok_or_else(|| Failure::Rejected(Program::Helm, "it wrote no file".to_owned()))?;
    let archive = folder.join(chart.file_name().map_or_else(|| arrived.file_name(), Into::into));
    fs::rename(arrived.path(), &archive).map_err(unwritable)?;
    Ok(archive)
}
