//! `porteiro init`.

mod draft;
mod gates;
mod inventory;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use porteiro_core::TypeName;
use porteiro_core::syntax::text::counted;
use porteiro_engine::admission::Submitter;
use porteiro_engine::config::{CONFIG_FILE, Sources};
use porteiro_input::{Discovery, FilePatterns, write_file};
use porteiro_kubernetes::catalog::{Entry, guess_plural};

use self::draft::Draft;
use self::inventory::Inventory;
use super::catalog::{SCHEMA_FOLDER, catalog_file, from_cluster};
use super::files::{Search, start_run};
use super::{Exit, print, render, runtime, say};
use crate::cluster::Connection;

const OWN_FOLDER: &str = ".porteiro";
const CATALOG_FILE: &str = ".porteiro/catalog.yaml";
/// Where repositories keep the manifests that they no longer deploy, and that often no longer build.
const ARCHIVE: &str = ".archive";

#[derive(clap::Args)]
pub struct Args {
    /// The repository
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    rendering: render::Args,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (folder, config_file) = (&args.folder, args.folder.join(CONFIG_FILE));
    let root = folder.canonicalize().ok().filter(|root| root.is_dir());
    let root =
        root.with_context(|| format!("{}: is not a folder; give the repository's root folder", folder.display()))?;
    require_absent(&config_file)?;

    let sources = Sources::default();
    let prepared = sources.prepare()?;
    let settings = args.rendering.settings(&prepared, Submitter::NAMESPACE)?;
    let archive = Some(Path::new(ARCHIVE)).filter(|archive| root.join(archive).is_dir());
    let left_out = Discovery::excluding(&[])?
        .also_excluding(FilePatterns::new(&root, [OWN_FOLDER, &format!("/{ARCHIVE}")]).map_err(anyhow::Error::msg)?);
    let search = Search { paths: std::slice::from_ref(folder), discovery: left_out, skips_non_manifests: true };
    let (files, unreadable) = search.run(&prepared, Some(&settings));
    let run = start_run(files, prepared, Submitter::default())?;
    let mut inventory = Inventory::of(&run);
    for error in unreadable.iter().chain(&inventory.errors) {
        say("warning", &error.to_string());
    }
    for ((api_version, kind), place) in &inventory.doubtful {
        say(
            "warning",
            &format!(
                "{place}: {api_version} {kind} looks like a mistake, so it is not accepted; `porteiro check` says more"
            ),
        );
    }

    let (minor, of_cluster) = if args.connection.is_given() {
        schemas_of_cluster(&args.connection, &mut inventory)?
    } else {
        (None, Vec::new())
    };
    let charts = run.files().charts_without_values().iter().filter_map(|chart| chart.strip_prefix(&root).ok());
    let draft = Draft {
        excluded: inventory.non_manifests(&root, &run).into_iter().chain(archive).collect(),
        charts_without_values: charts.filter(|path| !path.as_os_str().is_empty()).collect(),
        gates: gates::turned_on(&root, &inventory.needed_gates),
        accepted: &inventory.unlisted,
        catalog_file: (!of_cluster.is_empty()).then_some(CATALOG_FILE),
        has_schema_folder: folder.join(SCHEMA_FOLDER).is_dir(),
    };
    if run.files().is_scanned_by_flux(&root) {
        hide_from_flux(folder, &root).context("porteiro's files cannot be added to .sourceignore")?;
    }
    let more_kinds = draft.accepted.len() + of_cluster.len();
    if draft.catalog_file.is_some() {
        create(&folder.join(CATALOG_FILE), &catalog_file(minor, of_cluster)?)?;
    }
    create(&config_file, &draft.to_string())?;
    print(&format!(
        "Wrote {}: {} found, {} accepted, {} excluded.\nNext, run `porteiro check .` {}.\n",
        config_file.display(),
        counted(inventory.objects, "object"),
        counted(more_kinds, "more kind"),
        counted(draft.excluded.len() + draft.charts_without_values.len(), "path"),
        if folder == "." { "here" } else { "in that folder" },
    ))
}

/// The cluster's minor version, and its CRDs of the kinds in use. Those need no other mention, so they are taken out of `unlisted`.
fn schemas_of_cluster(connection: &Connection, inventory: &mut Inventory) -> anyhow::Result<(Option<u8>, Vec<Entry>)> {
    let (mut served, mut defined) = (Vec::new(), Vec::new());
    let minor = runtime()?.block_on(from_cluster(connection, &mut served, &mut defined))?;
    let mut entries = Vec::new();
    for resource in &defined {
        let kind = (resource.type_name().api_version(), resource.kind.to_string());
        if inventory.kinds.contains(&kind) {
            inventory.unlisted.remove(&kind);
            entries.push(Entry::from(resource));
        }
    }
    for (api_version, kind) in &inventory.unlisted {
        let resource = TypeName { name: &guess_plural(kind), ..TypeName::new(api_version, kind) }.qualified();
        let has_other_version = defined.iter().any(|known| known.full_name() == resource);
        if has_other_version || !served.contains(&resource) {
            say(
                "warning",
                &format!(
                    "the cluster does not serve {api_version} {kind}; it is accepted, so remove it from catalog.add if it is wrong"
                ),
            );
        }
    }
    Ok((minor, entries))
}

fn require_absent(path: &Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        path.symlink_metadata().is_err(),
        "{}: exists already, and is left as it is; edit it, or remove it and run init again",
        path.display()
    );
    Ok(())
}

fn create(path: &Path, text: &str) -> anyhow::Result<()> {
    require_absent(path)?;
    write_file(path, text).with_context(|| format!("{}: cannot be written", path.display()))
}

/// Flux fails on a YAML file that is no manifest, and then applies nothing of its folder.
fn hide_from_flux(folder: &Path, root: &Path) -> anyhow::Result<()> {
    let file = folder.join(".sourceignore");
    let text = if file.is_file() { fs::read_to_string(&file)? } else { String::new() };
    if FilePatterns::new(root, text.lines()).is_ok_and(|patterns| patterns.matches(&root.join(CONFIG_FILE))) {
        return Ok(());
    }
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    write_file(&file, &format!("{text}{line_end}/{CONFIG_FILE}\n/{OWN_FOLDER}/\n"))?;
    say(
        "note",
        &format!("Flux applies every YAML file here, so porteiro's are now in {}; commit that too", file.display()),
    );
    Ok(())
}
