//! Copies a kustomization, and all that it names, to a stage.
//!
//! Kustomize downloads whatever looks like a URL, and has no switch against it. So it never reads the user's own
//! kustomization. It gets one written from the parsed value, in which each reference has been replaced by the path of
//! a staged file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::syntax::text::quote;
use porteiro_core::value::{FieldPath, Value};
use porteiro_input::kustomize::{GENERATOR_LISTS, RESOURCE_LISTS, file_in, is_inline};
use porteiro_input::trace::{Edit, FileName, Layer, Patch, Place, Written};
use porteiro_input::{relative_path, to_yaml};

use super::reference::{is_plain_download, is_remote, respell};
use super::{Overlay, Supplier};
use crate::failure::Outcome;
use crate::job::{Notes, Printed, Tools};
use crate::programs::Network;
use crate::stage::{Content, Stage};
use crate::tree::Tree;
use crate::{Completeness, Gap, secrets};

/// The folder of the stage that stands for the tree's root.
pub const STAGED_TREE: &str = "staged-repository";

/// Kustomize reads a base once for each way that leads to it, which can be very many.
const MAX_KUSTOMIZATIONS: usize = 10_000;
const MAX_DEPTH: usize = 100;

/// The keys that name files, or that porteiro changes.
const KEYS: [&str; 20] = [
    "resources",
    "bases",
    "components",
    "crds",
    "configurations",
    "openapi",
    "patches",
    "patchesJson6902",
    "patchesStrategicMerge",
    "replacements",
    "configMapGenerator",
    "secretGenerator",
    "generators",
    "transformers",
    "validators",
    "helmCharts",
    "helmGlobals",
    "helmChartInflationGenerator",
    "buildMetadata",
    "namespace",
];

const NOT_DOWNLOADED: &str = "nothing is downloaded without --allow-downloads";

pub struct Copier<'c> {
    pub tools: &'c Tools<'c>,
    pub tree: &'c Arc<Tree>,
    pub notes: &'c mut Notes,
    pub stage: Stage,
    pub network: Network,
    /// The staged files that give objects, in the order in which Kustomize gathers them.
    pub resources: Vec<PathBuf>,
    pub suppliers: BTreeMap<PathBuf, Supplier>,
    pub layers: Vec<Layer>,
    /// The folders from the top kustomization down to the one at hand.
    chain: Vec<PathBuf>,
    visits: usize,
}

/// The kustomization at hand.
pub struct Current<'c> {
    pub folder: &'c Path,
    /// `None` for one that Flux writes.
    document: Option<Arc<Written>>,
    fallback: Place,
    /// The number of the first resource that its patches can reach.
    first_resource: usize,
    /// Of its patches that an overlay added, from the position of the first.
    added_patches: (usize, &'c [Place]),
}

impl Current<'_> {
    pub fn place(&self, path: &FieldPath) -> Place {
        self.document.as_ref().map_or_else(|| self.fallback.clone(), |document| document.place(path))
    }

    pub fn item_place(&self, list: &str, at: usize) -> Place {
        self.place(&FieldPath::of(&[list]).index(at))
    }
}

impl<'c> Copier<'c> {
    pub fn new(tools: &'c Tools<'c>, tree: &'c Arc<Tree>, notes: &'c mut Notes) -> Copier<'c> {
        Copier {
            tools,
            tree,
            notes,
            stage: Stage::default(),
            network: Network::Unused,
            resources: Vec::new(),
            suppliers: BTreeMap::new(),
            layers: Vec::new(),
            chain: Vec::new(),
            visits: 0,
        }
    }

    /// Tells whether the kustomization asks for origin annotations itself.
    pub fn copy_top(
        &mut self,
        folder: &Path,
        resources: Option<&[String]>,
        overlay: Option<&Overlay>,
        place: &Place,
    ) -> Outcome<bool> {
        let (document, kustomization) = match resources {
            Some(resources) => (None, Value::from([("resources", resources.to_vec().into())])),
            None => self.read(folder, place)?,
        };
        let current = Current { folder, document, fallback: place.clone(), first_resource: 0, added_patches: (0, &[]) };
        self.finish_top(current, kustomization, overlay, Vec::new())
    }

    /// A kustomization of `objects`, at the top of the tree.
    pub fn copy_rendered(&mut self, objects: Vec<Printed>, overlay: &Overlay, place: &Place) -> Outcome<()> {
        let folder = &self.tree.root;
        let current =
            Current { folder, document: None, fallback: place.clone(), first_resource: 0, added_patches: (0, &[]) };
        let rendered = self.add_rendered(&current, objects);
        self.finish_top(current, Value::empty_map(), Some(overlay), rendered).map(drop)
    }

    fn finish_top(
        &mut self,
        current: Current<'_>,
        mut kustomization: Value<'static>,
        overlay: Option<&Overlay>,
        rendered: Vec<Value<'static>>,
    ) -> Outcome<bool> {
        let added_patches =
            (kustomization.get("patches").items().len(), overlay.map_or(&[][..], |overlay| &overlay.patch_places));
        let current = Current { added_patches, ..current };
        if let Some(overlay) = overlay {
            overlay.apply(&mut kustomization);
        }
        let origins = Value::from("originAnnotations");
        let has_own_origins = kustomization.get("buildMetadata").items().contains(&origins);
        if !has_own_origins {
            append(&mut kustomization, "buildMetadata", vec![origins]);
        }
        self.copy(&current, kustomization, rendered)?;
        if let Some(edit) = overlay.and_then(Overlay::edit) {
            self.add_layer(&current, edit);
        }
        Ok(has_own_origins)
    }

    pub fn read(&mut self, folder: &Path, place: &Place) -> Outcome<(Option<Arc<Written>>, Value<'static>)> {
        let shown = self.tools.name(self.tree, folder).shown;
        let file = file_in(folder)
            .ok_or_else(|| place.error(format!("{shown} has no kustomization.yaml; add one, or list its files")))?;
        let file = self.use_file(&self.tree.resolve(folder, file, place)?);
        self.notes.folders.push(self.tree.original(folder).to_owned());
        let document = self.tools.files.documents(&file)?.first().cloned();
        let mut kustomization = document.as_ref().map_or_else(Value::empty_map, |document| document.value().clone());
        respell(&mut kustomization, &KEYS);
        Ok((document, kustomization))
    }

    /// Notes that the walk is now in `folder`, until [`Copier::leave`].
    pub fn enter(&mut self, folder: &Path, place: &Place) -> Outcome<()> {
        if let Some(start) = self.chain.iter().position(|above| above == folder) {
            let names: Vec<String> = self.chain[start..]
                .iter()
                .map(PathBuf::as_path)
                .chain([folder])
                .map(|folder| self.tools.name(self.tree, folder).shown)
                .collect();
            return Err(place
                .error(format!("a cycle of kustomizations: {}; remove one of these entries", names.join(" -> ")))
                .into());
        }
        self.visits += 1;
        if self.visits > MAX_KUSTOMIZATIONS || self.chain.len() >= MAX_DEPTH {
            let message = format!(
                "one build is past the limit of {MAX_KUSTOMIZATIONS} kustomizations, or of {MAX_DEPTH} levels; split it"
            );
            return Err(place.error(message).into());
        }
        self.chain.push(folder.to_owned());
        Ok(())
    }

    pub fn leave(&mut self) {
        self.chain.pop();
    }

    /// The keys are taken in the order in which Kustomize applies them. `rendered` are further resources, staged already.
    fn copy(
        &mut self,
        current: &Current<'_>,
        mut kustomization: Value<'static>,
        mut rendered: Vec<Value<'static>>,
    ) -> Outcome<()> {
        self.enter(current.folder, &current.fallback)?;
        let staged_file = self.staged(current.folder).join("kustomization.yaml");
        for list in RESOURCE_LISTS {
            self.rewrite(&mut kustomization, list, |copier, at, entry| {
                copier.resource(current, entry, &current.item_place(list, at))
            })?;
        }
        rendered.extend(self.helm_charts(current, &mut kustomization)?);
        if !rendered.is_empty() {
            append(&mut kustomization, "resources", rendered);
        }
        self.generators(current, &mut kustomization, &staged_file)?;
        self.plugins(current, &mut kustomization, "generators")?;
        self.rewrite(&mut kustomization, "components", |copier, at, entry| {
            copier.component(current, entry, &current.item_place("components", at))
        })?;
        self.patches(current, &mut kustomization)?;
        if let Some(document) = &current.document {
            self.add_layer(current, Edit::Settings(document.clone(), FieldPath::default()));
        }
        self.plugins(current, &mut kustomization, "transformers")?;
        self.plugins(current, &mut kustomization, "validators")?;
        self.other_files(current, &mut kustomization)?;
        self.stage.add(staged_file, Content::Text(to_yaml(&kustomization)));
        self.leave();
        Ok(())
    }

    /// Replaces each item of `list` by what `change` gives for it, if anything.
    pub fn rewrite(
        &mut self,
        object: &mut Value<'static>,
        list: &str,
        mut change: impl FnMut(&mut Self, usize, Value<'static>) -> Outcome<Option<Value<'static>>>,
    ) -> Outcome<()> {
        // Kustomize refuses any other type.
        let Some(Value::List(items)) = object.get_mut(list) else { return Ok(()) };
        for (at, item) in std::mem::take(items).into_iter().enumerate() {
            items.extend(change(self, at, item)?);
        }
        Ok(())
    }

    fn resource(
        &mut self,
        current: &Current<'_>,
        entry: Value<'static>,
        place: &Place,
    ) -> Outcome<Option<Value<'static>>> {
        let Some(reference) = entry.as_str() else { return Ok(Some(entry)) };
        if is_remote(reference) {
            if self.may_download(reference, place)? {
                self.resources.push(PathBuf::new());
                return Ok(Some(entry));
            }
            self.notes.leave_out(Gap::new(place.clone(), "RemoteBase", reference, NOT_DOWNLOADED), Completeness::Whole);
            return Ok(None);
        }
        let path = self.existing(current, reference, place)?;
        if path.is_dir() {
            self.include(&path, self.resources.len(), place)?;
        } else {
            let file = self.copy_file(&path);
            self.add_supplier(self.staged(&path), Supplier::File(file));
        }
        Ok(Some(self.reference_to(current, &self.staged(&path))))
    }

    /// A component's patches reach all that its parent has gathered, so the build means nothing without it.
    fn component(
        &mut self,
        current: &Current<'_>,
        entry: Value<'static>,
        place: &Place,
    ) -> Outcome<Option<Value<'static>>> {
        let Some(reference) = entry.as_str() else { return Ok(Some(entry)) };
        if is_remote(reference) {
            return self.needed_download(reference, place).map(Some);
        }
        let path = self.existing(current, reference, place)?;
        self.include(&path, current.first_resource, place)?;
        Ok(Some(self.reference_to(current, &self.staged(&path))))
    }

    fn include(&mut self, folder: &Path, first_resource: usize, place: &Place) -> Outcome<()> {
        let (document, kustomization) = self.read(folder, place)?;
        let current = Current { folder, document, fallback: place.clone(), first_resource, added_patches: (0, &[]) };
        self.copy(&current, kustomization, Vec::new())
    }

    fn generators(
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
            self.add_supplier(staged_file.to_owned(), Supplier::Generators(declared));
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
        respell(generator, &["files", "envs", "env", "literals"]);
        let first_file = self.notes.files.len();
        self.rewrite(generator, "envs", |copier, _, entry| copier.file(current, entry, place).map(Some))?;
        self.file_at(current, generator, "env", place)?;
        if is_secret {
            secrets::collect_all(generator.get("literals"), &mut self.notes.secret_inputs);
            for path in &self.notes.files[first_file..] {
                let text = self.tools.files.name(path).read().unwrap_or_default();
                secrets::collect_lines(&text, &mut self.notes.secret_inputs);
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

    fn patches(&mut self, current: &Current<'_>, kustomization: &mut Value<'static>) -> Outcome<()> {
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
        respell(entry, &["path", "patch", "target"]);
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
        self.notes.secret_inputs.extend(text.lines().map(|line| line.trim().to_owned()));
        self.add_layer(current, Edit::Patch(Patch::inline(place.clone(), text, target)));
    }

    fn other_files(&mut self, current: &Current<'_>, kustomization: &mut Value<'static>) -> Outcome<()> {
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
        respell(holder, &["replacements"]);
        self.rewrite(holder, "replacements", |copier, at, mut entry| {
            copier.file_at(current, &mut entry, "path", &current.item_place("replacements", at))?;
            Ok(Some(entry))
        })
    }

    /// Stages the file that the member `key` of `holder` names, if it names one.
    pub fn file_at(
        &mut self,
        current: &Current<'_>,
        holder: &mut Value<'static>,
        key: &'static str,
        place: &Place,
    ) -> Outcome<()> {
        respell(holder, &[key]);
        if let Some(reference) = holder.get_mut(key).filter(|reference| !reference.text().is_empty()) {
            *reference = self.file(current, std::mem::take(reference), place)?;
        }
        Ok(())
    }

    /// Stages a file that the build cannot do without, and gives the reference to the copy.
    fn file(&mut self, current: &Current<'_>, entry: Value<'static>, place: &Place) -> Outcome<Value<'static>> {
        let Some(reference) = entry.as_str() else { return Ok(entry) };
        if is_remote(reference) {
            return self.needed_download(reference, place);
        }
        let path = self.existing(current, reference, place)?;
        if path.is_file() {
            self.copy_file(&path);
        }
        Ok(self.reference_to(current, &self.staged(&path)))
    }

    /// The canonical path of a regular file or a folder.
    pub fn existing(&self, current: &Current<'_>, reference: &str, place: &Place) -> Outcome<PathBuf> {
        let path = self.tree.resolve(current.folder, reference, place)?;
        if path.is_file() || path.is_dir() {
            return Ok(path);
        }
        if self.notes.may_lack_files {
            return Err(Gap::new(
                place.clone(),
                "File",
                reference,
                "it may come from another repository that the source includes",
            )
            .into());
        }
        Err(place
            .error(format!("there is no file or folder {}; correct the path, or remove this entry", quote(reference)))
            .into())
    }

    fn may_download(&mut self, reference: &str, place: &Place) -> Outcome<bool> {
        if !is_plain_download(reference) {
            let name = quote(&secrets::without_credentials(reference));
            return Err(place
                .error(format!(
                    "{name} is outside the repository and is no plain HTTP or SSH address, so it is not read"
                ))
                .into());
        }
        if self.tools.settings.allows_downloads {
            self.network = Network::Used;
        }
        Ok(self.tools.settings.allows_downloads)
    }

    fn needed_download(&mut self, reference: &str, place: &Place) -> Outcome<Value<'static>> {
        if !self.may_download(reference, place)? {
            let cause = "the kustomization needs it, and nothing is downloaded without --allow-downloads";
            return Err(Gap::new(place.clone(), "RemoteFile", reference, cause).into());
        }
        Ok(reference.to_owned().into())
    }

    /// Stages objects that Helm rendered, and gives the references to them.
    pub fn add_rendered(&mut self, current: &Current<'_>, objects: Vec<Printed>) -> Vec<Value<'static>> {
        let stage_one = |object: Printed| {
            let staged = self.stage.generate(Content::Text(object.text));
            self.add_supplier(staged.clone(), Supplier::Rendered(object.trail.origin));
            self.reference_to(current, &staged)
        };
        objects.into_iter().map(stage_one).collect()
    }

    pub fn add_supplier(&mut self, staged: PathBuf, supplier: Supplier) {
        self.resources.push(staged.clone());
        self.suppliers.insert(staged, supplier);
    }

    fn add_layer(&mut self, current: &Current<'_>, edit: Edit) {
        self.layers.push(Layer { scope: current.first_resource..self.resources.len(), edit });
    }

    fn copy_file(&mut self, path: &Path) -> FileName {
        self.stage.add(self.staged(path), Content::Copy(path.to_owned()));
        self.use_file(path)
    }

    pub fn use_file(&mut self, path: &Path) -> FileName {
        let file = self.tools.name(self.tree, path);
        self.notes.files.push(file.path.clone());
        file
    }

    pub fn staged(&self, path: &Path) -> PathBuf {
        Path::new(STAGED_TREE).join(self.tree.relative(path))
    }

    /// It starts with a dot, so Kustomize cannot take it for an address.
    pub fn reference_to(&self, current: &Current<'_>, staged: &Path) -> Value<'static> {
        let path = relative_path(&self.staged(current.folder), staged);
        let start = if path.starts_with("..") { "" } else { "./" };
        format!("{start}{}", path.display()).into()
    }
}

fn append(kustomization: &mut Value<'static>, list: &'static str, added: Vec<Value<'static>>) {
    if let Some(Value::List(items)) = kustomization.or_insert(list, || Value::List(Vec::new())) {
        items.extend(added);
    }
}
