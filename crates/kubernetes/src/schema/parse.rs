//! Reads a schema as CRDs write it. Built-in kinds add `$ref` and the type `quantity`.

use std::ops::RangeInclusive;

use porteiro_core::value::Value;

use super::rules::Rules;
use super::{Bounds, Child, ListType, Schema, Type, builtin};

/// The generator's keyword for `{field: [first minor version, last minor version]}`.
const VERSIONS: &str = "x-porteiro-versions";

fn versioned_field((name, minors): (&str, &Value<'_>)) -> Option<(String, RangeInclusive<u8>)> {
    let minor = |at: usize| u8::try_from(minors.items().get(at)?.as_i64()?).ok();
    Some((name.to_owned(), minor(0)?..=minor(1)?))
}

impl Schema {
    /// Keywords that are unknown or malformed constrain nothing.
    pub fn parse(source: &Value<'_>) -> Schema {
        let flag = |name| source.get(name).as_bool() == Some(true);
        let names = |name| source.get(name).items().iter().map(|item| item.text().to_owned()).collect::<Vec<_>>();
        let child = |name| source.get(name).as_map().map(|_| Child::parse(source.get(name)));
        Schema {
            kind: match source.get("type").text() {
                _ if flag("x-kubernetes-int-or-string") => Type::IntOrString,
                "object" => Type::Object,
                "array" => Type::List,
                "string" => Type::String,
                "integer" => Type::Integer,
                "number" => Type::Number,
                "boolean" => Type::Boolean,
                "quantity" => Type::Quantity,
                _ => Type::Any,
            },
            format: source.get("format").text().to_owned(),
            fields: source
                .get("properties")
                .entries()
                .map(|(name, field)| (name.to_owned(), Child::parse(field)))
                .collect(),
            values: child("additionalProperties").or_else(|| flag("additionalProperties").then(Child::anything)),
            items: child("items"),
            required: names("required"),
            allowed: source.get("enum").items().iter().map(Value::to_static).collect(),
            default: match source.get("default") {
                Value::Null => None,
                default => Some(default.to_static()),
            },
            nullable: flag("nullable"),
            keeps_unknown_fields: flag("x-kubernetes-preserve-unknown-fields"),
            is_resource: flag("x-kubernetes-embedded-resource"),
            is_atomic: source.get("x-kubernetes-map-type").text() == "atomic",
            list_type: match source.get("x-kubernetes-list-type").text() {
                "set" => ListType::Set,
                "map" => ListType::Map(names("x-kubernetes-list-map-keys")),
                _ => ListType::Atomic,
            },
            versioned_fields: source.get(VERSIONS).entries().filter_map(versioned_field).collect(),
            description: source.get("description").text().to_owned(),
            bounds: Bounds::parse(source),
            rules: Rules::parse(source.get("x-kubernetes-validations")),
        }
    }

    /// The schema of a custom resource. With no fields, it accepts any.
    pub fn parse_resource(source: &Value<'_>) -> Schema {
        let mut schema = Schema::parse(source);
        schema.is_resource = true;
        schema.keeps_unknown_fields |= source.is_null();
        schema
    }
}

impl Child {
    fn parse(source: &Value<'_>) -> Child {
        match source.get("$ref").as_str().and_then(builtin::find) {
            Some(definition) => Child::Shared(definition),
            None => Child::Inline(Box::new(Schema::parse(source))),
        }
    }

    fn anything() -> Child {
        Child::Inline(Box::new(Schema { keeps_unknown_fields: true, nullable: true, ..Schema::default() }))
    }
}
