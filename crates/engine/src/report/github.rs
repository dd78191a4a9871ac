//! GitHub Actions' workflow commands, which annotate a pull request's lines:
//! <https://docs.github.com/en/actions/reference/workflows-and-actions/workflow-commands>.

use std::io::{self, Write};

use porteiro_core::Severity;
use porteiro_core::syntax::text::printable;
use porteiro_input::{Position, ReadError};

use super::{ObjectReport, Summary, Writer};

pub struct Github;

impl Writer for Github {
    fn object(&mut self, out: &mut dyn Write, object: &ObjectReport) -> io::Result<()> {
        object.shown().try_for_each(|placed| {
            annotate(
                out,
                placed.finding.severity,
                object.file_of(placed),
                placed.at,
                &placed.rule(),
                &object.one_line(placed),
            )
        })
    }

    fn end(&mut self, out: &mut dyn Write, errors: &[ReadError], summary: &Summary) -> io::Result<()> {
        errors.iter().try_for_each(|error| {
            annotate(out, Severity::Deny, Some(&error.file), error.at, "unreadable", &error.message)
        })?;
        writeln!(out, "{summary}")
    }
}

fn annotate(
    out: &mut dyn Write,
    severity: Severity,
    file: Option<&str>,
    at: Option<Position>,
    title: &str,
    message: &str,
) -> io::Result<()> {
    let command = match severity {
        Severity::Deny => "error",
        Severity::Warn => "warning",
        Severity::Audit => "notice",
    };
    let data = |text: &str| printable(text).replace('%', "%25");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let file = file.map(|file| format!("file={},", property(file.trim_start_matches("./")))).unwrap_or_default();
    let position = at.map(|at| format!("line={},col={},", at.line, at.column)).unwrap_or_default();
    writeln!(out, "::{command} {file}{position}title={}::{}", property(title), data(message))
}
