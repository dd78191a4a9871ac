//! A kustomization's `generators`, `transformers` and `validators`. Only Kustomize's built-in ones are staged, and
//! these name files of their own.

use std::path::Path;
use std::sync::Arc;

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::kustomize::is_inline;
use porteiro_input::to_yaml;
use porteiro_input::trace::{Place, SourceDocument};

use super::StagedOrigin;
use super::copy::{Copier, Current};
use super::reference::{is_remote, normalize_key_case};
use crate::failure::Outcome;
use crate::stage::Content;
use crate::{Completeness, Gap};

/// The built-in plugins that read no file.
const SELF_CONTAINED: [&str; 12] = [
    "AnnotationsTransformer",
    "HashTransformer",
    "IAMPolicyGenerator",
    "ImageTagTransformer",
    "LabelTransformer",
    "LegacyOrderTransformer",
    "NamespaceTransformer",
    "PrefixSuffixTransformer",
    "PrefixTransformer",
    "ReplicaCountTransformer",
    "SortOrderTransformer",
    "SuffixTransformer",
];

const NEVER_RUN: &str = "porteiro runs no plugin of Kustomize; check the output of your own build instead";
const NOT_PLAIN: &str =
    "a plugin's configuration must be a local file, or a kustomization with only `resources`; list the files directly";

impl Copier<'_> {
    pub fn plugins(
        &mut self,
        current: &Current<'_>,
        kustomization: &mut Value<'static>,
        list: &'static str,
    ) -> Outcome<()> {
        let mut staged = Vec::new();
        for (at, entry) in kustomization.remove(list).unwrap_or_default().items().iter().enumerate() {
            for configuration in self.configurations(current.folder, entry.text(), &current.item_place(list, at))? {
                staged.extend(self.plugin(current, &configuration, list)?);
            }
        }
        if !staged.is_empty() {
            kustomization.set(list, staged);
        }
        Ok(())
    }

    /// `entry` is a text, a file, or a kustomization that only lists others.
    fn configurations(&mut self, folder: &Path, entry: &str, place: &Place) -> Outcome<Vec<Arc<SourceDocument>>> {
        if is_inline(entry) {
            return Ok(SourceDocument::inline(place, entry));
        }
        let not_plain = || Gap::new(place.clone(), "Plugin", entry, NOT_PLAIN);
        if is_remote(entry) {
            return Err(not_plain().into());
        }
        let path = self.tree.resolve(folder, entry, place)?;
        if !path.is_dir() {
            let file = self.use_file(&path);
            return Ok(self.tools.files.documents(&file)?.to_vec());
        }
        let (_, kustomization) = self.read(&path, place)?;
        if kustomization.entries().any(|(key, _)| !matches!(key, "apiVersion" | "kind" | "metadata" | "resources")) {
            return Err(not_plain().into());
        }
        self.enter(&path, place)?;
        let mut found = Vec::new();
        for resource in kustomization.get("resources").items() {
            found.extend(self.configurations(&path, resource.text(), place)?);
        }
        self.leave();
        Ok(found)
    }

    /// The reference to the staged configuration. `None` if the build can go on without it.
    fn plugin(
        &mut self,
        current: &Current<'_>,
        written: &SourceDocument,
        list: &str,
    ) -> Outcome<Option<Value<'static>>> {
        let mut configuration = written.value().clone();
        let place = written.place(&FieldPath::default());
        let (kind, name) = (written.value().get("kind").text(), written.value().at(&["metadata", "name"]).text());
        let is_builtin = configuration.get("apiVersion").text() == "builtin";
        normalize_key_case(&mut configuration, &["paths"]);
        match if is_builtin { kind } else { "" } {
            "ConfigMapGenerator" | "SecretGenerator" => {
                self.generator_files(current, &mut configuration, kind == "SecretGenerator", &place)?
            }
            "PatchTransformer" | "PatchJson6902Transformer" => {
                self.patch(current, &mut configuration, &written.place(&FieldPath::of(&["patch"])))?
            }
            "PatchStrategicMergeTransformer" => {
                self.rewrite(&mut configuration, "paths", |copier, _, entry| {
                    copier.merge_patch(current, entry, &place).map(Some)
                })?;
            }
            "ReplacementTransformer" => self.replacements(current, &mut configuration)?,
            "ValueAddTransformer" => self.file_at(current, &mut configuration, "targetFilePath", &place)?,
            builtin if SELF_CONTAINED.contains(&builtin) => {}
            _ => {
                let gap = Gap::new(place, "Plugin", &format!("{kind} {name}"), NEVER_RUN);
                // A transformer may change any object. The others only add objects, or change none.
                if list == "transformers" {
                    return Err(gap.into());
                }
                self.record.leave_out(gap, Completeness::Whole);
                return Ok(None);
            }
        }
        // Kustomize's second YAML reader would merge this member into its parent, with any path in it.
        configuration.remove("<<");
        let staged = self.stage.generate(Content::Text(to_yaml(&configuration)));
        if list == "generators" {
            self.add_origin(staged.clone(), StagedOrigin::Generators(vec![(String::new(), place)]));
        }
        Ok(Some(self.reference_to(current, &staged)))
    }
}
