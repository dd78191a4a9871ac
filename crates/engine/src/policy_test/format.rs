//! A file of policy tests, as users write it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::InlineOrPath;

/// Paths are relative to the file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestFile {
    #[schemars(extend("const" = 1))]
    #[serde(rename = "version")]
    _version: u32,
    pub config: Option<PathBuf>,
    #[serde(default)]
    pub policies: Vec<PathBuf>,
    #[serde(default)]
    pub library: Vec<String>,
    #[serde(default)]
    pub crds: Vec<PathBuf>,
    #[serde(default)]
    pub context: Vec<PathBuf>,
    /// More context, written in place.
    #[serde(default)]
    pub objects: Vec<serde_json::Map<String, serde_json::Value>>,
    #[schemars(length(min = 1))]
    pub tests: Vec<Test>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Test {
    pub name: String,
    #[serde(default)]
    pub operation: TestOperation,
    pub sub_resource: Option<SubResource>,
    pub user: Option<User>,
    pub object: Option<InlineOrPath>,
    pub old_object: Option<InlineOrPath>,
    pub expect: Expectation,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum TestOperation {
    #[default]
    Create,
    Update,
    Delete,
    Connect,
}

/// Such as `status`, `scale` or `exec`.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum SubResource {
    /// Of the object's own kind.
    Name(String),
    /// Whose body is of another kind, such as Scale or PodExecOptions.
    Of {
        name: String,
        /// Such as `deployments.apps` or `pods`.
        of: String,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct User {
    pub username: Option<String>,
    #[serde(default)]
    pub groups: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("minProperties" = 1))]
pub struct Expectation {
    pub verdict: Option<Outcome>,
    /// One finding must have this rule, and this text in its message.
    pub rule: Option<String>,
    pub message: Option<String>,
    /// The JSON Patch from the object as written to the mutated one, in any order.
    pub patch: Option<Vec<serde_json::Map<String, serde_json::Value>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// With no warning.
    Allow,
    Warn,
    Deny,
}
