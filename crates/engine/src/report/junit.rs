//! JUnit XML, as CI systems read it: a test case an object.

use std::io::{self, Write};

use porteiro_core::Severity;
use porteiro_input::ReadError;

use super::{ObjectReport, Summary, Writer, escape_markup};

pub struct Case {
    pub file: String,
    pub name: String,
    pub outcome: CaseOutcome,
    pub details: String,
}

impl Case {
    pub fn unreadable(file: &str, cause: String) -> Case {
        Case { file: file.to_owned(), name: "read".to_owned(), outcome: CaseOutcome::Error, details: cause }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CaseOutcome {
    Passed,
    Failed,
    Error,
    Skipped,
}

/// The counts come first in the file, so the cases are held until the end.
pub struct Junit {
    failing: Severity,
    cases: Vec<Case>,
}

impl Junit {
    pub fn new(strict: bool) -> Self {
        Junit { failing: if strict { Severity::Warn } else { Severity::Deny }, cases: Vec::new() }
    }
}

impl Writer for Junit {
    fn object(&mut self, _: &mut dyn Write, object: &ObjectReport) -> io::Result<()> {
        let mut findings: Vec<_> = object.findings.iter().collect();
        findings.sort_by_key(|placed| std::cmp::Reverse(placed.finding.severity));
        let outcome = match findings.first() {
            Some(worst) if worst.finding.severity >= self.failing => CaseOutcome::Failed,
            _ if object.is_checked => CaseOutcome::Passed,
            _ => CaseOutcome::Skipped,
        };
        let lines = findings.iter().map(|placed| {
            let line = match (&placed.file, placed.at) {
                (Some(file), Some(at)) => format!("{file}:{}: ", at.line),
                (None, Some(at)) => format!("line {}: ", at.line),
                (_, None) => String::new(),
            };
            format!("{line}{} {}: {}\n", placed.finding.severity.as_str(), placed.rule(), placed.describe())
        });
        let file = object.file.clone().unwrap_or_else(|| object.identity.api_version.clone());
        let name = match &object.route {
            Some(route) => format!("{} via {route}", object.identity),
            None => object.identity.to_string(),
        };
        self.cases.push(Case { file, name, outcome, details: lines.collect() });
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, errors: &[ReadError], summary: &Summary) -> io::Result<()> {
        self.cases.extend(summary.not_rendered.iter().map(|not_rendered| Case {
            file: "render".to_owned(),
            name: "kustomizations and charts".to_owned(),
            outcome: CaseOutcome::Skipped,
            details: not_rendered.to_string(),
        }));
        self.cases.extend(errors.iter().map(|error| Case::unreadable(&error.file, error.to_string())));
        write_suite(out, &self.cases)
    }
}

pub fn write_suite(out: &mut dyn Write, cases: &[Case]) -> io::Result<()> {
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let counts = format!(
        r#"name="porteiro" tests="{}" failures="{}" errors="{}""#,
        cases.len(),
        count(CaseOutcome::Failed),
        count(CaseOutcome::Error)
    );
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n<testsuite {counts} skipped=\"{}\">",
        count(CaseOutcome::Skipped)
    )?;
    for case in cases {
        let details = escape_markup(&case.details);
        let first_line = details.lines().next().unwrap_or_default();
        let body = match case.outcome {
            CaseOutcome::Passed if details.is_empty() => String::new(),
            CaseOutcome::Passed => format!("<system-out>{details}</system-out>"),
            CaseOutcome::Failed => format!(r#"<failure message="{first_line}">{details}</failure>"#),
            CaseOutcome::Error => format!(r#"<error message="{first_line}">{details}</error>"#),
            CaseOutcome::Skipped => format!(r#"<skipped message="not checked">{details}</skipped>"#),
        };
        writeln!(
            out,
            r#"<testcase classname="{}" name="{}">{body}</testcase>"#,
            escape_markup(&case.file),
            escape_markup(&case.name)
        )?;
    }
    writeln!(out, "</testsuite>\n</testsuites>")
}
