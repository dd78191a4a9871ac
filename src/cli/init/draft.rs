//! The text of a repository's first configuration.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use porteiro_core::value::Value;
use porteiro_input::to_yaml;
use porteiro_kubernetes::Gate;

use super::inventory::Kind;
use crate::cli::catalog::SCHEMA_FOLDER;

pub struct Draft<'d> {
    /// From the configuration's folder.
    pub excluded: BTreeSet<&'d Path>,
    /// The charts that do not build with their default values, from the same folder.
    pub charts_without_values: Vec<&'d Path>,
    /// Each with the file that turns it on.
    pub gates: Vec<(Gate, PathBuf)>,
    pub accepted: &'d BTreeSet<Kind>,
    /// The file of the cluster's own schemas, if there is one.
    pub catalog_file: Option<&'static str>,
    pub has_schema_folder: bool,
}

impl fmt::Display for Draft<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "# porteiro's configuration. Commands that run in this folder, or below it, find it.")?;
        writeln!(out, "version: 1\n")?;
        writeln!(out, "check:")?;
        writeln!(out, "  # Judge what Kustomize and Helm produce, and follow Flux's and Argo CD's objects.")?;
        writeln!(out, "  render: true")?;
        if !self.excluded.is_empty() || !self.charts_without_values.is_empty() {
            writeln!(out, "  # These hold nothing that is deployed. Patterns are written as in .gitignore.")?;
            writeln!(out, "  exclude:")?;
        }
        for path in &self.excluded {
            writeln!(out, "    - {}", scalar(&exact_pattern(path)))?;
        }
        for path in &self.charts_without_values {
            writeln!(
                out,
                "    - {}  # NOT CHECKED: this chart needs values that no release here gives",
                scalar(&exact_pattern(path))
            )?;
        }
        if !self.gates.is_empty() {
            writeln!(out, "\nfeatureGates:")?;
        }
        for (gate, file) in &self.gates {
            writeln!(out, "  {}: true  # as in {}", gate.name(), scalar(&file.to_string_lossy()))?;
        }
        if self.accepted.is_empty() && self.catalog_file.is_none() && !self.has_schema_folder {
            return Ok(());
        }
        writeln!(out, "\ncatalog:")?;
        if let Some(file) = self.catalog_file {
            writeln!(out, "  # The cluster's own schemas of the kinds in use.")?;
            writeln!(out, "  files: [{file}]")?;
        }
        if self.has_schema_folder {
            writeln!(out, "  # `porteiro catalog fetch` brings these up to date.")?;
            writeln!(out, "  schemas: [{SCHEMA_FOLDER}]")?;
        } else if !self.accepted.is_empty() {
            writeln!(
                out,
                "  # To check the fields of the kinds below, run `porteiro catalog fetch` and uncomment this."
            )?;
            writeln!(out, "  # schemas: [{SCHEMA_FOLDER}]")?;
        }
        if !self.accepted.is_empty() {
            writeln!(out, "  # Accepted beside the embedded catalog. Any other kind is denied.")?;
            writeln!(out, "  add:")?;
        }
        for (api_version, kind) in self.accepted {
            writeln!(out, "    - {{apiVersion: {}, kind: {}}}", scalar(api_version), scalar(kind))?;
        }
        Ok(())
    }
}

/// A pattern that selects only this path.
fn exact_pattern(path: &Path) -> String {
    let mut pattern = String::from("/");
    for character in path.to_string_lossy().chars() {
        if "*?[]{}\\ ".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

/// On one line, and safe inside braces.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && text.chars().all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character));
    let value = Value::from(text);
    if is_plain { to_yaml(&value).trim_end().to_owned() } else { value.to_string() }
}
