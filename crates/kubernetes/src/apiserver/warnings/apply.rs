//! What depends on how an object is applied: by which of kubectl's two ways, and whether as a patch.

use hashbrown::HashSet;
use porteiro_core::syntax::text::one_of;
use porteiro_core::value::{Field, FieldPath, Segment, Value};
use porteiro_core::{Basis, Findings, Rule, RuleId, Severity};

use super::{TRAITS, Warner};
use crate::apiserver::{LAST_APPLIED, key_of};
use crate::schema::{ListType, Schema, is_overflow};

pub const DUPLICATE_LIST_KEY: Rule = Rule {
    id: "apiserver/duplicate-list-key",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "Two items of a list with the same key where the API server allows that, such as two variables of one name.",
    why: "Server-side apply, which Flux and Helm 4 use, refuses the object. Client-side apply may drop both when one is removed.",
    fix: "Keep one item.",
};

pub const TOO_LARGE: Rule = Rule {
    id: "apiserver/too-large-to-apply",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "An object of more than 256 KiB, unless Flux or Helm applies it.",
    why: "`kubectl apply` and Argo CD copy the whole object into an annotation, and the API server refuses that.",
    fix: "Use server-side apply, or split the object.",
};

/// The limit for all of an object's annotations together.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// `manifest` is as it is written.
pub fn check_size(manifest: &Value<'_>, findings: &mut Findings) {
    let options = manifest.at(&["metadata", "annotations", "argocd.argoproj.io/sync-options"]).text();
    let is_applied_otherwise = ["ServerSideApply=true", "Replace=true"].iter().any(|option| options.contains(option));
    if !is_applied_otherwise && is_too_large(manifest) {
        let message = "the object is too large for the 256 KiB annotation of kubectl apply; use --server-side, or Argo CD's ServerSideApply=true";
        findings.add_at(&TOO_LARGE, FieldPath::of(&["metadata", "name"]), message).rests_on(Basis::Presence);
    }
}

fn is_too_large(manifest: &Value<'_>) -> bool {
    let annotations = manifest.at(&["metadata", "annotations"]);
    let recorded = annotations.get(LAST_APPLIED);
    match least_length(manifest) {
        // No escape makes a byte more than six, and the annotations count twice.
        least if least * 12 < MAX_ANNOTATION_BYTES => return false,
        // Too large without any escape.
        least if least - recorded.text().len() > MAX_ANNOTATION_BYTES => return true,
        _ => {}
    }
    let json = manifest.to_string();
    let escapes = 5 * json.bytes().filter(|byte| b"<>&".contains(byte)).count();
    let others: usize =
        annotations.entries().map(|(key, value)| key.len() + value.text().len()).sum::<usize>() - recorded.text().len();
    let size = json.len() + escapes + LAST_APPLIED.len() + others
        - recorded.as_str().map_or(0, |_| recorded.to_string().len());
    size > MAX_ANNOTATION_BYTES
}

fn least_length(value: &Value<'_>) -> usize {
    2 + match value {
        Value::Str(text) => text.len(),
        Value::List(items) => items.iter().map(least_length).sum(),
        Value::Map(members) => members.iter().map(|(key, member)| key.len() + least_length(member)).sum(),
        _ => 0,
    }
}

pub(super) fn duplicate_keys(warner: &mut Warner<'_>, schema: &Schema, field: Field<'_>) {
    if let (ListType::Map(keys), true) = (&schema.list_type, field.items().len() > 1) {
        let mut seen = HashSet::new();
        for item in field.items().filter(|item| !seen.insert(key_of(schema.item(), keys, item))) {
            let message = format!(
                "has the same {} as an earlier item, which server-side apply refuses; keep one",
                one_of(keys).replace(" or ", " and ")
            );
            warner.findings.add(&DUPLICATE_LIST_KEY, item, message).rests_on(Basis::Type);
        }
    }
    if let Some(item_schema) = schema.item() {
        field.items().for_each(|item| duplicate_keys(warner, item_schema, item));
    }
    for (name, member) in
        field.entries().filter(|(name, member)| *name != "status" && member.children().next().is_some())
    {
        // A CRD's schema has no keyed lists but its rules, and can be very large.
        if let Some(schema) = schema.fields.get(name).filter(|_| name != "openAPIV3Schema") {
            duplicate_keys(warner, schema, member);
        }
    }
}

/// The server cuts a number in a patch to the 32 bits of its field, where it refuses the same number in a new object.
/// Does the same to `object`, and turns the schema's denial into a warning.
pub fn wrap_numbers(object: &mut Value<'_>, findings: &mut Findings) {
    for finding in findings.list_mut().iter_mut().filter(|finding| is_overflow(finding)) {
        let field = finding.path.0.iter().try_fold(&mut *object, |value, segment| match segment {
            Segment::Index(at) => value.items_mut().get_mut(*at),
            Segment::Field(name) | Segment::Key(name) => value.get_mut(name),
        });
        let Some((number, field)) = field.and_then(|field| Some((field.as_i64()?, field))) else { continue };
        *field = Value::Int((number as i32).into());
        (finding.rule, finding.severity) = (RuleId::Builtin(&super::AMBIGUOUS), Severity::Warn);
    }
}
