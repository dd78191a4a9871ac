//! Catalog entries as users store them, in a catalog file or in the configuration.

use porteiro_core::TypeName;
use porteiro_core::syntax::names;
use porteiro_core::value::Value;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::resource::Shape;
use super::{ANY_VERSION, Catalog, KindPattern, Resource, guess_plural};

/// What `catalog import` writes.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CatalogFile {
    #[schemars(extend("const" = 1))]
    pub version: u32,
    /// The version of the cluster that it is from, such as `"1.34"`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    pub resources: Vec<Entry>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Entry {
    /// A resource's name, such as `deviceclasses.resource.k8s.io`. One that porteiro does not know is
    /// accepted in any version with any fields.
    Name(String),
    Defined(Definition),
}

/// One version of a kind, which replaces any that porteiro knows.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Definition {
    api_version: String,
    kind: String,
    /// By default the kind's regular plural, in lower case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plural: Option<String>,
    #[serde(default)]
    cluster_scoped: bool,
    #[serde(default)]
    status_subresource: bool,
    /// As a CRD's `openAPIV3Schema`. With none, a known kind keeps its schema and another accepts any fields.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    schema: Option<serde_json::Map<String, serde_json::Value>>,
}

impl From<&Resource> for Entry {
    fn from(resource: &Resource) -> Entry {
        Entry::Defined(Definition {
            api_version: resource.type_name().api_version(),
            kind: resource.kind.to_string(),
            plural: Some(resource.plural.to_string()),
            cluster_scoped: !resource.namespaced,
            status_subresource: resource.has_status_subresource,
            schema: match &resource.shape {
                Shape::Custom(json, _) => serde_json::from_str(json).ok(),
                Shape::Builtin(_) | Shape::Deferred(_) | Shape::Unknown => None,
            },
        })
    }
}

impl Catalog {
    pub fn add(&mut self, entry: &Entry) -> Result<(), String> {
        match entry {
            Entry::Name(name) => self.add_by_name(name),
            Entry::Defined(definition) => {
                self.add_definition(definition);
                Ok(())
            }
        }
    }

    fn add_by_name(&mut self, name: &str) -> Result<(), String> {
        let pattern = KindPattern::parse(name, self);
        if self.set_accepted(true, |resource| pattern.selects(resource)) {
            return Ok(());
        }
        // A name without a group is in the core group, where porteiro knows every resource.
        let Some(group) = pattern.group.as_deref().filter(|group| names::dns_subdomain(group).is_ok()) else {
            return KindPattern::known(name, self).map(drop);
        };
        if names::dns_label(&pattern.name).is_err() {
            return Err(
                "write a resource as its plural and group in lower case, such as widgets.example.com".to_owned()
            );
        }
        let kind = TypeName { group, version: ANY_VERSION, name: &pattern.name };
        self.insert(Resource::without_schema(kind, &pattern.name));
        Ok(())
    }

    fn add_definition(&mut self, definition: &Definition) {
        let kind = TypeName::new(&definition.api_version, &definition.kind);
        if definition.schema.is_none()
            && let Some(known) = self.position_of(kind)
        {
            self.resources[known].accepted = true;
            return;
        }
        let other_version = self.versions_of_kind(kind.group, kind.name).next();
        let known_plural = || other_version.map(|known| known.plural.to_string());
        let plural = definition.plural.clone().or_else(known_plural).unwrap_or_else(|| guess_plural(kind.name));
        let schema = definition.schema.clone().map_or(Value::Null, |schema| Value::from_json(&schema.into()));
        let mut resource = Resource::custom(kind, &plural, !definition.cluster_scoped, &schema);
        resource.has_status_subresource = definition.status_subresource;
        if definition.schema.is_none() && !definition.cluster_scoped {
            resource.is_scope_known = other_version.is_some_and(|known| known.is_scope_known);
            resource.namespaced = other_version.is_none_or(|known| known.namespaced);
        }
        self.insert(resource);
    }
}
