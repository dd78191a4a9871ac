//! `porteiro policies`.

use std::path::PathBuf;

use porteiro_core::syntax::text::counted;
use porteiro_engine::config::{ListedPolicy, PolicyStatus, Sources};

use super::rules::{self, ConfigSearch};
use super::{Exit, print, say, table};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders of policies
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The format of the list
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    config_search: ConfigSearch,
    #[command(flatten)]
    rules: rules::Args,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let given = args.config_search.complete(args.rules.sources());
    let sources = Sources { policies: [rules::inputs(&args.paths), given.policies.clone()].concat(), ..given };
    let (policies, errors) = sources.list_policies()?;
    errors.iter().for_each(|error| say("error", &error.to_string()));
    anyhow::ensure!(!policies.is_empty(), "no policy found; check the path");
    match args.output {
        Format::Json => print(&format!("{:#}\n", serde_json::json!({"version": 1, "policies": policies})))?,
        Format::Text => print(&describe(&policies))?,
    };
    Ok(if errors.is_empty() { Exit::Passed } else { Exit::Failed })
}

fn describe(policies: &[ListedPolicy]) -> String {
    let row = |policy: &ListedPolicy| {
        let status = match policy.status {
            PolicyStatus::Runs => "runs",
            PolicyStatus::Unsupported => "unsupported",
            PolicyStatus::Invalid => "invalid",
        };
        let place = format!("{}:{}", policy.file, policy.line);
        [policy.name.clone(), policy.kind.clone(), status.to_owned(), place, policy.reasons.join("; ")]
    };
    let heading = ["NAME", "KIND", "STATUS", "FILE", "WHY"].map(str::to_owned);
    let rows: Vec<_> = std::iter::once(heading).chain(policies.iter().map(row)).collect();
    let count = |status| policies.iter().filter(|policy| policy.status == status).count();
    format!(
        "{}\n{}: {} can run, {} unsupported, {} invalid\n",
        table(&rows),
        counted(policies.len(), "document"),
        count(PolicyStatus::Runs),
        count(PolicyStatus::Unsupported),
        count(PolicyStatus::Invalid),
    )
}
