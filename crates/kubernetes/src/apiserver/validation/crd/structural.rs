//! What a CRD's schema must be:
//! <https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/#specifying-a-structural-schema>.

use porteiro_core::syntax::pattern;
use porteiro_core::value::Field;

use super::super::checker::{Checker, is_true};
use super::{lists, rules};
use crate::schema::Schema;

const TYPES: &[&str] = &["object", "array", "string", "integer", "number", "boolean"];
const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const VALIDATIONS: &str = "x-kubernetes-validations";

const UNSUPPORTED: [&str; 7] =
    ["$ref", "$schema", "id", "definitions", "dependencies", "patternProperties", "additionalItems"];
/// Keywords that give a value its shape, which a branch of a combination may not do.
const SHAPING: [&str; 13] = [
    "type",
    "description",
    "title",
    "default",
    "nullable",
    "additionalProperties",
    EMBEDDED,
    INT_OR_STRING,
    KEEPS_UNKNOWN,
    VALIDATIONS,
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-map-type",
];

/// What the schemas around one mean for it.
#[derive(Clone, Copy, Default)]
struct Nesting<'v> {
    /// The list type, set or not, of the outermost list around it that has no keys.
    keyless_list: Option<Field<'v>>,
    /// Under `additionalProperties`, where the server does not check defaults.
    is_in_map: bool,
    is_below_root: bool,
}

pub fn root(check: &mut Checker<'_>, schema: Field<'_>, status_subresource: Field<'_>) {
    node(check, schema, Nesting::default());
    resource(check, schema);
    branches(schema).for_each(|branch| declared_outside(check, branch, schema));
    if is_true(schema.field("nullable")) {
        check.forbidden(schema.field("nullable"), "cannot be true at the root; remove it");
    }
    if status_subresource.is_set() {
        // The status is then validated alone, which these could not be split for.
        for name in ["allOf", "anyOf", "oneOf", "not", "enum", "default", "minProperties", "maxProperties"] {
            check.excluded_by(schema.field(name), status_subresource, "at the root when status is a subresource");
        }
    }

    let metadata = schema.field("properties").field("metadata");
    let is_harmless = |keyword: &str| matches!(keyword, "type" | "properties") || is_aside(keyword);
    let keywords =
        metadata.entries().filter(|(keyword, value)| !is_harmless(keyword) && says_something(keyword, *value));
    let fields = metadata.field("properties").entries().filter(|(name, _)| !matches!(*name, "name" | "generateName"));
    for (_, extra) in keywords.chain(fields) {
        check.forbidden(extra, "restricts metadata, of which only name and generateName can be; remove it");
    }
}

/// The server forgets these before it judges a schema's structure.
fn is_aside(keyword: &str) -> bool {
    matches!(keyword, "example" | "externalDocs")
}

/// Go cannot tell `false` from absent in most of a schema's flags. A default is raw JSON, in which it can.
fn says_something(keyword: &str, value: Field<'_>) -> bool {
    value.is_set() && (keyword == "default" || value.as_bool() != Some(false))
}

/// A schema outside any combination.
fn node<'v>(check: &mut Checker<'_>, schema: Field<'v>, nesting: Nesting<'v>) {
    own_rules(check, schema, nesting);
    let [items, properties, values] = ["items", "properties", "additionalProperties"].map(|name| schema.field(name));
    let nesting = Nesting { is_below_root: true, ..nesting };
    let keyless = Some(schema.field(lists::LIST_TYPE)).filter(|list_type| list_type.text() != "map");
    let children = properties.entries().map(|(_, property)| (property, nesting)).chain([
        (items, Nesting { keyless_list: nesting.keyless_list.or(keyless), ..nesting }),
        (values, Nesting { is_in_map: true, ..nesting }),
    ]);
    for (child, nesting) in children {
        if child.as_map().is_some() {
            node(check, child, nesting);
        }
    }
}

/// Kept out of [`node`], so that its recursive stack frame stays small.
fn own_rules<'v>(check: &mut Checker<'_>, schema: Field<'v>, nesting: Nesting<'v>) {
    let [kind, items, properties, values] =
        ["type", "items", "properties", "additionalProperties"].map(|name| schema.field(name));
    keywords(check, schema);
    if is_true(schema.field(INT_OR_STRING)) {
        for flag in [schema.field(KEEPS_UNKNOWN), schema.field(EMBEDDED)].into_iter().filter(|flag| is_true(*flag)) {
            check.excluded_by(flag, schema.field(INT_OR_STRING), "with x-kubernetes-int-or-string");
        }
    }
    let needs_no_type = [INT_OR_STRING, KEEPS_UNKNOWN].into_iter().any(|flag| says_something(flag, schema.field(flag)));
    if kind.is_set() || !needs_no_type {
        check.required_one_of(kind, TYPES);
    }
    if kind.text() == "array" && items.as_map().is_none() && items.items().len() == 0 {
        check.missing(items, "is required for an array; give the schema of its items");
    }
    if properties.is_set() && values.as_bool() != Some(true) {
        check.excluded_by(values, properties, "beside properties");
    }
    if is_true(schema.field(EMBEDDED)) {
        resource(check, schema);
        if !schema.field(KEEPS_UNKNOWN).is_set() {
            check.required_by(properties, schema.field(EMBEDDED), "in an embedded resource that drops unknown fields");
        }
    }
    lists::check(check, schema);
    rules::check(check, schema, !nesting.is_below_root, nesting.keyless_list);
    if !nesting.is_in_map {
        default(check, schema);
    }
    combinations(check, schema, true);
}

/// What holds for every schema, in a combination or not.
fn keywords(check: &mut Checker<'_>, schema: Field<'_>) {
    for (keyword, value) in schema.entries() {
        let complaint = match keyword {
            _ if UNSUPPORTED.contains(&keyword) => "is not supported in a CRD; write the schema out without it",
            "uniqueItems" if is_true(value) => "cannot be true; use x-kubernetes-list-type: set",
            "items" if value.items().len() > 0 => "cannot be a list; give one schema for all items",
            "additionalProperties" if value.as_map().is_none() && value.as_bool().is_none() => {
                "must be a schema, true or false; change it"
            }
            KEEPS_UNKNOWN if value.as_bool() == Some(false) => "cannot be false; remove it",
            _ => continue,
        };
        check.forbidden(value, complaint);
    }
    let field = schema.field("pattern");
    let Some(source) = field.as_str().filter(|source| !check.valid_patterns.contains(*source)) else { return };
    match pattern::compile(source) {
        Ok(_) => _ = check.valid_patterns.insert(source.to_owned()),
        Err(complaint) => _ = check.invalid(field, format!("is not a regular expression in Go's syntax: {complaint}")),
    }
}

/// The root, or an embedded resource.
fn resource(check: &mut Checker<'_>, schema: Field<'_>) {
    if is_true(schema.field(EMBEDDED)) {
        check.required_one_of(schema.field("type"), &["object"]);
    } else {
        check.one_of(schema.field("type"), &["object"]);
    }
    if schema.field("additionalProperties").is_set() {
        check.forbidden(schema.field("additionalProperties"), "cannot be set on a whole resource; use properties");
    }
    for (name, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        let property = schema.field("properties").field(name);
        if property.is_set() {
            check.required_one_of(property.field("type"), &[kind]);
        }
    }
}

fn branches(schema: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    let listed = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(move |name| schema.field(name).items());
    listed.chain(Some(schema.field("not")).filter(|not| not.is_set()))
}

/// `anyOf: [{type: integer}, {type: string}]` may stand on a node or in its first `allOf`.
fn combinations(check: &mut Checker<'_>, schema: Field<'_>, may_spell_int_or_string: bool) {
    let any_of = schema.field("anyOf");
    let is_only = |branch: Field<'_>, kind: &str| {
        let telling = branch.entries().filter(|(keyword, value)| {
            !is_aside(keyword) && says_something(keyword, *value) && (*keyword != "items" || value.as_map().is_some())
        });
        telling.count() == 1 && (branch.field("type").text() == kind || branch.holds_unknown())
    };
    let is_exempt = may_spell_int_or_string
        && any_of.items().len() == 2
        && any_of.items().zip(["integer", "string"]).all(|(branch, kind)| is_only(branch, kind));
    for (at, item) in schema.field("allOf").items().enumerate() {
        branch(check, item, may_spell_int_or_string && at == 0);
    }
    let others =
        any_of.items().filter(|_| !is_exempt).chain(schema.field("oneOf").items()).chain([schema.field("not")]);
    others.for_each(|item| branch(check, item, false));
}

fn branch(check: &mut Checker<'_>, schema: Field<'_>, may_spell_int_or_string: bool) {
    if !schema.is_set() {
        return;
    }
    keywords(check, schema);
    for (_, value) in
        schema.entries().filter(|(keyword, value)| SHAPING.contains(keyword) && says_something(keyword, *value))
    {
        check.forbidden(value, "may not be set inside allOf, anyOf, oneOf or not; move it outside them");
    }
    let metadata = schema.field("properties").field("metadata");
    if metadata.is_set() {
        check.forbidden(metadata, "may not be named inside allOf, anyOf, oneOf or not; constrain it outside them");
    }
    combinations(check, schema, may_spell_int_or_string);
    let children = schema.field("properties").entries().map(|(_, property)| property).chain([schema.field("items")]);
    children.for_each(|child| branch(check, child, false));
}

/// What a branch constrains must be declared outside it. The server asks this only of the root's branches.
fn declared_outside(check: &mut Checker<'_>, branch: Field<'_>, outside: Field<'_>) {
    if !outside.is_set() {
        check.missing(outside, "is constrained in allOf, anyOf, oneOf or not; declare it here too");
        return;
    }
    branches(branch).for_each(|inner| declared_outside(check, inner, outside));
    for (name, property) in branch.field("properties").entries() {
        declared_outside(check, property, outside.field("properties").field(name));
    }
    if branch.field("items").is_set() {
        declared_outside(check, branch.field("items"), outside.field("items"));
    }
}

/// A default must meet its own schema, as it is written: the defaults inside it are not applied first.
fn default(check: &mut Checker<'_>, source: Field<'_>) {
    let default = source.field("default");
    if !default.is_set() || source.holds_unknown() {
        return;
    }
    let schema = Schema::parse(&source);
    schema.find_breaches(default, &mut |field, breach| {
        check.invalid(field, breach.to_string());
    });
    undeclared_fields(check, &schema, default);
    crate::schema::rules::check_default(check.platform, &schema, default, check.findings);
}

fn undeclared_fields<'v>(check: &mut Checker<'_>, schema: &'v Schema, value: Field<'v>) {
    if schema.keeps_unknown_fields || schema.is_resource {
        return;
    }
    // A schema with no fields may be that of an embedded resource's metadata, which is not pruned.
    for (_, member) in value.entries().filter(|(name, _)| !schema.fields.is_empty() && schema.member(name).is_none()) {
        check.invalid(member, "is not a field of the schema; declare it, or remove it from the default");
    }
    schema.children(value).for_each(|(schema, child)| undeclared_fields(check, schema, child));
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    const ROOT: &str = "spec.versions[0].schema.openAPIV3Schema";

    #[test]
    fn the_root() {
        let cases = "
            type = null
            type = array
            nullable = true
            nullable = false => ok
            anyOf = [{required: [spec]}]
            properties.kind.type = integer
            properties.metadata = {type: object, properties: {name: {type: string, maxLength: 5}}} => ok
            properties.metadata.type = object & properties.metadata.properties.labels = {type: object}
            properties.metadata.type = object & properties.metadata.description = Standard
            /spec.versions[0].subresources = null & not.properties.other = {} => properties.other";
        assert_cases("CustomResourceDefinition", ROOT, cases);
    }

    #[test]
    fn a_field() {
        let cases = "
            a = {} => a.type
            a.type = int
            a = {x-kubernetes-preserve-unknown-fields: true} => ok
            a.type = object & a.x-kubernetes-preserve-unknown-fields = false
            a.type = array => a.items
            a.type = object & a.$ref = b
            a.type = string & a.pattern = '(?=a)'
            a = {type: array, items: {type: string}} & a.uniqueItems = true
            a = {type: object, properties: {b: {type: string}}} & a.additionalProperties = false
            a = {type: object, additionalProperties: {}} => a.additionalProperties.type
            a = {type: object, x-kubernetes-embedded-resource: true} => a.properties
            a = {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}]} => ok
            a.type = string & a.oneOf[0].type = string
            a = {type: object, oneOf: [{properties: {undeclared: {}}}]} => ok
            a.type = object & a.not.properties.metadata = {}
            a.type = string & a.default = 1
            a.type = boolean & a.oneOf[0].default = false
            a = {type: string, enum: [''], default: '', example: ''} => ok
            a = {type: string, minLength: 1} & a.default = ''
            a = {type: array, items: {type: string}, default: [], enum: []} => ok
            a.type = string & a.x-kubernetes-validations[0].rule = 'true' & a.x-kubernetes-validations[0].reason = ''
            a = {type: object, required: [b], default: {}, properties: {b: {type: string, default: c}}} => a.default.b
            a = {type: object, additionalProperties: {type: object, required: [b], default: {}}} => ok
            a = {type: string, enum: [b]} & a.default = c
            a = {type: object, properties: {b: {type: string}}} & a.default.c = d
            a.type = string & a.x-kubernetes-validations[0].rule = ''";
        assert_cases("CustomResourceDefinition", &format!("{ROOT}.properties.spec.properties"), cases);
    }
}
