//! Copies a kustomization, and all that it names, to a stage.
//!
//! Kustomize downloads whatever looks like a URL, and has no switch against it. So it never reads the user's own
//! kustomization. It gets one written from the parsed value, in which each reference has been replaced by the path of
//! a staged file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::kustomize::{RESOURCE_LISTS, file_in};
use porteiro_input::trace::{Edit, FileName, Layer, Place, SourceDocument};
use porteiro_input::{relative_path, to_yaml};

use super::reference::{is_remote, normalize_key_case};
use super::{ControllerEdits, StagedOrigin};
use crate::failure::Outcome;
use crate::job::BuildRecord;
use crate::printed::Printed;
use crate::programs::Network;
use crate::stage::{Content, Stage};
use crate::tools::Tools;
use crate::tree::Tree;
use crate::{Completeness, Gap};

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
    pub record: &'c mut BuildRecord,
    pub stage: Stage,
    pub network: Network,
    /// The staged files that give objects, in the order in which Kustomize gathers them.
    pub resources: Vec<PathBuf>,
    pub origins: BTreeMap<PathBuf, StagedOrigin>,
    pub layers: Vec<Layer>,
    /// The folders from the top kustomization down to the current one.
    chain: Vec<PathBuf>,
    visits: usize,
}

/// The kustomization that is being copied.
pub struct Current<'c> {
    pub folder: &'c Path,
    /// `None` for one that Flux writes.
    document: Option<Arc<SourceDocument>>,
    fallback: Place,
    /// The number of the first resource that its patches can reach.
    first_resource: usize,
    /// The index of the first patch that a controller added, and where each of those is written.
    pub added_patches: (usize, &'c [Place]),
}

impl Current<'_> {
    pub fn place(&self, path: &FieldPath) -> Place {
        self.document.as_ref().map_or_else(|| self.fallback.clone(), |document| document.place(path))
    }

    /// An item that a controller has added is placed at that controller's object.
    pub fn item_place(&self, list: &str, at: usize) -> Place {
        let path = FieldPath::of(&[list]).index(at);
        let is_added = self.document.as_ref().is_some_and(|document| path.select(document.value()).is_null());
        if is_added { self.fallback.clone() } else { self.place(&path) }
    }
}

impl<'c> Copier<'c> {
    pub fn new(tools: &'c Tools<'c>, tree: &'c Arc<Tree>, record: &'c mut BuildRecord) -> Copier<'c> {
        Copier {
            tools,
            tree,
            record,
            stage: Stage::default(),
            network: Network::Unused,
            resources: Vec::new(),
            origins: BTreeMap::new(),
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
        edits: Option<&ControllerEdits>,
        place: &Place,
    ) -> Outcome<bool> {
        let (document, kustomization) = match resources {
            Some(resources) => (None, Value::from([("resources", resources.to_vec().into())])),
            None => self.read(folder, place)?,
        };
        let current = Current { folder, document, fallback: place.clone(), first_resource: 0, added_patches: (0, &[]) };
        self.finish_top(current, kustomization, edits, Vec::new())
    }

    /// A kustomization of `objects`, at the top of the tree.
    pub fn copy_rendered(&mut self, objects: Vec<Printed>, edits: &ControllerEdits, place: &Place) -> Outcome<()> {
        let folder = &self.tree.root;
        let current =
            Current { folder, document: None, fallback: place.clone(), first_resource: 0, added_patches: (0, &[]) };
        let rendered = self.add_rendered(&current, objects);
        self.finish_top(current, Value::empty_map(), Some(edits), rendered).map(drop)
    }

    fn finish_top(
        &mut self,
        current: Current<'_>,
        mut kustomization: Value<'static>,
        edits: Option<&ControllerEdits>,
        rendered: Vec<Value<'static>>,
    ) -> Outcome<bool> {
        let added_patches =
            (kustomization.get("patches").items().len(), edits.map_or(&[][..], |edits| &edits.patch_places));
        let current = Current { added_patches, ..current };
        if let Some(edits) = edits {
            edits.apply(&mut kustomization);
        }
        let origins = Value::from("originAnnotations");
        let has_own_origins = kustomization.get("buildMetadata").items().contains(&origins);
        if !has_own_origins {
            append(&mut kustomization, "buildMetadata", vec![origins]);
        }
        self.copy(&current, kustomization, rendered)?;
        if let Some(edit) = edits.and_then(ControllerEdits::edit) {
            self.add_layer(&current, edit);
        }
        Ok(has_own_origins)
    }

    pub fn read(&mut self, folder: &Path, place: &Place) -> Outcome<(Option<Arc<SourceDocument>>, Value<'static>)> {
        let shown = self.tools.name(self.tree, folder).shown;
        let file = file_in(folder)
            .ok_or_else(|| place.error(format!("{shown} has no kustomization.yaml; add one, or list its files")))?;
        let file = self.use_file(&self.tree.resolve(folder, file, place)?);
        self.record.folders.push(self.tree.original(folder).to_owned());
        let document = self.tools.files.documents(&file)?.first().cloned();
        let mut kustomization = document.as_ref().map_or_else(Value::empty_map, |document| document.value().clone());
        normalize_key_case(&mut kustomization, &KEYS);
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
        for (count, limit, what) in
            [(self.visits, MAX_KUSTOMIZATIONS, "kustomizations"), (self.chain.len(), MAX_DEPTH, "levels of bases")]
        {
            if count > limit {
                return Err(place.error(format!("this build is past the limit of {limit} {what}; split it")).into());
            }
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
        if self.record.has_missing_inputs && kustomization.get("resources").items().is_empty() {
            // Kustomize refuses a kustomization that says nothing, as this one does once its remote bases are left out.
            kustomization.or_insert("generatorOptions", Value::empty_map);
        }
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
                // It has no staged file, but takes a number among the resources.
                self.resources.push(PathBuf::new());
                return Ok(Some(entry));
            }
            self.record
                .leave_out(Gap::new(place.clone(), "RemoteBase", reference, NOT_DOWNLOADED), Completeness::Whole);
            return Ok(None);
        }
        let path = self.existing(current, reference, place)?;
        if path.is_dir() {
            self.include(&path, self.resources.len(), place)?;
        } else {
            let file = self.copy_file(&path);
            self.add_origin(self.staged(&path), StagedOrigin::File(file));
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

    /// Stages objects that Helm rendered, and gives the references to them.
    pub fn add_rendered(&mut self, current: &Current<'_>, objects: Vec<Printed>) -> Vec<Value<'static>> {
        let stage_one = |object: Printed| {
            let staged = self.stage.generate(Content::Text(object.text));
            self.add_origin(staged.clone(), StagedOrigin::Rendered(object.trail.origin));
            self.reference_to(current, &staged)
        };
        objects.into_iter().map(stage_one).collect()
    }

    pub fn add_origin(&mut self, staged: PathBuf, staged_origin: StagedOrigin) {
        self.resources.push(staged.clone());
        self.origins.insert(staged, staged_origin);
    }

    pub fn add_layer(&mut self, current: &Current<'_>, edit: Edit) {
        self.layers.push(Layer { scope: current.first_resource..self.resources.len(), edit });
    }

    pub fn copy_file(&mut self, path: &Path) -> FileName {
        self.stage.add(self.staged(path), Content::Copy(path.to_owned()));
        self.use_file(path)
    }

    pub fn use_file(&mut self, path: &Path) -> FileName {
        let file = self.tools.name(self.tree, path);
        self.record.files.push(file.path.clone());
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
