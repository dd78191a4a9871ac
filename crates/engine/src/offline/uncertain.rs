//! Findings that may not hold in a cluster, since something that porteiro has not seen can change their fields.

use porteiro_core::value::{FieldPath, Value};
use porteiro_core::{Concern, Finding, RuleResult, Severity};
use porteiro_render::Completeness;

/// Withdraws each denial and warning that rests on a field for which `is_in_doubt` holds.
pub fn withdraw_where(findings: &mut [Finding], cause: &str, is_in_doubt: impl Fn(&FieldPath) -> bool) {
    for finding in findings.iter_mut().filter(|finding| finding.severity != Severity::Audit) {
        if std::iter::once(&finding.path).chain(&finding.related).any(|path| !path.is_empty() && is_in_doubt(path)) {
            withdraw(finding, cause);
        }
    }
}

pub fn withdraw_all<'f>(findings: impl Iterator<Item = &'f mut Finding>, cause: &str) {
    findings.filter(|finding| finding.severity != Severity::Audit).for_each(|finding| withdraw(finding, cause));
}

/// Makes a finding a note that its rule could not decide.
fn withdraw(finding: &mut Finding, cause: &str) {
    finding.severity = Severity::Audit;
    finding.result = RuleResult::NotChecked;
    finding.message = format!("not checked, since {cause}");
}

/// For an object of a chart that was rendered without some of its values.
pub fn allow_for_missing_values(finding: &mut Finding, object: &Value<'_>, completeness: Completeness) {
    let is_blank = match finding.path.select(object) {
        Value::Null => true,
        Value::Str(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        _ => false,
    };
    let is_invalid = matches!(finding.rule.traits().concern, Concern::Shape | Concern::Validity);
    match completeness {
        Completeness::LacksOverrides if is_blank && is_invalid => {
            withdraw(finding, "the release's values that are not known may fill this in")
        }
        Completeness::LacksOverrides if is_blank || is_invalid => {
            soften(finding, "the release's values that are not known change this")
        }
        Completeness::LacksDefaults if is_blank && is_invalid => {
            soften(finding, "a subchart that is missing fills this in")
        }
        _ => {}
    }
}

fn soften(finding: &mut Finding, unless: &str) {
    if finding.severity == Severity::Deny {
        finding.severity = Severity::Warn;
        finding.message += &format!(" (unless {unless})");
    }
}
