//! `porteiro catalog fetch`.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf};

use anyhow::Context;
use futures_util::{StreamExt, stream};
use porteiro_core::TypeName;
use porteiro_core::syntax::text::counted;
use porteiro_core::value::parse_json;
use porteiro_engine::admission::Submitter;
use porteiro_engine::config::{Sources, schema_file};
use porteiro_engine::offline::{Event, Run};
use porteiro_input::{Input, write_file};

use crate::cli::{Exit, files, print, runtime, say};
use crate::download::HttpSource;

pub const DEFAULT_FOLDER: &str = ".porteiro/schemas";
const DEFAULT_URL: &str = "https://raw.githubusercontent.com/datreeio/CRDs-catalog/main";

const PARALLEL_DOWNLOADS: usize = 8;

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.required(false).default_value(".")))]
pub struct Args {
    /// The base URL, below which the schemas are GROUP/KIND_VERSION.json
    #[arg(long, visible_alias = "base-url", value_name = "URL", default_value = DEFAULT_URL)]
    url: String,
    /// The folder to write to [default: the configuration's first catalog.schemas, or .porteiro/schemas]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// The configuration file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    files: files::Args,
}

/// A kind that the repository uses.
struct Wanted {
    name: String,
    has_embedded_schema: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let runtime = runtime()?;
    let site = runtime.block_on(async { HttpSource::at(&args.url) }).context("--url")?;
    let sources = args
        .files
        .config_search
        .complete(Sources { config: args.config.as_ref().map(Input::path), ..Sources::default() });
    let prepared = sources.prepare()?;
    let configured = prepared.schema_folders();
    let folder = args.into.as_ref().or(configured.first()).map_or(Path::new(DEFAULT_FOLDER), PathBuf::as_path);
    let (found, errors) = args.files.find(&prepared, prepared.config.content.check.render)?;
    errors.iter().for_each(|error| say("warning", &error.to_string()));
    // The configured rules may name kinds whose schemas are yet to be fetched.
    let wanted = custom_kinds(&files::start_run(found, Sources::default().prepare()?, Submitter::default())?);

    let downloads = stream::iter(&wanted).map(|(file, kind)| {
        let site = &site;
        async move { (file, kind, site.get(file).await) }
    });
    let mut downloads = downloads.buffered(PARALLEL_DOWNLOADS);
    let mut written = 0;
    while let Some((file, kind, outcome)) = runtime.block_on(downloads.next()) {
        match outcome.with_context(|| format!("{site}/{file} cannot be downloaded"))? {
            Some(text) => {
                let is_schema = parse_json(&text).is_ok_and(|schema| schema.as_map().is_some());
                anyhow::ensure!(is_schema, "{site}/{file} is not a JSON Schema; check --url");
                let path = folder.join(file);
                write_file(&path, &text).with_context(|| format!("{}: cannot be written", path.display()))?;
                written += 1;
            }
            None if kind.has_embedded_schema => {}
            None => say("warning", &format!("{site} has no schema for {}; give its CRD with --crds", kind.name)),
        }
    }
    if written > 0 && !configured.iter().any(|known| known == folder) {
        say(
            "note",
            &format!(
                "to use them, add {} to catalog.schemas in the configuration, or give it with --schemas",
                folder.display()
            ),
        );
    }
    print(&format!(
        "{} in use; {} written to {}\n",
        counted(wanted.len(), "custom kind"),
        counted(written, "schema"),
        folder.display()
    ))
}

/// The kinds in use that no CRD among the files defines, by the names of their schemas.
fn custom_kinds(run: &Run) -> BTreeMap<String, Wanted> {
    let catalog = &run.rules().catalog;
    let mut wanted = BTreeMap::new();
    let Ok(()) = run.check(None, |event| {
        match event {
            Event::Item(object) => {
                let kind = TypeName::new(&object.identity.api_version, &object.identity.kind);
                let known = catalog.by_kind(kind);
                if !catalog.is_builtin_group(kind.group) && known.is_none_or(|known| !known.is_from_user()) {
                    let kind_in_use = Wanted { name: kind.to_string(), has_embedded_schema: known.is_some() };
                    wanted.extend(schema_file(kind).map(|file| (file, kind_in_use)));
                }
            }
            Event::Error(error) => say("warning", &error.to_string()),
            Event::FileDone(_) => {}
        }
        Ok::<(), Infallible>(())
    });
    wanted
}
