//! Changes valid objects field by field, guided by the server's own OpenAPI.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::samples;

/// Changing these would ask about another resource or a namespace that does not exist.
const FIXED: [&str; 4] = ["/apiVersion", "/kind", "/metadata/namespace", "/metadata"];
/// How many accepted descendants of each valid object are kept, to be changed in their turn.
const DESCENDANTS: usize = 24;

pub struct Generator<'s> {
    rng: Rng,
    definitions: &'s Value,
    families: Vec<Family<'s>>,
    /// Values of the valid objects, under their definition's name or, with none, their field's.
    known: HashMap<String, Vec<Value>>,
}

struct Family<'s> {
    schema: &'s Value,
    /// The first is the valid object itself.
    members: Vec<Value>,
    weight: usize,
}

pub struct Mutant {
    pub object: Value,
    pub change: String,
    pub family: usize,
}

/// A value in an object.
struct Place<'s> {
    pointer: String,
    field: String,
    /// As written, so perhaps a reference.
    schema: &'s Value,
}

impl<'s> Generator<'s> {
    /// `valid` has each object's schema, whose references name `definitions`.
    pub fn new(seed: u64, definitions: &'s Value, valid: Vec<(Value, &'s Value)>) -> Self {
        let mut generator =
            Generator { rng: Rng::with_seed(seed), definitions, families: vec![], known: HashMap::new() };
        for (object, schema) in valid {
            let places = generator.places(&object, schema);
            for place in &places {
                let value = object.pointer(&place.pointer).unwrap().clone();
                generator.known.entry(kin(place.schema, &place.field)).or_default().push(value);
            }
            generator.families.push(Family { schema, members: vec![object], weight: places.len() + 20 });
        }
        generator
    }

    pub fn next(&mut self) -> Mutant {
        let mut ticket = self.rng.usize(..self.families.iter().map(|family| family.weight).sum::<usize>());
        let wins = |family: &Family| ticket.checked_sub(family.weight).map(|rest| ticket = rest).is_none();
        let family = self.families.iter().position(wins).unwrap();
        let members = &self.families[family].members;
        let parent = members[if self.rng.u8(..4) == 0 { 0 } else { self.rng.usize(..members.len()) }].clone();
        self.mutant_of(family, &parent)
    }

    /// `family` is the position of the valid object that `parent` descends from.
    pub fn mutant_of(&mut self, family: usize, parent: &Value) -> Mutant {
        let schema = self.families[family].schema;
        loop {
            let mut object = parent.clone();
            let changes: Vec<_> =
                (0..[1, 1, 1, 2][self.rng.usize(..4)]).map(|_| self.change(&mut object, schema)).collect();
            let is_same_resource = FIXED[..3].iter().all(|pointer| object.pointer(pointer) == parent.pointer(pointer));
            if object != *parent && is_same_resource {
                return Mutant { object, change: changes.join("; "), family };
            }
        }
    }

    /// Breeding from what the server accepts reaches rules that hold only when several fields are set.
    pub fn keep(&mut self, mutant: &Mutant) {
        let members = &mut self.families[mutant.family].members;
        if members.len() > DESCENDANTS {
            members.swap_remove(self.rng.usize(1..members.len()));
        }
        members.push(mutant.object.clone());
    }

    fn change(&mut self, object: &mut Value, schema: &'s Value) -> String {
        let mut places = self.places(object, schema);
        // A map is drawn more often, since it has many fields that could be added.
        let place = loop {
            let index = self.rng.usize(..places.len());
            if object.pointer(&places[index].pointer).unwrap().is_object() || self.rng.bool() {
                break places.swap_remove(index);
            }
        };
        let is_fixed = place.pointer.is_empty() || FIXED.contains(&place.pointer.as_str());
        let value = object.pointer_mut(&place.pointer).unwrap();
        let replacement = match (self.rng.u8(if is_fixed { 30..100 } else { 0..100 }), &mut *value) {
            (0..14, _) => {
                remove(object, &place.pointer);
                return format!("remove {}", place.pointer);
            }
            (14..17, _) => samples::of_any_type(&mut self.rng),
            (17..22, Value::Object(_)) => json!({}),
            (17..24, Value::Array(_)) => json!([]),
            (22..30, _) => self.invent(place.schema, &place.field, 2),
            (_, Value::Object(members)) => {
                return format!("in {}, {}", place.pointer, self.add_member(members, &place));
            }
            (roll, Value::Array(items)) => {
                let item = match items.first() {
                    Some(first) if roll < 55 => first.clone(),
                    _ => self.invent(&self.resolve(place.schema)["items"], &place.field, 2),
                };
                items.push(item.clone());
                return format!("append to {}: {item}", place.pointer);
            }
            (30..55, Value::String(text)) => samples::misspelt(&mut self.rng, text).into(),
            _ => self.scalar(place.schema, &place.field, true),
        };
        *value = replacement;
        format!("set {} to {value}", place.pointer)
    }

    fn add_member(&mut self, members: &mut Map<String, Value>, place: &Place<'s>) -> String {
        let schema = self.resolve(place.schema);
        let declared = schema["properties"].as_object().into_iter().flatten();
        let absent: Vec<_> = declared.filter(|(name, _)| !members.contains_key(*name)).collect();
        let (name, value) = match self.rng.choice(absent) {
            Some((name, schema)) if self.rng.u8(..40) > 0 => (name.clone(), self.invent(schema, name, 3)),
            _ => (samples::key(&mut self.rng), self.invent(&schema["additionalProperties"], &place.field, 1)),
        };
        let change = format!("set {name} to {value}");
        members.insert(name, value);
        change
    }

    /// A value of the right type, which is often a valid one.
    fn invent(&mut self, schema: &'s Value, field: &str, depth: u8) -> Value {
        let resolved = self.resolve(schema);
        if !matches!(resolved["type"].as_str(), Some("object" | "array")) {
            let is_odd = self.rng.u8(..4) == 0;
            return self.scalar(schema, field, is_odd);
        }
        if let Some(known) = self.recall(schema, field).filter(|_| self.rng.bool()) {
            return known;
        }
        if resolved["type"] == "array" {
            return (0..[1, 1, 1, 2][self.rng.usize(..4)])
                .map(|_| self.invent(&resolved["items"], field, depth))
                .collect();
        }
        let mut members = Map::new();
        let declared = resolved["properties"].as_object();
        for (name, schema) in declared.into_iter().flatten() {
            let is_required = resolved["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            if is_required || depth > 0 && self.rng.usize(..declared.unwrap().len() + 1) < 2 {
                members.insert(name.clone(), self.invent(schema, name, depth.saturating_sub(1)));
            }
        }
        if resolved["additionalProperties"].is_object() && depth > 0 {
            members
                .insert(samples::key(&mut self.rng), self.invent(&resolved["additionalProperties"], field, depth - 1));
        }
        members.into()
    }

    fn scalar(&mut self, schema: &'s Value, field: &str, is_odd: bool) -> Value {
        let resolved = self.resolve(schema);
        let listed = resolved["enum"].as_array().and_then(|values| self.rng.choice(values)).cloned();
        let usual = listed.or_else(|| self.recall(schema, field));
        match usual {
            Some(usual) if !is_odd || self.rng.u8(..3) == 0 => usual,
            _ => samples::scalar(&mut self.rng, &kin(schema, field), resolved, is_odd),
        }
    }

    fn recall(&mut self, schema: &Value, field: &str) -> Option<Value> {
        self.rng.choice(self.known.get(&kin(schema, field))?).cloned()
    }

    fn resolve(&self, schema: &'s Value) -> &'s Value {
        definition_name(schema).map_or(schema, |name| &self.definitions[name])
    }

    fn places(&self, object: &Value, schema: &'s Value) -> Vec<Place<'s>> {
        let mut pending = vec![(object, Place { pointer: String::new(), field: String::new(), schema })];
        let mut places = vec![];
        while let Some((value, place)) = pending.pop() {
            let schema = self.resolve(place.schema);
            let inner = |step: &str, field: &str, schema| Place {
                pointer: format!("{}/{}", place.pointer, step.replace('~', "~0").replace('/', "~1")),
                field: field.to_owned(),
                schema,
            };
            for (name, member) in value.as_object().into_iter().flatten() {
                pending.push(match schema["properties"].get(name) {
                    Some(declared) => (member, inner(name, name, declared)),
                    None => (member, inner(name, &place.field, &schema["additionalProperties"])),
                });
            }
            for (index, item) in value.as_array().into_iter().flatten().enumerate() {
                pending.push((item, inner(&index.to_string(), &place.field, &schema["items"])));
            }
            places.push(place);
        }
        places
    }
}

fn definition_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/definitions/")
}

/// The key under which values can stand in for each other.
fn kin(schema: &Value, field: &str) -> String {
    match definition_name(schema) {
        Some(name) => name.to_owned(),
        None => format!("{field} {} {}", schema["type"], definition_name(&schema["items"]).unwrap_or_default()),
    }
}

fn remove(object: &mut Value, pointer: &str) {
    let (parent, step) = pointer.rsplit_once('/').unwrap();
    match object.pointer_mut(parent).unwrap() {
        Value::Array(items) => drop(items.remove(step.parse().unwrap())),
        parent => drop(parent.as_object_mut().unwrap().remove(&step.replace("~1", "/").replace("~0", "~"))),
    }
}
