//! Rules, and what they find.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::value::{Field, FieldPath, Locator, Segment};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Audit,
    Warn,
    Deny,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Audit => "audit",
            Severity::Warn => "warn",
            Severity::Deny => "deny",
        }
    }
}

/// A built-in rule, declared once beside its check. `explain`, the rule reference and SARIF's rule
/// list all come from here.
#[derive(Debug)]
pub struct Rule {
    /// `FAMILY/NAME`. Users' configurations and pipelines name it, so it never changes.
    pub id: &'static str,
    pub severity: Severity,
    pub catches: &'static str,
    pub why: &'static str,
    pub fix: &'static str,
}

/// The `FAMILY` of a rule id.
pub fn family(rule: &str) -> &str {
    rule.split_once('/').map_or(rule, |(family, _)| family)
}

/// Why a request is refused, as in a Kubernetes `Status`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Unauthorized,
    Forbidden,
    RequestEntityTooLarge,
    #[default]
    Invalid,
}

impl Reason {
    pub fn code(self) -> u16 {
        match self {
            Reason::Unauthorized => 401,
            Reason::Forbidden => 403,
            Reason::RequestEntityTooLarge => 413,
            Reason::Invalid => 422,
        }
    }
}

/// How much of its fields a finding depends on, which decides whether an unknown value withdraws it.
#[derive(Clone, Copy, Debug, Default)]
pub enum Basis {
    /// That they are there, whatever they hold.
    Presence,
    /// The field's own type (a list stays a list, whatever is in it), and the related fields' content.
    Type,
    #[default]
    Content,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Cow<'static, str>,
    pub severity: Severity,
    /// Empty when the finding is about the whole object.
    pub path: FieldPath,
    /// What is wrong and what to do. It does not repeat the path or the rule.
    pub message: String,
    /// Other fields that the finding rests on. It is withdrawn if one holds an unknown value, and
    /// ratcheted only if none changed.
    pub related: Vec<FieldPath>,
    pub basis: Basis,
    pub reason: Reason,
}

impl Finding {
    pub fn new(
        rule: impl Into<Cow<'static, str>>,
        severity: Severity,
        path: FieldPath,
        message: impl Into<String>,
    ) -> Self {
        Finding {
            rule: rule.into(),
            severity,
            path,
            message: message.into(),
            related: Vec::new(),
            basis: Basis::default(),
            reason: Reason::default(),
        }
    }
}

/// A rule reports no more than this about one object, which bounds the memory that a request can take.
pub const MOST_OF_A_RULE: usize = 1000;

/// Each finding has its own copy of the keys that lead to it, so it counts once more for this much of them.
const PATH_BYTES_A_FINDING: usize = 1024;

/// The findings about one object.
#[derive(Default)]
pub struct Findings {
    list: Vec<Finding>,
    /// Policies' `auditAnnotations`: key and value.
    pub annotations: Vec<(String, String)>,
    locator: Locator,
    counts: HashMap<(Cow<'static, str>, Severity), usize>,
    /// Where a finding past the limit goes, so that its caller need not care.
    discarded: Option<Finding>,
}

impl Findings {
    pub fn add(&mut self, rule: &Rule, field: Field<'_>, message: impl Into<String>) -> Added<'_> {
        let path = self.locator.path(field);
        self.add_at(rule, path, message)
    }

    pub fn add_at(&mut self, rule: &Rule, path: FieldPath, message: impl Into<String>) -> Added<'_> {
        self.push(Finding::new(rule.id, rule.severity, path, message))
    }

    pub fn push(&mut self, finding: Finding) -> Added<'_> {
        let count = self.counts.entry((finding.rule.clone(), finding.severity)).or_default();
        let is_full = *count >= MOST_OF_A_RULE;
        let path_bytes: usize = finding.path.0.iter().filter_map(Segment::name).map(str::len).sum();
        *count += 1 + path_bytes / PATH_BYTES_A_FINDING;
        let finding = if is_full { self.discarded.insert(finding) } else { self.list.push_mut(finding) };
        Added { finding, locator: &mut self.locator }
    }

    /// Whether a further finding of this rule would be discarded.
    pub fn is_full(&self, rule: &Rule) -> bool {
        self.counts.get(&(rule.id.into(), rule.severity)).is_some_and(|count| *count >= MOST_OF_A_RULE)
    }

    pub fn list(&self) -> &[Finding] {
        &self.list
    }

    pub fn list_mut(&mut self) -> &mut Vec<Finding> {
        &mut self.list
    }

    pub fn into_list(self) -> Vec<Finding> {
        self.list
    }
}

/// The finding that was just added, to say more about it.
pub struct Added<'f> {
    finding: &'f mut Finding,
    locator: &'f mut Locator,
}

impl Added<'_> {
    /// Names another field that the finding rests on. See [`Finding::related`].
    pub fn because_of(self, field: Field<'_>) -> Self {
        self.finding.related.push(self.locator.path(field));
        self
    }

    pub fn rests_on(self, basis: Basis) -> Self {
        self.finding.basis = basis;
        self
    }

    pub fn severity(self, severity: Severity) -> Self {
        self.finding.severity = severity;
        self
    }

    pub fn reason(self, reason: Reason) -> Self {
        self.finding.reason = reason;
        self
    }
}

/// The path and the message.
impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.path.is_empty() { out.write_str(&self.message) } else { write!(out, "{}: {}", self.path, self.message) }
    }
}
