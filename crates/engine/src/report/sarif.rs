//! SARIF 2.1.0: <https://docs.oasis-open.org/sarif/sarif/v2.1.0/sarif-v2.1.0.html>.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hasher;
use std::io::{self, Write};

use fnv::FnvHasher;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use porteiro_core::Severity;
use porteiro_input::{Position, ReadError};
use serde_json::{Value as Json, json};

use super::{Identity, ObjectReport, Placed, Summary, Writer};
use crate::admission::builtin_rules;

/// GitHub refuses a run with more.
const MAX_RESULTS: usize = 25_000;

/// The results are held until the end, so that those past the limit are the least severe.
#[derive(Default)]
pub struct Sarif {
    /// (sequence number, JSON).
    results: BTreeMap<Severity, Vec<(usize, String)>>,
    /// With those that were left out.
    count: usize,
    /// The rules that have found something.
    rules: BTreeSet<String>,
    /// How many results have had each fingerprint.
    fingerprints: HashMap<u64, usize>,
}

impl Sarif {
    /// Whether one more result of this severity is kept, if need be in place of a lesser one.
    fn make_room(&mut self, severity: Severity) -> bool {
        self.count <= MAX_RESULTS || self.results.range_mut(..severity).any(|(_, lesser)| lesser.pop().is_some())
    }

    fn result(&mut self, object: &ObjectReport, placed: &Placed) -> Json {
        let file = object.file_of(placed).map_or_else(|| path_in_cluster(&object.identity), str::to_owned);
        let mut location = location(&file, placed.at.or(Some(Position::START)));
        location["logicalLocations"] = json!([{"fullyQualifiedName": object.identity.to_string(), "kind": "resource"}]);

        let mut hasher = FnvHasher::default();
        for part in
            [&placed.rule(), file.trim_start_matches("./"), &object.stable_identity().to_string(), &placed.stable_path]
        {
            hasher.write(part.as_bytes());
            hasher.write_u8(0);
        }
        let ordinal = self.fingerprints.entry(hasher.finish()).and_modify(|count| *count += 1).or_insert(1);
        let fingerprint = format!("{:016x}:{ordinal}", hasher.finish());
        json!({
            "ruleId": placed.rule(),
            "level": level(placed.finding.severity),
            "message": message(&object.one_line(placed)),
            "locations": [location],
            // GitHub reads only the first.
            "partialFingerprints": {"primaryLocationLineHash": fingerprint, "porteiroFinding/v1": fingerprint},
        })
    }
}

impl Writer for Sarif {
    fn object(&mut self, _: &mut dyn Write, object: &ObjectReport) -> io::Result<()> {
        for placed in object.shown() {
            self.count += 1;
            if self.make_room(placed.finding.severity) {
                let result = self.result(object, placed).to_string();
                self.results.entry(placed.finding.severity).or_default().push((self.count, result));
                self.rules.insert(placed.rule());
            }
        }
        Ok(())
    }

    fn end(&mut self, out: &mut dyn Write, errors: &[ReadError], summary: &Summary) -> io::Result<()> {
        let schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
        write!(
            out,
            r#"{{"$schema":"{schema}","version":"2.1.0","runs":[{{"columnKind":"unicodeCodePoints","results":["#
        )?;
        let mut results: Vec<_> = self.results.values().flatten().collect();
        results.sort_unstable_by_key(|(number, _)| *number);
        for (position, (_, result)) in results.iter().enumerate() {
            write!(out, "{}\n{result}", if position == 0 { "" } else { "," })?;
        }

        let of_error = |error: &ReadError| json!({"level": "error", "message": message(&error.message), "locations": [location(&error.file, error.at)]});
        let left_out = self.count - results.len();
        let limit = (left_out > 0).then(|| {
            format!(
                "the {left_out} least severe results are left out, past the limit of {MAX_RESULTS}; -o json has all"
            )
        });
        let remarks = limit.into_iter().chain(summary.not_rendered.as_ref().map(ToString::to_string));
        let of_remark = |text: String| json!({"level": "warning", "message": message(&text)});
        let notifications: Json = errors.iter().map(of_error).chain(remarks.map(of_remark)).collect();
        let invocation = json!({"executionSuccessful": errors.is_empty(), "toolExecutionNotifications": notifications});
        let rules: Json = self.rules.iter().map(|id| describe_rule(id)).collect();
        let tool = json!({"driver": {"name": "porteiro", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
        writeln!(out, "\n],\n\"tool\":{tool},\n\"invocations\":[{invocation}]}}]}}")
    }
}

/// What stands for the file of an object that is in none. GitHub refuses a result with no file.
fn path_in_cluster(identity: &Identity) -> String {
    let parts = [Some("cluster"), identity.namespace.as_deref(), Some(&identity.kind), identity.name.as_deref()];
    Vec::from_iter(parts.into_iter().flatten()).join("/")
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Deny => "error",
        Severity::Warn => "warning",
        Severity::Audit => "note",
    }
}

/// Viewers read `[text](target)` as a link and `{0}` as a placeholder, so users' text must form neither.
fn message(text: &str) -> Json {
    json!({"text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}

fn location(file: &str, at: Option<Position>) -> Json {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let path = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED).to_string();
    let uri = if path.starts_with('/') { format!("file://{path}") } else { path };
    let mut location = json!({"physicalLocation": {"artifactLocation": {"uri": uri}}});
    if let Some(at) = at {
        location["physicalLocation"]["region"] = json!({"startLine": at.line, "startColumn": at.column});
    }
    location
}

fn describe_rule(id: &str) -> Json {
    match builtin_rules().find(|rule| rule.id == id) {
        Some(rule) => json!({
            "id": id,
            "shortDescription": message(rule.catches),
            "fullDescription": message(rule.why),
            "help": message(rule.fix),
            "defaultConfiguration": {"level": level(rule.severity)},
        }),
        None => json!({"id": id}),
    }
}
