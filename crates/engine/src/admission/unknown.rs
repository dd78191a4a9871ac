//! A finding that depends on a value which is filled in later, such as a Flux `${VARIABLE}`, may be wrong.

use porteiro_core::value::{FieldPath, Value, is_unknown_text};
use porteiro_core::{Basis, Finding, Rule, Severity};
use porteiro_kubernetes::schema;

pub const RULES: &[&Rule] = &[&UNKNOWN_VALUE];

pub const UNKNOWN_VALUE: Rule = Rule {
    id: "schema/unknown-value",
    severity: Severity::Audit,
    traits: schema::TRAITS,
    catches: "A field that could not be checked, because its value is filled in later: a `${VARIABLE}`, SOPS text or a template expression.",
    why: "As written it would be refused, but a cluster never sees it as written.",
    fix: "Nothing, or check the rendered output too.",
};

/// Replaces such findings with a note that the field was not checked.
pub fn withdraw(object: &Value<'_>, findings: &mut Vec<Finding>) {
    let mut noted = std::collections::HashSet::new();
    findings.retain_mut(|finding| {
        if !is_undecided(object, finding) {
            return true;
        }
        let message = format!("not checked by {}: it rests on a value that is filled in later", finding.rule);
        *finding = Finding::not_checked(&UNKNOWN_VALUE, std::mem::take(&mut finding.path), message);
        noted.insert(finding.path.clone())
    });
}

fn is_undecided(object: &Value<'_>, finding: &Finding) -> bool {
    let is_unknown = |path: &FieldPath, basis: Basis| {
        let has_unknown_key = path.0.iter().filter_map(|segment| segment.name()).any(is_unknown_text);
        // `None` if the path leads into a value that is unknown as a whole.
        let value =
            path.0.iter().try_fold(object, |value, segment| (!value.is_unknown()).then(|| segment.select(value)));
        has_unknown_key
            || value.is_none_or(|value| match basis {
                Basis::Presence => false,
                Basis::Type => value.is_unknown(),
                Basis::Content => value.holds_unknown(),
            })
    };
    let of_related = if matches!(finding.basis, Basis::Presence) { Basis::Presence } else { Basis::Content };
    !finding.rule.traits().tracks_unknown_values
        && !finding.path.is_empty()
        && (is_unknown(&finding.path, finding.basis) || finding.related.iter().any(|path| is_unknown(path, of_related)))
}
