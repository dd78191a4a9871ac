//! An object against its schema: types, unknown and required fields, and enums.

use porteiro_core::syntax::formats;
use porteiro_core::syntax::formats::decode_base64;
use porteiro_core::syntax::quantity::Quantity;
use porteiro_core::syntax::text::{quote, suggest};
use porteiro_core::syntax::time::Rfc3339;
use porteiro_core::value::{FieldPath, Map, Segment, Value};
use porteiro_core::{Basis, Concern, Finding, Findings, Origin, Rule, RuleId, Severity, Traits};

use super::builtin::MICRO_TIME;
use super::{Schema, Type};
use crate::Platform;
use crate::catalog::{FROM_SCHEMA_FILE, Resource};

/// For every rule of the `schema` family, users' own schemas included.
pub const TRAITS: Traits = Traits {
    concern: Concern::Validity,
    is_ratcheted: true,
    is_promotable: true,
    has_user_written_messages: false,
    tracks_unknown_values: false,
    yields_to_shape_faults: false,
};

const SHAPE: Traits = Traits { concern: Concern::Shape, ..TRAITS };

pub const RULES: &[&Rule] = &[&TYPE, &UNKNOWN_FIELD, &REQUIRED, &ENUM];

pub const TYPE: Rule = Rule {
    id: "schema/type",
    severity: Severity::Deny,
    traits: SHAPE,
    catches: "A value of the wrong type, or a quantity, timestamp or base64 text that cannot be decoded.",
    why: "The API server cannot read the object. YAML makes this easy: unquoted, `no` is a boolean and `1.10` a number.",
    fix: "Write the type that the message names; quote a value to make it text.",
};

pub const UNKNOWN_FIELD: Rule = Rule {
    id: "schema/unknown-field",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "A field that the kind does not have. In a cluster it is a warning, since the API server may be newer than porteiro.",
    why: "kubectl refuses the object, and other clients drop the field silently.",
    fix: "Correct the name or the indentation. If the field is real, set `--kubernetes-version`, give the kind's CRD with `--crds`, or a newer schema with `--schemas`.",
};

pub const REQUIRED: Rule = Rule {
    id: "schema/required",
    severity: Severity::Deny,
    traits: SHAPE,
    catches: "A required field that is absent or null.",
    why: "The API server refuses the object.",
    fix: "Set the field. `porteiro explain KIND.FIELD` shows its type.",
};

pub const ENUM: Rule = Rule {
    id: "schema/enum",
    severity: Severity::Deny,
    traits: SHAPE,
    catches: "A value that is not one of those the field takes.",
    why: "The API server refuses the object.",
    fix: "Use one of the values that the message lists; letter case counts.",
};

/// Only the fields that `platform`'s version has are known.
pub fn check_in_version(
    platform: Platform,
    resource: &Resource,
    origin: Origin,
    object: &Value<'_>,
    findings: &mut Findings,
) {
    // What comes from a cluster has only the fields that the cluster knows.
    let platform = Some(platform).filter(|_| origin.is_file());
    let root = resource.schema();
    Walk { resource, root, origin, platform, findings, path: Vec::with_capacity(16) }.value(root, object);
}

/// The fields of every supported version are known.
pub fn check(resource: &Resource, origin: Origin, object: &Value<'_>, findings: &mut Findings) {
    check_value(resource, origin, resource.schema(), object, findings);
}

/// A value against the schema of one of `resource`'s fields.
pub fn check_value(resource: &Resource, origin: Origin, schema: &Schema, value: &Value<'_>, findings: &mut Findings) {
    let mut walk = Walk { resource, root: schema, origin, platform: None, findings, path: Vec::with_capacity(16) };
    walk.value(schema, value);
}

const OVERFLOW: &str = "does not fit 32 bits; use at most 2147483647";

pub fn is_overflow(finding: &Finding) -> bool {
    finding.rule.is(&TYPE) && finding.message.ends_with(OVERFLOW)
}

fn is_byte(value: &Value<'_>) -> bool {
    value.as_i64().is_some_and(|number| u8::try_from(number).is_ok())
}

#[derive(Clone, Copy)]
enum Step<'v> {
    Member(&'v str),
    Item(usize),
}

struct Walk<'w, 'v> {
    resource: &'w Resource,
    root: &'w Schema,
    origin: Origin,
    platform: Option<Platform>,
    findings: &'w mut Findings,
    path: Vec<Step<'v>>,
}

impl<'v> Walk<'_, 'v> {
    fn value(&mut self, schema: &'v Schema, value: &'v Value<'v>) {
        match (schema.kind, value) {
            (Type::Object | Type::Any, Value::Map(members)) => self.object(schema, members),
            (Type::List | Type::Any, Value::List(items)) => self.list(schema, items),
            (Type::Any, _) | (Type::Boolean, Value::Bool(_)) | (Type::Number, Value::Int(_) | Value::Float(_)) => {}
            (Type::String, Value::Str(text)) if !schema.format.is_empty() => self.encoded_text(schema, text),
            (Type::String | Type::IntOrString, Value::Str(_)) => {}
            // Go also reads bytes from a list of numbers.
            (Type::String, Value::List(items))
                if schema.format == "byte" && self.resource.is_builtin() && items.iter().all(is_byte) => {}
            (Type::Integer | Type::IntOrString, _) if let Some(number) = value.as_i64() => {
                if schema.format == "int32" && i32::try_from(number).is_err() && self.resource.is_builtin() {
                    self.report(&TYPE, || format!("{number} {OVERFLOW}"));
                }
            }
            (Type::Quantity, Value::Str(_) | Value::Int(_) | Value::Float(_)) => {
                if Quantity::from_value(value).is_none() {
                    self.report(&TYPE, || {
                        format!(
                            "{} is not a quantity; write a number with an optional suffix, such as 500m, 2G or 512Mi",
                            quote(value.text())
                        )
                    });
                }
            }
            _ => return self.mistyped(schema, value),
        }
        if !schema.allowed.is_empty() && !schema.allowed.iter().any(|allowed| allowed == value) {
            self.outside_enum(schema, value);
        }
    }

    /// The API server lets a list pass where a CRD asks for a string with a format.
    #[cold]
    fn mistyped(&mut self, schema: &Schema, value: &Value<'_>) {
        let is_overlooked = !self.resource.is_builtin()
            && matches!((schema.kind, value), (Type::String, Value::List(_)))
            && formats::named(&schema.format).is_some();
        let severity = if is_overlooked { Severity::Warn } else { Severity::Deny };
        self.report_as(&TYPE, severity, || wrong_type(schema.kind, value));
    }

    fn object(&mut self, schema: &'v Schema, members: &'v Map<'v>) {
        for (name, member) in members.iter() {
            self.path.push(Step::Member(name));
            match schema.resolve(name) {
                Some(_) if let Some(message) = self.absence_from_version(schema, name) => {
                    self.report(&UNKNOWN_FIELD, || message)
                }
                Some(_)
                    if member.is_null()
                        || (self.path.len() == 1 && self.is_in_unchecked_status() && !self.has_users_crd()) => {}
                Some(field) => self.value(field, member),
                None => self.unknown(schema, name),
            }
            self.path.pop();
        }
        for name in &schema.required {
            if self.is_missing(schema, name, members.get(name)) {
                self.path.push(Step::Member(name));
                self.report(&REQUIRED, || format!("required field {} is missing; set it", quote(name)));
                self.path.pop();
            }
        }
    }

    fn absence_from_version(&self, schema: &Schema, name: &str) -> Option<String> {
        let platform = self.platform?;
        let (_, minors) = schema
            .versioned_fields
            .iter()
            .find(|(field, minors)| !minors.contains(&platform.minor()) && field == name)?;
        let (preposition, minor) =
            if platform.minor() < *minors.start() { ("from", minors.start()) } else { ("up to", minors.end()) };
        Some(format!(
            "unknown field {} in {platform}; it exists {preposition} 1.{minor}, so remove it, or give your cluster's version with --kubernetes-version",
            quote(name)
        ))
    }

    /// The API server throws a status subresource away before it validates, having looked only for unknown fields.
    /// Also, a controller may be newer than the embedded schema, and must still be able to write its status.
    fn is_in_unchecked_status(&self) -> bool {
        let resource = self.resource;
        matches!(self.path[..], [Step::Member("status"), ..])
            && !resource.is_builtin()
            && (resource.has_status_subresource || !resource.is_from_user())
    }

    /// Whether the object is from a file and its schema is the user's own CRD, so the same as the API server's.
    fn has_users_crd(&self) -> bool {
        self.origin == Origin::File && self.resource.is_from_user()
    }

    /// A CRD's `items` and `additionalProperties` decode themselves, and pass over unknown fields at any depth.
    fn is_decoded_leniently(&self) -> bool {
        let mut schemas = self.path.iter().scan(self.root, |schema, step| {
            *schema = match step {
                Step::Member(name) => schema.resolve(name)?,
                Step::Item(_) => schema.item()?,
            };
            Some(*schema)
        });
        self.resource.is_builtin() && schemas.any(|schema| schema.kind == Type::Any)
    }

    fn is_missing(&self, schema: &Schema, name: &str, member: Option<&Value<'_>>) -> bool {
        if self.origin == Origin::Partial || self.is_left_to_apiserver_rules() {
            return false;
        }
        let field = || schema.member(name);
        let is_absent = match member {
            None => true,
            // Go writes an empty list as null.
            Some(Value::Null) => !self.resource.is_builtin() && !field().is_some_and(|field| field.nullable),
            Some(_) => false,
        };
        is_absent && field().is_none_or(|field| field.default.is_none())
    }

    /// OpenAPI only approximates what built-in kinds require and allow; the `apiserver` family is exact.
    fn is_left_to_apiserver_rules(&self) -> bool {
        self.origin == Origin::File && self.resource.is_builtin()
    }

    fn list(&mut self, schema: &'v Schema, items: &'v [Value<'v>]) {
        let Some(item_schema) = schema.item() else { return };
        for (at, item) in items.iter().enumerate() {
            if item.is_null() && (item_schema.nullable || self.resource.is_builtin()) {
                continue;
            }
            self.path.push(Step::Item(at));
            self.value(item_schema, item);
            self.path.pop();
        }
    }

    /// A custom resource's formats are validation, not decoding, so the `apiserver` rules check them.
    fn encoded_text(&mut self, schema: &Schema, text: &str) {
        let in_metadata = matches!(self.path.first(), Some(Step::Member("metadata")));
        if !self.resource.is_builtin() && !in_metadata {
            return;
        }
        match schema.format.as_str() {
            "byte" if decode_base64(text).is_none() => {
                self.report(&TYPE, || "not base64; encode the value or, in a Secret, move it to stringData".to_owned())
            }
            "date-time" => {
                let has_micros = MICRO_TIME.is_some_and(|micro| std::ptr::eq(micro, schema));
                if !is_go_time(text, has_micros, self.platform) {
                    let fraction = if has_micros { ".000000" } else { "" };
                    self.report(&TYPE, || {
                        format!("{} is not a time; write it as 2026-01-31T12:00:00{fraction}Z", quote(text))
                    })
                }
            }
            _ => {}
        }
    }

    fn unknown(&mut self, schema: &Schema, name: &str) {
        // In the embedded catalog, an object with no fields is one whose fields are not known. In a CRD or a
        // built-in schema, it really has none.
        let is_embedded =
            !self.resource.is_from_user() && self.resource.source != FROM_SCHEMA_FILE && !self.resource.is_builtin();
        let is_open = schema.fields.is_empty() && (is_embedded || schema.kind == Type::Any);
        let is_patch_directive = self.origin == Origin::Partial && name.starts_with('$');
        if schema.keeps_unknown_fields || is_open || is_patch_directive {
            return;
        }
        let may_be_outdated = self.resource.source == FROM_SCHEMA_FILE;
        let is_refused = self.origin.is_file() && !self.is_decoded_leniently();
        self.report_as(&UNKNOWN_FIELD, if is_refused { Severity::Deny } else { Severity::Warn }, || {
            let nested = schema.sorted_fields().into_iter().find(|(_, field)| field.fields.contains_key(name));
            let otherwise = match nested {
                Some((parent, _)) => format!("does it belong under \"{parent}\"?"),
                None if may_be_outdated => {
                    "remove it, or give a newer schema or the CRD if the field is new".to_owned()
                }
                None => "remove it, or check its indentation".to_owned(),
            };
            format!(
                "unknown field {}; {}",
                quote(name),
                suggest(name, schema.fields.keys().map(String::as_str), &otherwise)
            )
        });
    }

    fn outside_enum(&mut self, schema: &Schema, value: &Value<'_>) {
        let is_unset = self.resource.is_builtin() && value.as_str() == Some("");
        if is_unset || self.is_left_to_apiserver_rules() {
            return;
        }
        self.report(&ENUM, || {
            let given = value.as_str().map_or_else(|| "this value".to_owned(), quote);
            format!("{given} is not allowed; use {}", super::bounds::choices(&schema.allowed))
        });
    }

    fn report(&mut self, rule: &'static Rule, message: impl FnOnce() -> String) {
        self.report_as(rule, rule.severity, message);
    }

    #[cold]
    fn report_as(&mut self, rule: &'static Rule, severity: Severity, message: impl FnOnce() -> String) {
        let is_unknown_field = RuleId::Builtin(rule).is(&UNKNOWN_FIELD);
        if self.findings.is_full(rule) || (!is_unknown_field && self.is_in_unchecked_status()) {
            return;
        }
        let path = self.path.iter().map(|step| match step {
            Step::Member(name) => Segment::Field((*name).to_owned()),
            Step::Item(at) => Segment::Index(*at),
        });
        let basis = if is_unknown_field { Basis::Presence } else { Basis::Type };
        self.findings.add_at(rule, FieldPath(path.collect()), message()).severity(severity).rests_on(basis);
    }
}

/// A MicroTime must have exactly six decimals.
fn is_go_time(text: &str, has_micros: bool, platform: Option<Platform>) -> bool {
    // Go checks the offset's range from 1.23, with which Kubernetes 1.32 is built.
    let takes_any_offset = platform.is_some_and(|platform| platform.minor() < 32);
    let time = if takes_any_offset { Rfc3339::with_any_offset(text) } else { Rfc3339::parse(text) };
    time.is_some_and(|time| !has_micros || time.decimals == 6)
}

/// Never repeats the value, which may be a secret.
fn wrong_type(expected: Type, value: &Value<'_>) -> String {
    let advice = match (expected, value) {
        (Type::String, Value::Bool(_)) => "put it in quotes (YAML reads yes, no, on and off as booleans)",
        (Type::String, Value::Int(_) | Value::Float(_)) => "put it in quotes",
        (Type::Integer | Type::Number, Value::Str(text)) if text.parse::<f64>().is_ok() => "remove the quotes",
        (Type::Integer | Type::IntOrString, Value::Float(_)) => "write a whole number that fits 64 bits",
        (Type::Boolean, _) => "write true or false, with no quotes",
        (Type::List, _) => "write each item after a dash, or inside [ ]",
        (Type::Object, Value::List(_)) => "write key: value pairs with no dashes",
        (_, Value::Null) => "remove the empty item",
        _ => "change the value",
    };
    format!("expected {}, found {}; {advice}", expected.described(), value.type_name())
}

#[cfg(test)]
mod tests {
    use porteiro_core::TypeName;
    use porteiro_input::testing::yaml;

    use super::*;
    use crate::catalog::Catalog;

    fn found(origin: Origin, text: &str) -> Vec<String> {
        let (catalog, object, mut findings) = (Catalog::embedded(), yaml(text), Findings::default());
        check(catalog.by_kind(TypeName::of(&object)).unwrap(), origin, &object, &mut findings);
        findings
            .list()
            .iter()
            .map(|finding| format!("{} {} {}", finding.severity.as_str(), finding.rule, finding.path))
            .collect()
    }

    const POD: &str = "apiVersion: v1\nkind: Pod\n";

    #[test]
    fn kubernetes_dialect_holds() {
        let pod = "metadata: {creationTimestamp: null}\nspec: {volumes: null, containers: [{name: a, \
                   resources: {limits: {cpu: 0.5, memory: 1Gi}}, livenessProbe: {httpGet: {port: http}}, readinessProbe: {httpGet: {port: 80}}}]}";
        assert_eq!(found(Origin::Live, &format!("{POD}{pod}")), [""; 0]);
    }

    #[test]
    fn each_fault_is_found_at_its_field() {
        let pod = "spec: {hostNetwork: 'true', priority: 2147483648, restartPolicy: always, nodeNam: a, containers: [{resources: {limits: {memory: 1GB}}}]}";
        assert_eq!(
            found(Origin::Live, &format!("{POD}{pod}")),
            [
                "deny schema/type spec.hostNetwork",
                "deny schema/type spec.priority",
                "deny schema/enum spec.restartPolicy",
                "warn schema/unknown-field spec.nodeNam",
                "deny schema/type spec.containers[0].resources.limits.memory",
                "deny schema/required spec.containers[0].name",
            ]
        );
    }

    #[test]
    fn a_time_is_as_strict_as_go_makes_it() {
        for (created, renewed, faults) in [
            ("2025-01-01T00:00:00.5+01:00", "2025-01-01T0:00:00.000000Z", 0),
            ("2025-01-01t00:00:00z", "2025-01-01T00:00:00Z", 2),
            ("2025-01-01 00:00:00Z", "2025-13-01T00:00:00.000000Z", 2),
            ("2025-01-01T00:00:00+01", "2025-01-01T00:00Z", 2),
        ] {
            let lease = format!(
                "{{apiVersion: coordination.k8s.io/v1, kind: Lease,
                metadata: {{creationTimestamp: '{created}'}}, spec: {{renewTime: '{renewed}'}}}}"
            );
            assert_eq!(found(Origin::File, &lease).len(), faults, "{lease}");
        }
    }

    #[test]
    fn below_the_items_of_a_crd_an_unknown_keyword_only_warns() {
        let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {versions: [{
            subresources: {status: {a: 1}},
            schema: {openAPIV3Schema: {properties: {items: {b: 1, items: {properties: {name: {c: 1}}}}}}}}]}}";
        let severities: Vec<_> = found(Origin::File, crd).iter().map(|finding| finding[..4].to_owned()).collect();
        assert_eq!(severities, ["deny", "deny", "warn"]);
    }

    #[test]
    fn a_status_that_is_thrown_away_is_read_only_for_unknown_fields() {
        let schema = yaml("properties: {status: {required: [phase], properties: {phase: {}, size: {type: integer}}}}");
        let mut kilns = Resource::custom(TypeName::new("example.org/v1", "Kiln"), "kilns", true, &schema);
        kilns.has_status_subresource = true;
        let mut findings = Findings::default();
        check(&kilns, Origin::File, &yaml("status: {size: large, sise: 1}"), &mut findings);
        assert_eq!(findings.list().iter().map(|finding| finding.path.to_string()).collect::<Vec<_>>(), ["status.sise"]);
    }

    #[test]
    fn a_partial_object_may_lack_fields_but_not_invent_them() {
        let patch = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {lables: {}}\nspec: {$patch: replace, project: null}";
        assert_eq!(found(Origin::Partial, patch), ["deny schema/unknown-field metadata.lables"]);
        assert!(found(Origin::File, patch).contains(&"deny schema/required spec.project".to_owned()));
    }
}
