//! Reads porteiro's own formats, so that each mistake has its file, line and cause.

use std::fmt;
use std::path::{Path, PathBuf};

use porteiro_core::value::FieldPath;
use porteiro_input::{FilePatterns, Input, Located, ReadError, read_document};
use porteiro_kubernetes::schema::{JsonSchema, Violation, without_nulls};
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;

/// One or more mistakes, a line each.
#[derive(Debug)]
pub struct ConfigError(pub Vec<String>);

impl fmt::Display for ConfigError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for ConfigError {}

impl From<ReadError> for ConfigError {
    fn from(error: ReadError) -> Self {
        ConfigError(vec![error.to_string()])
    }
}

/// The contents of a file in one of porteiro's formats.
pub struct Stored<T> {
    pub content: T,
    pub source: Located,
    folder: PathBuf,
}

impl<T: DeserializeOwned + schemars::JsonSchema> Stored<T> {
    pub fn read(input: &Input) -> Result<Self, ConfigError> {
        let source = read_document(input)?;
        let fail = |path: &FieldPath, message: &str| ConfigError(vec![source.describe(path, message)]);
        if let Some(duplicate) = source.duplicate_keys.first() {
            return Err(fail(duplicate, "duplicate key; keep one"));
        }
        if source.value.get("version").as_i64().is_some_and(|version| version > 1) {
            return Err(fail(&FieldPath::of(&["version"]), "this porteiro reads only version 1; upgrade it"));
        }
        let schema = JsonSchema::compile(Self::schema()).map_err(|error| ConfigError(vec![error]))?;
        let mut mistakes = schema.violations(&source.value, &|| false);
        mistakes.sort_by_key(|mistake| source.position(&mistake.path));
        if !mistakes.is_empty() {
            return Err(ConfigError(
                mistakes
                    .iter()
                    .map(|Violation { path, message, .. }| source.describe(path, &with_hint(&source, path, message)))
                    .collect(),
            ));
        }
        let content = serde_json::from_value(without_nulls(&source.value))
            .map_err(|error| fail(&FieldPath::default(), &error.to_string()))?;
        let folder = input.as_path().and_then(Path::parent).map(PathBuf::from).unwrap_or_default();
        Ok(Stored { content, source, folder })
    }

    /// The format's JSON Schema.
    pub fn schema() -> serde_json::Value {
        let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
        settings.into_generator().into_root_schema_for::<T>().to_value()
    }
}

impl<T> Stored<T> {
    /// What applies when there is no file.
    pub fn absent() -> Self
    where
        T: Default,
    {
        Stored { content: T::default(), source: Located::default(), folder: PathBuf::new() }
    }

    /// A path that the file gives, which is relative to it.
    pub fn path(&self, path: &Path) -> PathBuf {
        self.folder.join(path)
    }

    pub fn resolve(&self, path: &Path) -> Input {
        Input::path(self.path(path))
    }

    /// The canonical path of the folder that holds the file.
    pub fn real_folder(&self) -> PathBuf {
        self.folder.join(".").canonicalize().unwrap_or_default()
    }

    /// The patterns that the file has at `key`.
    pub fn file_patterns(&self, key: &FieldPath, patterns: &[String]) -> Result<FilePatterns, ConfigError> {
        FilePatterns::new(&self.real_folder(), patterns.iter().map(String::as_str))
            .map_err(|message| self.error(key, &format!("{message}; write the pattern as in .gitignore")))
    }

    pub fn error(&self, path: &FieldPath, message: &str) -> ConfigError {
        ConfigError(vec![self.source.describe(path, message)])
    }
}

fn with_hint(source: &Located, path: &FieldPath, message: &str) -> String {
    match path.select(&source.value).as_bool() {
        Some(_) => format!("{message} (YAML reads yes, no, on and off as booleans, unless they are in quotes)"),
        None => message.to_owned(),
    }
}
