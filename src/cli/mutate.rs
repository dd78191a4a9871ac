//! `porteiro mutate`.

use std::io::{self, BufWriter, Write};

use porteiro_core::value::Value;
use porteiro_engine::offline::Event;
use porteiro_engine::report::ObjectReport;
use porteiro_input::to_yaml;

use super::{Exit, files, rules, say};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// A YAML stream
    Yaml,
    /// One object a line
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    /// Also add what the API server would default
    #[arg(long)]
    server_defaults: bool,
    /// The format of the objects
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    #[command(flatten)]
    files: files::Args,
    #[command(flatten)]
    rules: rules::Args,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let sources = args.files.config_search.complete(args.rules.sources());
    // `mutate FILE` prints that file, even where the configuration has `check` render.
    let opened = args.files.open(sources.prepare()?, false)?;
    opened.errors.iter().for_each(|error| say("error", &error.to_string()));
    let mut exit = if opened.errors.is_empty() { Exit::Passed } else { Exit::Failed };
    let mut out = BufWriter::new(io::stdout());
    let mut objects = 0;
    let write = |mutated: &Value<'_>| match args.output {
        Format::Yaml => format!("---\n{}", to_yaml(mutated)),
        Format::Json => format!("{mutated}\n"),
    };
    opened.run.mutate(args.server_defaults, write, |event| {
        match event {
            Event::Item((text, report)) => {
                say_findings(&report);
                exit = exit.max(if report.is_allowed() { Exit::Passed } else { Exit::Denied });
                objects += 1;
                out.write_all(text.as_bytes())?;
            }
            Event::Error(error) => {
                say("error", &error.to_string());
                exit = Exit::Failed;
            }
            Event::FileDone(_) => {}
        }
        io::Result::Ok(())
    })?;
    out.flush()?;
    opened.run.gaps().iter().for_each(say_findings);
    if objects == 0 && exit != Exit::Failed {
        opened.fail_unless_empty_is_allowed()?;
    }
    Ok(exit)
}

fn say_findings(report: &ObjectReport) {
    for placed in &report.findings {
        let (file, line) = (report.file_of(placed).unwrap_or_default(), placed.at.map_or(1, |at| at.line));
        let finding = &placed.finding;
        say(finding.severity.as_str(), &format!("{file}:{line}: {}: {finding} [{}]", report.identity, finding.rule));
    }
}
