//! The keys of a kustomization that name files other than resources: generators, patches and settings.

use std::path::Path;

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::kustomize::{GENERATOR_LISTS, is_inline};
use porteiro_input::trace::{Edit, Patch, Place};

use super::StagedOrigin;
use super::copy::{Copier, Current};
use super::reference::{is_remote, normalize_key_case};
use crate::failure::Outcome;
use crate::secrets;
use crate::stage::Content;

impl Copier<'_> {
    pub fn generators(
        &mut self,
        current: &Current<'_>,
        kustomization: &mut Value<'static>,
        staged_file: &Path,
    ) -> Outcome<()> {
        let mut declared = Vec::new();
        for list in GENERATOR_LISTS {
            self.rewrite(kustomization, list, |copier, at, mut generator| {
                let place = current.item_place(list, at);
                copier.generator_files(current, &mut generator, list == "secretGenerator", &place)?;
                declared.push((generator.get("name").text().to_owned(), place));
                Ok(Some(generator))
            })?;
        }
        if !declared.is_empty() {
            self.add_origin(staged_file.to_owned(), StagedOrigin::Generators(declared));
        }
        Ok(())
    }

    pub fn generator_files(
        &mut self,
        current: &Current<'_>,
        generator: &mut Value<'static>,
        is_secret: bool,
        place: &Place,
    ) -> Outcome<()> {
        normalize_key_case(generator, &["files", "envs", "env", "literals"]);
        let first_file = self.record.files.len();
        self.rewrite(generator, "envs", |copier, _, entry| copier.file(current, entry, place).map(Some))?;
        self.file_at(current, generator, "env", place)?;
        if is_secret {
            secrets::collect_all(generator.get("literals"), &mut self.record.secret_inputs);
            for path in &self.record.files[first_file..] {
                let text = self.tools.files.name(path).read().unwrap_or_default();
                secrets::collect_lines(&text, &mut self.record.secret_inputs);
            }
        }
        self.rewrite(generator, "files", |copier, _, entry| {
            let Some(source) = entry.as_str() else { return Ok(Some(entry)) };
            // The key is the file's name as it is written, unless one is given.
            let (key, reference) =
                source.split_once('=').unwrap_or((source.rsplit('/').next().unwrap_or(source), source));
            let staged = copier.file(current, reference.to_owned().into(), place)?;
            Ok(Some(format!("{key}={}", staged.text()).into()))
        })
    }

    pub fn patches(&mut self, current: &Current<'_>, kustomization: &mut Value<'static>) -> Outcome<()> {
        let list = "patchesStrategicMerge";
        self.rewrite(kustomization, list, |copier, at, entry| {
            copier.merge_patch(current, entry, &current.item_place(list, at)).map(Some)
        })?;
        for list in ["patches", "patchesJson6902"] {
            self.rewrite(kustomization, list, |copier, at, mut entry| {
                let (first_added, added) = current.added_patches;
                let added = at.checked_sub(first_added).and_then(|at| added.get(at)).filter(|_| list == "patches");
                let place =
                    added.cloned().unwrap_or_else(|| current.place(&FieldPath::of(&[list]).index(at).field("patch")));
                copier.patch(current, &mut entry, &place)?;
                Ok(Some(entry))
            })?;
        }
        Ok(())
    }

    /// An item that is a file's name or a patch. Kustomize takes it for a name if it cannot read it as a patch.
    pub fn merge_patch(
        &mut self,
        current: &Current<'_>,
        entry: Value<'static>,
        place: &Place,
    ) -> Outcome<Value<'static>> {
        let Some(text) = entry.as_str().filter(|text| is_inline(text)) else {
            let mut named = Value::from([("path", entry)]);
            self.patch(current, &mut named, place)?;
            return Ok(named.remove("path").unwrap_or_default());
        };
        self.add_inline_patch(current, text, &Value::Null, place);
        let staged = self.stage.generate(Content::Text(text.to_owned()));
        Ok(self.reference_to(current, &staged))
    }

    /// An object with `path` or `patch`, and perhaps `target`.
    pub fn patch(&mut self, current: &Current<'_>, entry: &mut Value<'static>, place: &Place) -> Outcome<()> {
        normalize_key_case(entry, &["path", "patch", "target"]);
        if let Some(text) = entry.get("patch").as_str() {
            self.add_inline_patch(current, text, entry.get("target"), place);
        }
        if let Some(reference) = entry.get("path").as_str().filter(|reference| !is_remote(reference)) {
            let file = self.tools.name(self.tree, &self.tree.resolve(current.folder, reference, place)?);
            self.add_layer(current, Edit::Patch(Patch::in_file(file, entry.get("target"))));
        }
        self.file_at(current, entry, "path", place)
    }

    fn add_inline_patch(&mut self, current: &Current<'_>, text: &str, target: &Value<'_>, place: &Place) {
        // Kustomize prints the whole of a patch that it cannot use.
        self.record.secret_inputs.extend(text.lines().map(|line| line.trim().to_owned()));
        self.add_layer(current, Edit::Patch(Patch::inline(place.clone(), text, target)));
    }

    pub fn other_files(&mut self, current: &Current<'_>, kustomization: &mut Value<'static>) -> Outcome<()> {
        for list in ["crds", "configurations"] {
            self.rewrite(kustomization, list, |copier, at, entry| {
                copier.file(current, entry, &current.item_place(list, at)).map(Some)
            })?;
        }
        self.replacements(current, kustomization)?;
        if let Some(openapi) = kustomization.get_mut("openapi") {
            self.file_at(current, openapi, "path", &current.place(&FieldPath::of(&["openapi"])))?;
        }
        Ok(())
    }

    pub fn replacements(&mut self, current: &Current<'_>, holder: &mut Value<'static>) -> Outcome<()> {
        normalize_key_case(holder, &["replacements"]);
        self.rewrite(holder, "replacements", |copier, at, mut entry| {
            copier.file_at(current, &mut entry, "path", &current.item_place("replacements", at))?;
            Ok(Some(entry))
        })
    }
}
