//! `porteiro catalog list`.

use porteiro_kubernetes::catalog::Resource;
use serde_json::json;

use crate::cli::{Exit, print, rules, table};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    /// As `kubectl api-resources -o name`
    Name,
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    /// The format of the list
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    rules: rules::Args,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let catalog = args.rules.sources().load()?.rules.catalog;
    let mut resources: Vec<&Resource> = catalog.accepted().collect();
    resources.sort_by_key(|resource| (&resource.group, &resource.plural, &resource.version));
    let scope = |resource: &Resource| if resource.namespaced { "Namespaced" } else { "Cluster" };
    print(&match args.output {
        Format::Text => {
            let row = |resource: &&Resource| {
                [
                    resource.plural.to_string(),
                    resource.type_name().api_version(),
                    resource.kind.to_string(),
                    scope(resource).to_owned(),
                    resource.source.to_owned(),
                ]
            };
            let heading = ["NAME", "APIVERSION", "KIND", "SCOPE", "SOURCE"].map(str::to_owned);
            table(&[heading].into_iter().chain(resources.iter().map(row)).collect::<Vec<_>>())
        }
        Format::Name => {
            resources.dedup_by_key(|resource| resource.full_name());
            table(&resources.iter().map(|resource| [resource.full_name()]).collect::<Vec<_>>())
        }
        Format::Json => {
            let entry = |resource: &&Resource| json!({"resource": resource.full_name(), "group": resource.group, "version": resource.version, "kind": resource.kind, "plural": resource.plural, "scope": scope(resource), "source": resource.source});
            format!("{:#}\n", json!({"resources": resources.iter().map(entry).collect::<Vec<_>>()}))
        }
    })
}
