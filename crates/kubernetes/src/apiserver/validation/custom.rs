//! Custom resources: what their schemas ask beyond types, `required` and `enum`.

use porteiro_core::syntax::names::dns_subdomain;
use porteiro_core::value::{Field, Segment, Value};
use porteiro_core::{Basis, Concern, Finding, Severity};

use super::checker::Checker;
use super::{forms, metadata};
use crate::Gate;
use crate::catalog::Resource;
use crate::schema::{ListType, Schema, correlate, rules};

/// `stored` is null on creation.
pub fn resource(check: &mut Checker<'_>, resource: &Resource, object: Field<'_>, stored: &Value<'_>) {
    let schema = resource.schema();
    ratchet(check, schema, &object, stored);
    // CEL rules rely on types and sizes, so the API server runs them only on an object that has those right.
    let mut can_run_rules = check.findings.list().iter().all(|finding| {
        finding.rule.traits().concern != Concern::Shape
            || finding.severity != Severity::Deny
            || finding.path.select(&object).is_unknown()
    });
    metadata::object(check, object.field("metadata"), dns_subdomain);
    value(check, schema, object, &mut can_run_rules);
    ratchet(check, schema, &object, stored);
    can_run_rules |= check.findings.list().iter().all(|finding| finding.severity != Severity::Deny);
    if let Some(path) = &resource.replicas_path {
        check.range(path.split('.').skip(1).fold(object, Field::field), 0..=i32::MAX.into());
    }
    if can_run_rules {
        rules::check(check.platform, schema, object, stored, check.findings);
    }
}

/// The server lets an update keep a value that the CRD no longer allows. Unknown fields and metadata are not covered.
fn ratchet(check: &mut Checker<'_>, schema: &Schema, object: &Value<'_>, stored: &Value<'_>) {
    if stored.is_null() || !check.platform.has(Gate::CRDValidationRatcheting) {
        return;
    }
    let is_covered = |finding: &&mut Finding| {
        finding.severity == Severity::Deny
            && finding.rule.traits().is_ratcheted
            && finding.basis != Basis::Presence
            && finding.path.0.first().and_then(Segment::name) != Some("metadata")
    };
    for finding in check.findings.list_mut().iter_mut().filter(is_covered) {
        // A missing field is a fault of its parent.
        let length = finding.path.0.len().saturating_sub(usize::from(finding.path.select(object).is_null()));
        if correlate::is_unchanged(schema, object, stored, &finding.path.0[..length]) {
            finding.severity = Severity::Warn;
            finding.message += rules::RATCHETED;
        }
    }
}

fn value<'v>(check: &mut Checker<'_>, schema: &'v Schema, field: Field<'v>, can_run_rules: &mut bool) {
    if let Some(bounds) = &schema.bounds {
        bounds.check(field, &mut |at, breach| {
            *can_run_rules &= !breach.stops_rules() || at.is_unknown();
            check.invalid(at, breach.to_string());
        });
    }
    match &schema.list_type {
        ListType::Atomic => {}
        ListType::Set => check.unique_by(field.items().map(|item| (item, identity(&item))), "value"),
        ListType::Map(keys) if field.items().len() > 1 => {
            let key_of = |item: Field<'_>| keys.iter().map(|key| identity(item.get(key))).collect::<Vec<_>>();
            check.unique_by(field.items().map(|item| (item, key_of(item))), &keys.join(" and "));
        }
        ListType::Map(_) => {}
    }
    for (schema, child) in schema.children(field) {
        if schema.is_resource && child.as_map().is_some() {
            embedded_resource(check, child);
        }
        value(check, schema, child, can_run_rules);
    }
}

/// A text that two values share only if they are equal.
fn identity(value: &Value<'_>) -> String {
    match value {
        Value::List(items) => format!("[{}]", items.iter().map(identity).collect::<Vec<_>>().join(",")),
        Value::Map(members) => {
            let mut members: Vec<_> =
                members.iter().map(|(key, value)| format!("{key:?}:{}", identity(value))).collect();
            members.sort_unstable();
            format!("{{{}}}", members.join(","))
        }
        _ => value.as_i64().map_or_else(|| value.to_string(), |number| number.to_string()),
    }
}

fn embedded_resource(check: &mut Checker<'_>, object: Field<'_>) {
    check.required_form(object.field("apiVersion"), forms::group_version);
    check.required_form(object.field("kind"), forms::kind_name);
    check.form(object.field("metadata").field("name"), forms::path_segment);
    metadata::embedded(check, object.field("metadata"));
}

#[cfg(test)]
mod tests {
    use porteiro_core::TypeName;
    use porteiro_input::testing::yaml;

    use crate::apiserver::testing::{assert_cases_on, assert_updates_on};
    use crate::catalog::Resource;

    const SCHEMA: &str = "
        properties:
          metadata: {properties: {name: {maxLength: 5}}}
          spec:
            oneOf: [{required: [size]}, {required: [template]}]
            properties:
              size: {type: integer, minimum: 1}
              labels: {additionalProperties: {pattern: '^[a-z]+$'}}
              tags: {x-kubernetes-list-type: set, items: {}}
              ports:
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port, protocol]
                items: {properties: {port: {}, protocol: {default: TCP}}}
              template: {x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
          status: {properties: {since: {format: date-time}}}";

    #[test]
    fn custom_resources() {
        let mut widgets = Resource::custom(TypeName::new("example.com/v1", "Widget"), "widgets", true, &yaml(SCHEMA));
        let widget = yaml("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 1}}");
        let cases = "
            /metadata.name = A
            /metadata.name = longer
            /metadata.finalizers = [mine] => ok
            /status.since = yesterday
            size = 0
            size = null => /spec
            labels.a = B
            tags = [1, '1', {a: 1}] => ok
            tags = [{a: 1, b: 2}, {b: 2.0, a: 1}] => tags[1]
            ports = [{port: 1}, {port: 1, protocol: UDP}] => ok
            ports = [{port: 1}, {port: 1, protocol: TCP}] => ports[1]
            size = null & template = {apiVersion: v1, kind: Pod} => ok
            size = null & template = {apiVersion: v1} => template.kind
            size = null & template = {apiVersion: v1, kind: Pod} & template.metadata.labels.a = '-'";
        assert_cases_on(&widgets, &widget, "spec", cases);
        widgets.has_status_subresource = true;
        widgets.replicas_path = Some(".spec.replicas".to_owned());
        assert_cases_on(&widgets, &widget, "status", "since = yesterday => ok");
        assert_cases_on(&widgets, &widget, "spec", "replicas = -1\nreplicas = 2 => ok");
    }

    #[test]
    fn updates() {
        let schema = yaml(
            "properties: {spec: {required: [fuel], properties: {
               fuel: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]},
               size: {type: integer, minimum: 1, x-kubernetes-validations: [{rule: self < 10}]},
               note: {type: string},
               ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object,
                 properties: {name: {type: string}, port: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}}}}}}}",
        );
        let widgets = Resource::custom(TypeName::new("example.com/v1", "Widget"), "widgets", true, &schema);
        let widget = yaml("{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {fuel: gas}}");
        let cases = "
            fuel = wood
            fuel = null -> fuel = wood => ok
            size = 0 -> note = a => size
            size = 0 -> size = -1
            size = 10 -> note = a => size
            size = 10 -> size = 11
            ports = [{name: a, port: 5}] -> ports = [{name: b, port: 1}, {name: a, port: 6}] => ok
            ports = [{name: a, port: 5}] -> ports = [{name: b, port: 9}, {name: a, port: 4}] => ports[1].port";
        assert_updates_on(&widgets, &widget, "spec", cases);
    }
}
