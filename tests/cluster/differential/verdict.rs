//! The API server's answer and porteiro's findings, in one form.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::support::api::Outcome;

/// Refusals that rest on what a cluster holds or how it is set up, which no file can tell.
const CLUSTER_STATE: [&str; 12] = [
    "error looking up service account",
    "no PriorityClass with name",
    "priority admission controller computed",
    "pod rejected: RuntimeClass",
    "failed to allocate IP",
    "provided port is not in the valid range",
    "provided port is already allocated",
    // A dry run's stand-in for the next free node port.
    "healthCheckNodePort: Invalid value: 65536",
    "not configured on this cluster",
    "this cluster is not configured for dual-stack",
    "label on the containing namespace",
    "already exists",
];

pub fn rests_on_state(message: &str) -> bool {
    CLUSTER_STATE.iter().any(|cause| message.contains(cause))
}

#[derive(Default)]
pub struct Verdict {
    pub is_refusal: bool,
    /// As lists of names and indexes.
    pub fields: Vec<Vec<String>>,
    pub reasons: String,
    /// Each starts with its field, if it has one.
    pub warnings: Vec<String>,
    /// porteiro has said that the answer rests on the cluster's state.
    pub depends_on_state: bool,
}

impl Verdict {
    /// `None` if the answer rests on the cluster's state.
    pub fn of_server(outcome: &Outcome) -> Option<Verdict> {
        static UNKNOWN_FIELD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"unknown field ("(\\.|[^"])+")"#).unwrap());
        let message = outcome.message();
        if rests_on_state(message) {
            return None;
        }
        let causes = outcome.body["details"]["causes"].as_array().into_iter().flatten();
        let named = causes.filter_map(|cause| cause["field"].as_str()).filter(|field| *field != "<nil>");
        // Go has escapes, such as `\x00`, that JSON lacks. Such a field is not compared.
        let unknown = UNKNOWN_FIELD
            .captures_iter(message)
            .filter_map(|found| Some(steps(&serde_json::from_str::<String>(&found[1]).ok()?)));
        let fields = named.map(steps).chain(unknown).collect();
        // Pod Security's warnings rest on a Namespace.
        let warnings =
            outcome.warnings.lines().filter(|line| !line.contains("PodSecurity")).map(str::to_owned).collect();
        Some(Verdict {
            is_refusal: !outcome.is_success(),
            fields,
            reasons: message.to_owned(),
            warnings,
            depends_on_state: false,
        })
    }

    /// From a result of `check -o json`.
    pub fn of_porteiro(result: &Value) -> Verdict {
        let mut verdict = Verdict { is_refusal: result["allowed"] == false, ..Verdict::default() };
        for finding in result["findings"].as_array().unwrap() {
            let [rule, path, message] =
                ["rule", "path", "message"].map(|key| finding[key].as_str().unwrap_or_default());
            verdict.depends_on_state |= rule == "apiserver/depends-on-state";
            if finding["severity"] == "deny" {
                verdict.fields.push(steps(path));
                verdict.reasons += &format!("[{rule}] {path}: {message}. ");
            } else if rule.starts_with("apiserver/") {
                verdict.warnings.push(format!("{path}: {message}"));
            }
        }
        verdict
    }

    /// The server's warnings for which there is none at, in or around the same field. Where the server names no field,
    /// any warning counts.
    pub fn misses_warnings_of<'s>(&self, server: &'s Verdict) -> Vec<&'s String> {
        let field = |warning: &str| {
            let start = warning.split([' ', ':']).next().unwrap_or_default();
            steps(if start.contains('.') && !start.starts_with('"') { start } else { "" })
        };
        let is_given = |theirs: &String| {
            let theirs = field(theirs);
            self.warnings
                .iter()
                .map(|ours| field(ours))
                .any(|ours| ours.iter().zip(&theirs).all(|(one, other)| one.eq_ignore_ascii_case(other)))
        };
        server.warnings.iter().filter(|theirs| !is_given(theirs)).collect()
    }

    /// Whether a finding is at a field that the server named, or inside one.
    pub fn points_where(&self, server: &Verdict) -> bool {
        self.fields.iter().any(|ours| server.fields.iter().any(|named| ours.starts_with(named)))
    }

    /// The same, where the server may leave steps out or change a letter's case, as in `spec.template.labels`,
    /// `volumeMounts.subPath` and `spec.HostIPC`, which no manifest has.
    pub fn points_roughly_where(&self, server: &Verdict) -> bool {
        let contains = |ours: &[String], named: &[String]| {
            let mut ours = ours.iter();
            named.iter().all(|step| ours.any(|own| own.eq_ignore_ascii_case(step)))
        };
        self.fields.iter().any(|ours| server.fields.iter().any(|named| contains(ours, named)))
    }
}

/// The server writes a map's key as `[key]` or as `.key`.
fn steps(path: &str) -> Vec<String> {
    path.split(['.', '[', ']']).filter(|step| !step.is_empty()).map(str::to_owned).collect()
}
