//! Kinds whose schemas are in files, each of which is read only when an object needs it.

use std::sync::{Arc, OnceLock};

use porteiro_core::TypeName;
use porteiro_core::value::Value;

use super::resource::Shape;
use super::{Catalog, Resource, guess_plural};
use crate::schema::{Schema, from_json_schema};

/// The `source` of these kinds.
pub const FROM_SCHEMA_FILE: &str = "schemas";

/// Gives a JSON Schema.
pub type ReadSchema = Box<dyn Fn() -> Result<Value<'static>, UnreadableSchema> + Send + Sync>;

pub struct UnreadableSchema {
    pub file: String,
    pub cause: String,
}

pub(super) struct Deferred {
    read: ReadSchema,
    schema: OnceLock<Result<Schema, UnreadableSchema>>,
    /// A file's name gives its kind only in lower case.
    is_kind_in_lower_case: bool,
}

impl Deferred {
    pub fn schema(&self) -> Result<&Schema, &UnreadableSchema> {
        let schema = self.schema.get_or_init(|| {
            let mut source = (self.read)()?;
            from_json_schema(&mut source);
            Ok(Schema::parse_resource(&source))
        });
        schema.as_ref()
    }
}

impl Resource {
    /// Whether its `kind` stands for any spelling of those letters.
    pub(super) fn is_kind_in_lower_case(&self) -> bool {
        matches!(&self.shape, Shape::Deferred(deferred) if deferred.is_kind_in_lower_case)
    }
}

impl Catalog {
    /// Accepts each kind, whose name is in lower case. It replaces a known custom kind, and never a built-in one.
    pub fn add_deferred<'k>(&mut self, kinds: impl Iterator<Item = (TypeName<'k>, ReadSchema)>) {
        for (kind, read) in kinds {
            if self.is_builtin_group(kind.group) {
                continue;
            }
            // The file says nothing of the plural and the scope, but another version of the kind does.
            let known = self
                .in_group(kind.group)
                .take_while(|known| !known.is_kind_in_lower_case())
                .find(|known| known.kind.eq_ignore_ascii_case(kind.name));
            let is_kind_in_lower_case = known.is_none();
            let mut resource = match known {
                Some(known) => Resource { version: kind.version.to_owned().into(), accepted: true, ..known.clone() },
                None => Resource {
                    has_status_subresource: true,
                    ..Resource::without_schema(kind, &guess_plural(kind.name))
                },
            };
            resource.source = FROM_SCHEMA_FILE;
            resource.shape =
                Shape::Deferred(Arc::new(Deferred { read, schema: OnceLock::new(), is_kind_in_lower_case }));
            self.insert(resource);
        }
    }

    /// The errors of the schema files that were needed so far.
    pub fn unreadable_schemas(&self) -> impl Iterator<Item = &UnreadableSchema> {
        self.iter().filter_map(|resource| match &resource.shape {
            Shape::Deferred(deferred) => deferred.schema.get()?.as_ref().err(),
            _ => None,
        })
    }
}
