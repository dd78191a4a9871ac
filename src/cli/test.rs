//! `porteiro test`.

use std::io;
use std::path::PathBuf;

use porteiro_core::syntax::text::printable;
use porteiro_engine::config::Sources;
use porteiro_engine::policy_test;
use porteiro_engine::report::{Case, CaseOutcome, write_suite};
use porteiro_input::Discovery;

use super::rules::ConfigSearch;
use super::{Exit, print, say};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Junit,
}

#[derive(clap::Args)]
pub struct Args {
    /// Test files, or folders in which to find those named *.test.yaml or kyverno-test.yaml
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Do not fail for the tests that porteiro cannot run; they are still counted
    #[arg(long)]
    skip_unsupported: bool,
    #[command(flatten)]
    config_search: ConfigSearch,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (mut files, errors) = Discovery::excluding(&[])?.find(&super::rules::inputs(&args.paths));
    files.retain(|file| file.is_named || policy_test::is_test_name(&file.path));
    let unreadable = errors.iter().map(|error| Case::unreadable(&error.file, error.to_string()));
    let found = args.config_search.complete(Sources { skips_unsupported: args.skip_unsupported, ..Sources::default() });
    let now = jiff::Timestamp::now();
    let cases: Vec<Case> =
        unreadable.chain(files.iter().flat_map(|file| policy_test::run(&file.path, &found, now))).collect();
    anyhow::ensure!(
        !cases.is_empty(),
        "no test found; in a folder, test files are named *.test.yaml or kyverno-test.yaml"
    );

    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let (passed, failed, errors) = (count(CaseOutcome::Passed), count(CaseOutcome::Failed), count(CaseOutcome::Error));
    let not_run = count(CaseOutcome::Skipped);
    match args.output {
        Format::Junit => write_suite(&mut io::stdout(), &cases)?,
        Format::Text => {
            let failures: String =
                cases.iter().filter(|case| case.outcome != CaseOutcome::Passed).map(describe).collect();
            let rest = if not_run > 0 { format!(", {not_run} not run") } else { String::new() };
            print(&format!("{failures}{passed} passed, {} failed{rest}\n", failed + errors))?;
        }
    }
    Ok(match (failed, errors) {
        (_, 1..) => Exit::Failed,
        (1.., _) => Exit::Denied,
        _ if not_run > 0 && !args.skip_unsupported => {
            say("error", "some tests could not be run; pass --skip-unsupported to go by the others");
            Exit::Failed
        }
        _ => Exit::Passed,
    })
}

fn describe(case: &Case) -> String {
    let label = match case.outcome {
        CaseOutcome::Error => "ERROR",
        CaseOutcome::Skipped => "NOT RUN",
        CaseOutcome::Passed | CaseOutcome::Failed => "FAIL",
    };
    let heading = printable(&format!("{label} {}: {}", case.file, case.name));
    let details: String = case.details.lines().map(|line| format!("    {}\n", printable(line))).collect();
    format!("{heading}\n{details}\n")
}
