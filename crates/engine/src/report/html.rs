//! One page with no outside resources: counts, filters, and the findings grouped by their cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use porteiro_core::Severity;
use porteiro_input::ReadError;

use super::groups::{Group, Groups, Occurrence};
use super::object::cut_name;
use super::{ObjectReport, Summary, Writer, escape_markup};

const PAGE: &str = include_str!("page.html");

/// A larger group starts folded.
const OPEN_UP_TO: usize = 5;

const NO_NAMESPACE: &str = "(none)";
const SEVERITIES: [Severity; 3] = [Severity::Deny, Severity::Warn, Severity::Audit];

/// The counts come first on the page, so the findings are held until the end.
#[derive(Default)]
pub struct Html {
    groups: Groups,
}

fn part(at: usize) -> &'static str {
    PAGE.split("<!-- here -->").nth(at).unwrap_or_default()
}

impl Writer for Html {
    fn object(&mut self, _: &mut dyn Write, object: &ObjectReport) -> io::Result<()> {
        object.shown().for_each(|placed| self.groups.add(object, placed, usize::MAX));
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, errors: &[ReadError], summary: &Summary) -> io::Result<()> {
        let mut groups = self.groups.take();
        groups.sort_by_key(|group| Reverse(group.cause.severity));
        writeln!(out, "{}<p>{summary}</p>", part(0))?;
        for error in errors {
            writeln!(out, "<p class=error>{}</p>", escape_markup(&error.to_string()))?;
        }
        write!(out, "{}", part(1))?;
        write_counts(out, "Rule", &groups, |group, _| &group.cause.rule)?;
        write_counts(out, "Namespace", &groups, |_, occurrence| namespace(occurrence))?;
        write!(out, "{}", part(2))?;
        groups.iter().try_for_each(|group| write_group(out, group))?;
        write!(out, "{}", part(3))
    }
}

fn namespace(occurrence: &Occurrence) -> &str {
    occurrence.identity.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or(NO_NAMESPACE)
}

fn write_counts<'g>(
    out: &mut dyn Write,
    heading: &str,
    groups: &'g [Group],
    key: impl Fn(&'g Group, &'g Occurrence) -> &'g str,
) -> io::Result<()> {
    let mut counts: BTreeMap<&str, [usize; 3]> = BTreeMap::new();
    for group in groups {
        let column = SEVERITIES.iter().position(|severity| *severity == group.cause.severity).unwrap_or_default();
        group.occurrences.iter().for_each(|occurrence| counts.entry(key(group, occurrence)).or_default()[column] += 1);
    }
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|(_, counts)| Reverse(*counts));
    writeln!(
        out,
        "<div><table data-filter={}><thead><tr><th>{heading}<th>Deny<th>Warn<th>Audit<tbody>",
        heading.to_lowercase()
    )?;
    for (name, [denied, warned, noted]) in rows {
        writeln!(
            out,
            "<tr><td><button type=button>{}</button><td>{denied}<td>{warned}<td>{noted}",
            escape_markup(name)
        )?;
    }
    writeln!(out, "</table></div>")
}

fn write_group(out: &mut dyn Write, group: &Group) -> io::Result<()> {
    let (severity, count) = (group.cause.severity.as_str(), group.count);
    let [rule, message] = [&group.cause.rule, &group.cause.message].map(|text| escape_markup(text));
    let open = if count <= OPEN_UP_TO { " open" } else { "" };
    writeln!(
        out,
        "<details{open}><summary><b class={severity}>{severity}</b> <code>{rule}</code> <span>{message}</span> <i>{count}</i></summary><table>"
    )?;
    for occurrence in &group.occurrences {
        let Occurrence { file, at, identity, path, via } = occurrence;
        let name = format!("{} {}", identity.kind, cut_name(identity.name.as_deref().unwrap_or_default()));
        let place = file.as_ref().zip(*at).map(|(file, at)| format!("{file}:{}", at.line)).unwrap_or_default();
        let [namespace, name, path, place, via] =
            [namespace(occurrence), &name, path, &place, via.as_deref().unwrap_or_default()].map(escape_markup);
        writeln!(out, "<tr><td>{namespace}<td>{name} <small>{path}</small><td>{place} <small>{via}</small>")?;
    }
    writeln!(out, "</table></details>")
}
