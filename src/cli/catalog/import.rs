//! `porteiro catalog import`.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use porteiro_core::syntax::text::counted;
use porteiro_core::value::{Value, parse_json};
use porteiro_engine::config::read_crds;
use porteiro_input::{Source, to_yaml};
use porteiro_kubernetes::catalog::{Catalog, CatalogFile, Entry, Resource};

use crate::cli::{Exit, print, rules, runtime, say};
use crate::cluster::{Connection, Discovered, Pages, Served, discover, explain, minor_version};

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of CRDs (repeatable)
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// Resource names, one per line, as `kubectl api-resources -o name` prints; - for standard input
    #[arg(long, value_name = "FILE")]
    list: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    anyhow::ensure!(
        !args.crds.is_empty() || args.list.is_some() || args.connection.is_given(),
        "give --crds, --list, --kubeconfig or --in-cluster"
    );
    let mut names = args.list.as_deref().map(read_names).transpose()?.unwrap_or_default();
    let mut defined = Vec::new();
    let mut minor = None;
    if args.connection.is_given() {
        minor = runtime()?.block_on(from_cluster(&args.connection, &mut names, &mut defined))?;
    }
    defined.extend(read_crds(&rules::inputs(&args.crds))?);

    // A name would also accept the versions that its CRD does not serve.
    names.retain(|name| !defined.iter().any(|resource| resource.full_name() == *name));
    names.sort();
    names.dedup();
    let embedded = Catalog::embedded();
    let unknown = names.iter().filter(|name| !embedded.iter().any(|known| known.full_name() == **name)).count();
    if unknown > 0 {
        say(
            "warning",
            &format!(
                "no schema is known for {}; any fields will pass there, unless you add CRDs with --crds",
                counted(unknown, "resource")
            ),
        );
    }
    let resources = names.into_iter().map(Entry::Name).chain(defined.iter().map(Entry::from)).collect();
    print(&catalog_file(minor, resources)?)
}

pub fn catalog_file(minor: Option<u8>, resources: Vec<Entry>) -> anyhow::Result<String> {
    let kubernetes_version = minor.map(|minor| format!("1.{minor}"));
    Ok(to_yaml(&parse_json(&serde_json::to_string(&CatalogFile { version: 1, kubernetes_version, resources })?)?))
}

fn read_names(path: &Path) -> anyhow::Result<Vec<String>> {
    let source = Source::named(path);
    let mut names = Vec::new();
    let mut trial = Catalog::embedded();
    for (at, line) in source.read()?.lines().enumerate() {
        let name = line.split('#').next().unwrap_or_default().trim();
        let fail = |cause: &str| anyhow!("{}:{}: {cause}", source.name, at + 1);
        if name.contains(char::is_whitespace) {
            return Err(fail("expected one name per line, as `kubectl api-resources -o name` prints"));
        }
        if !name.is_empty() {
            trial.add(&Entry::Name(name.to_owned())).map_err(|cause| fail(&cause))?;
            names.push(name.to_owned());
        }
    }
    anyhow::ensure!(!names.is_empty(), "{}: contains no resource names; list one per line", source.name);
    Ok(names)
}

/// Adds the names of what the cluster serves, and the kinds of its CRDs. Gives its minor version.
pub async fn from_cluster(
    connection: &Connection,
    names: &mut Vec<String>,
    defined: &mut Vec<Resource>,
) -> anyhow::Result<Option<u8>> {
    let client = connection.connect().await?;
    let Discovered { served, failures } = discover(&client).await.map_err(|error| anyhow!(explain(&error)))?;
    for (api_version, cause) in failures {
        say("warning", &format!("{api_version} is left out: {cause}"));
    }
    names.extend(served.iter().map(Served::full_name));
    let crds = served
        .iter()
        .find(|resource| resource.full_name() == "customresourcedefinitions.apiextensions.k8s.io")
        .context("the cluster serves no CRDs")?;
    let mut pages = Pages::new(&client, crds, None);
    let mut keep = |crd: Value<'_>| defined.extend(Resource::from_crd(&crd));
    while pages.next(&mut keep).await.map_err(|error| anyhow!("cannot list CRDs: {}", explain(&error)))? {}
    Ok(minor_version(&client).await)
}
