//! `porteiro test`.

use std::io;
use std::path::PathBuf;

use porteiro_core::syntax::text::printable;
use porteiro_engine::config::Sources;
use porteiro_engine::policy_test;
use porteiro_engine::report::{Case, CaseOutcome, write_suite};
use porteiro_input::Discovery;

use super::rules::ConfigSearch;
use super::{Exit, print};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Junit,
}

#[derive(clap::Args)]
pub struct Args {
    /// Test files, or folders in which to find those named *.test.yaml
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The format of the report
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    config_search: ConfigSearch,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (mut files, errors) = Discovery::excluding(&[])?.find(&super::rules::inputs(&args.paths));
    files.retain(|file| {
        file.is_named
            || file.path.file_stem().is_some_and(|stem| stem.to_string_lossy().to_lowercase().ends_with(".test"))
    });
    let unreadable = errors.iter().map(|error| Case::unreadable(&error.file, error.to_string()));
    let found = args.config_search.complete(Sources::default());
    let now = jiff::Timestamp::now();
    let cases: Vec<Case> =
        unreadable.chain(files.iter().flat_map(|file| policy_test::run(&file.path, &found, now))).collect();
    anyhow::ensure!(!cases.is_empty(), "no test found; in a folder, test files are named *.test.yaml");

    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let (passed, failed, errors) = (count(CaseOutcome::Passed), count(CaseOutcome::Failed), count(CaseOutcome::Error));
    match args.output {
        Format::Junit => write_suite(&mut io::stdout(), &cases)?,
        Format::Text => {
            let failures: String =
                cases.iter().filter(|case| case.outcome != CaseOutcome::Passed).map(describe).collect();
            print(&format!("{failures}{passed} passed, {} failed\n", failed + errors))?;
        }
    }
    Ok(match (failed, errors) {
        (_, 1..) => Exit::Failed,
        (1.., _) => Exit::Denied,
        _ => Exit::Passed,
    })
}

fn describe(case: &Case) -> String {
    let heading = printable(&format!(
        "{} {}: {}",
        if case.outcome == CaseOutcome::Error { "ERROR" } else { "FAIL" },
        case.file,
        case.name
    ));
    let details: String = case.details.lines().map(|line| format!("    {}\n", printable(line))).collect();
    format!("{heading}\n{details}\n")
}
