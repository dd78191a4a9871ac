//! An update is not refused for a fault that the stored object had already.
//!
//! Without this, an object stored before a rule existed could never lose its finalizers.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use porteiro_core::value::{FieldPath, Value};
use porteiro_core::{Finding, Request, Severity};
use porteiro_kubernetes::schema::rules::RATCHETED;

/// Turns into warnings the denials that `find_old` also reports, with the same values.
pub fn apply(request: &Request<'_>, findings: &mut [Finding], find_old: impl FnOnce() -> Vec<Finding>) {
    let is_ratcheted = |finding: &Finding| finding.severity == Severity::Deny && finding.rule.traits().is_ratcheted;
    if !findings.iter().any(is_ratcheted) {
        return;
    }
    // The hash has random keys, so no client can make two faults look alike.
    let keys = RandomState::new();
    // A rule's findings are cut at a limit, so a new fault could hide behind that many old ones.
    let is_cut = findings.iter().any(|finding| finding.reaches_limit && is_ratcheted(finding));
    if is_cut && content_digest(&keys, request.object) != content_digest(&keys, request.old_object) {
        return;
    }
    let mut stored = HashMap::<u64, usize>::new();
    for finding in find_old() {
        *stored.entry(identity(&keys, &finding, request.old_object)).or_default() += 1;
    }
    for finding in findings.iter_mut().filter(|finding| is_ratcheted(finding)) {
        // Each old fault excuses one new one, so a second faulty item is still refused.
        if let Some(count) = stored.get_mut(&identity(&keys, finding, request.object)).filter(|count| **count > 0) {
            *count -= 1;
            finding.severity = Severity::Warn;
            finding.message += RATCHETED;
        }
    }
}

/// The rule, the fields and their values. Positions are left out, since items move in lists.
fn identity(keys: &RandomState, finding: &Finding, object: &Value<'_>) -> u64 {
    let field = |path: &FieldPath| {
        let names: Vec<_> = path.0.iter().map(|segment| segment.name()).collect();
        let value = if path.is_empty() { content_digest(keys, object) } else { path.select(object).digest(keys) };
        keys.hash_one((names, value))
    };
    let related: Vec<u64> = finding.related.iter().map(field).collect();
    // A fault of the whole object is told from others by its message, and by the fields that it depends on.
    let own = if finding.path.is_empty() { keys.hash_one(&finding.message) } else { field(&finding.path) };
    keys.hash_one((&finding.rule, own, related))
}

/// Of everything except `metadata` and `status`, which change on updates that must go through.
fn content_digest(keys: &RandomState, object: &Value<'_>) -> u64 {
    let content = object.entries().filter(|(name, _)| !matches!(*name, "metadata" | "status"));
    content.map(|(name, member)| keys.hash_one((name, member.digest(keys)))).fold(0, u64::wrapping_add)
}
