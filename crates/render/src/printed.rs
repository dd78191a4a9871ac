//! The objects in a program's output.

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::Chunk;
use porteiro_input::trace::{Origin, Trail};

use crate::failure::{Failure, Outcome};
use crate::programs::Program;

/// One object, as a program printed it.
pub struct Printed {
    pub value: Value<'static>,
    /// Its YAML, on which Flux's variables and a further run of Kustomize work.
    pub text: String,
    pub duplicate_keys: Vec<FieldPath>,
    pub trail: Trail,
    /// Whether Kustomize's origin annotation is there only because porteiro asked for it.
    pub has_added_origin: bool,
}

impl Printed {
    /// The objects of one document of a program's output, with the items of a `List` in its place.
    pub fn read(program: Program, chunk: &Chunk<'_>, origin: &Origin) -> Outcome<Vec<Printed>> {
        let mut objects = Vec::new();
        for document in chunk.parse() {
            let document =
                document.map_err(|error| Failure::Rejected(program, format!("it printed {}", error.message)))?;
            let printed = |value: &Value<'_>, text: String, duplicate_keys| Printed {
                value: value.to_static(),
                text,
                duplicate_keys,
                trail: Trail::of(origin.clone()),
                has_added_origin: false,
            };
            let value = &document.value;
            match value.get("items").as_list().filter(|_| value.get("kind").text().ends_with("List")) {
                Some(items) => objects.extend(items.iter().map(|item| printed(item, item.to_string(), Vec::new()))),
                None => objects.push(printed(value, chunk.text.to_owned(), document.duplicate_keys)),
            }
        }
        Ok(objects)
    }
}
