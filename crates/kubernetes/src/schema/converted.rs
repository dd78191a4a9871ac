//! Reads a CRD's schema back from the JSON Schema that kubeconform's `openapi2jsonschema.py` made of it.
//!
//! That script closes each object that has `properties` with `additionalProperties: false`, except the root. Such
//! folders also hold schemas from other tools, so an object that is not closed keeps JSON Schema's meaning.

use porteiro_core::value::Value;

const KEEPS_UNKNOWN_FIELDS: &str = "x-kubernetes-preserve-unknown-fields";

/// Rewrites `schema` in the dialect of CRDs.
pub fn from_json_schema(schema: &mut Value<'_>) {
    if !schema.at(&["properties", "spec"]).is_null() && schema.get("additionalProperties").is_null() {
        schema.set("additionalProperties", false);
    }
    rewrite(schema);
}

fn rewrite(schema: &mut Value<'_>) {
    if schema.as_map().is_none() {
        // `true` allows anything, and a list of schemas for `items` has no counterpart.
        *schema = Value::empty_map();
    }
    choose_one_type(schema);
    let allows_others = schema.get("additionalProperties");
    let is_extended = !schema.get("patternProperties").is_null();
    if allows_others.is_null() || allows_others.as_bool() == Some(true) || is_extended {
        schema.set(KEEPS_UNKNOWN_FIELDS, true);
    }
    if let Some(Value::Map(fields)) = schema.get_mut("properties") {
        fields.iter_mut().filter(|(_, field)| field.as_bool() != Some(false)).for_each(|(_, field)| rewrite(field));
    }
    // The script takes a list of fields for a schema if one of them is called `properties`, and closes that too.
    if let Some(fields) = schema.get_mut("properties")
        && fields.get("additionalProperties").as_bool() == Some(false)
    {
        fields.remove("additionalProperties");
    }
    if let Some(values) = schema.get_mut("additionalProperties").filter(|values| values.as_map().is_some()) {
        rewrite(values);
    }
    if let Some(items) = schema.get_mut("items") {
        rewrite(items);
    }
}

/// JSON Schema allows a list of types, such as `["string", "null"]`.
fn choose_one_type(schema: &mut Value<'_>) {
    let Some(listed) = schema.get("type").as_list() else { return };
    let mut types: Vec<String> = listed.iter().map(|name| name.text().to_owned()).collect();
    types.sort_unstable();
    let is_nullable = types.extract_if(.., |name| name == "null").count() > 0;
    schema.remove("type");
    schema.set("nullable", is_nullable);
    match &types[..] {
        [only] => schema.set("type", only.clone()),
        [first, second] if first == "integer" && second == "string" => schema.set("x-kubernetes-int-or-string", true),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use porteiro_core::{Findings, Origin, TypeName};
    use porteiro_input::testing::yaml;

    use super::*;
    use crate::catalog::Resource;

    fn faults(schema: &str, object: &str) -> Vec<String> {
        let mut schema = yaml(schema);
        from_json_schema(&mut schema);
        let widgets = Resource::custom(TypeName::new("example.com/v1", "Widget"), "widgets", true, &schema);
        let mut findings = Findings::default();
        crate::schema::check(&widgets, Origin::File, &yaml(object), &mut findings);
        findings.list().iter().map(|finding| finding.path.to_string()).collect()
    }

    #[test]
    fn only_the_root_and_closed_objects_refuse_unknown_fields() {
        let schema = "properties: {spec: {additionalProperties: false, properties: {open: {properties: {a: {}}}}}}";
        assert_eq!(faults(schema, "{spec: {open: {b: 1}, opne: 1}, sepc: 1}"), ["spec.opne", "sepc"]);
        assert_eq!(faults("type: object", "spec: {a: 1}"), [""; 0]);
    }

    #[test]
    fn a_field_that_keeps_unknown_fields_stays_open_though_the_script_closed_it() {
        let spec = "{additionalProperties: false, x-kubernetes-preserve-unknown-fields: true, properties: {a: {}}}";
        assert_eq!(faults(&format!("properties: {{spec: {spec}}}"), "spec: {b: 1}"), [""; 0]);
    }

    #[test]
    fn a_list_of_types_allows_each_of_them() {
        let schema = "properties: {spec: {properties: {port: {type: [string, integer]}, tags: {items: {type: [string, 'null']}}}}}";
        assert_eq!(faults(schema, "spec: {port: 80, tags: [a, null]}"), [""; 0]);
        assert_eq!(faults(schema, "spec: {port: true, tags: [1]}"), ["spec.port", "spec.tags[0]"]);
    }
}
