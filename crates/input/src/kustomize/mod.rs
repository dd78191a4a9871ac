//! What kustomizations say of the files that they name, as far as that can be told without building them:
//! <https://kubectl.docs.kubernetes.io/references/kustomize/kustomization/>.

mod file;
mod labels;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use porteiro_core::value::{FieldPath, Value};

pub use self::file::{
    FILE_NAMES, GENERATOR_LISTS, Kustomization, PATCH_LISTS, PLUGIN_LISTS, RESOURCE_LISTS, file_in, is_inline,
    is_kustomization,
};
use self::labels::Labels;
use super::trace::{self, Edit};
use super::{Input, Source, git, read_document};

#[derive(Default)]
pub struct Kustomizations {
    /// In the order of their folders. The fields below refer to one by its position here.
    all: Vec<Kustomization>,
    by_folder: HashMap<PathBuf, usize>,
    /// For a file or folder, those that name it in any way.
    readers: HashMap<PathBuf, Vec<usize>>,
    /// For a file or folder, those that list it as a resource or a component.
    includers: HashMap<PathBuf, Vec<usize>>,
    patches: HashSet<PathBuf>,
    data: HashSet<PathBuf>,
    /// For each kustomization, worked out when it is first needed.
    effects: Vec<OnceLock<Effects>>,
    /// The folders that have a Kptfile.
    packages: HashSet<PathBuf>,
}

/// What one kustomization does to its resources.
struct Effects {
    labels: Vec<Labels>,
    edits: Vec<Edit>,
}

impl Kustomizations {
    /// The kustomizations of each source's repository or, outside one, those beside and above it. So a patch is known even when it is
    /// the only file named.
    pub fn around(sources: &[Source]) -> Kustomizations {
        let mut found = Kustomizations::default();
        let mut folders = BTreeSet::new();
        let mut visited = HashSet::new();
        for start in sources.iter().filter_map(Source::folder) {
            for folder in start.ancestors().take_while(|folder| visited.insert(*folder)) {
                folders.insert(folder.to_owned());
                if is_kpt_package(folder) {
                    found.packages.insert(folder.to_owned());
                }
                if git::root_of(folder) == Some(folder) {
                    let files = git::files_below(folder, is_kustomization);
                    folders.extend(files.iter().filter_map(|file| file.parent()).map(Path::to_owned));
                    break;
                }
            }
        }
        folders.iter().filter_map(|folder| Kustomization::read(folder)).for_each(|one| found.add(one));
        found
    }

    fn add(&mut self, kustomization: Kustomization) {
        let number = self.all.len();
        for input in kustomization.inputs() {
            self.readers.entry(input.clone()).or_default().push(number);
        }
        for included in kustomization.resources.iter().chain(&kustomization.components) {
            self.includers.entry(included.clone()).or_default().push(number);
        }
        self.patches.extend(kustomization.patches.iter().cloned());
        self.data.extend(kustomization.data.iter().cloned());
        self.by_folder.insert(kustomization.folder.clone(), number);
        self.effects.push(OnceLock::new());
        self.all.push(kustomization);
    }

    pub fn in_folder(&self, folder: &Path) -> Option<&Kustomization> {
        self.by_folder.get(folder).map(|number| &self.all[*number])
    }

    /// Those that name the file or folder at `path`, in any way.
    pub fn readers_of(&self, path: &Path) -> impl Iterator<Item = &Kustomization> {
        self.readers.get(path).into_iter().flatten().map(|number| &self.all[*number])
    }

    /// The folders of those that list the file as a resource.
    pub fn listing(&self, source: &Source) -> impl Iterator<Item = &Path> {
        self.includers_of(&source.real_path).iter().map(|number| self.all[*number].folder.as_path())
    }

    /// A file that is a resource too is applied as it is, so it does not count.
    pub fn is_patch(&self, source: &Source) -> bool {
        self.patches.contains(&source.real_path) && !self.includers.contains_key(&source.real_path)
    }

    /// Whether no kustomization names the file, though it is in the folder of one and looks like a patch.
    /// Kubebuilder writes patches that stay commented out, and Makefiles add others.
    pub fn may_be_unused_patch(&self, source: &Source, object: &Value<'_>) -> bool {
        if self.all.is_empty() {
            return false;
        }
        let file = &source.real_path;
        let nearest = || file.ancestors().find_map(|folder| self.in_folder(folder));
        let Some(kustomization) = (!self.readers.contains_key(file)).then(nearest).flatten() else { return false };
        let name = file.strip_prefix(&kustomization.folder).unwrap_or(file).to_string_lossy();
        let is_called_one = name.split(|letter: char| !letter.is_alphabetic()).any(|word| {
            word.ends_with("Patch") || ["patch", "patches"].iter().any(|patch| word.eq_ignore_ascii_case(patch))
        });
        let lacks_selector = object.get("apiVersion").text() == "apps/v1" && object.at(&["spec", "selector"]).is_null();
        is_called_one || (lacks_selector && !name.contains('/')) || kustomization.mentions(&name)
    }

    /// Whether any of them has `vars`, which Kustomize fills in for `$(NAME)` in all that is built with it.
    pub fn has_vars(&self) -> bool {
        self.all.iter().any(|kustomization| !kustomization.value().get("vars").items().is_empty())
    }

    /// Whether the file is only the content of a generated ConfigMap or Secret.
    pub fn is_data(&self, source: &Source) -> bool {
        self.data.contains(&source.real_path) && !self.includers.contains_key(&source.real_path)
    }

    /// Whether Kustomize or kpt keeps this object from the cluster. The annotation means nothing to kubectl.
    pub fn drops(&self, source: &Source, object: &Value<'_>) -> bool {
        let mark = object.at(&["metadata", "annotations", "config.kubernetes.io/local-config"]);
        if mark.is_null() || mark.text() == "false" || mark.as_bool() == Some(false) {
            return false;
        }
        let file = &source.real_path;
        self.readers.contains_key(file) || file.ancestors().any(|folder| self.packages.contains(folder))
    }

    /// Gives a resource its labels and namespace. A base often leaves its selectors to these labels, and is not valid
    /// without them. Where several overlays include a base, the first one's apply.
    pub fn transform(&self, source: &Source, object: &mut Value<'_>, is_namespaced: bool) {
        let chain = self.first_chain(&source.real_path);
        for labels in chain.iter().flat_map(|number| &self.effects(*number).labels) {
            labels.add_to(object);
        }
        if let Some(namespace) = chain.iter().rev().find_map(|number| self.namespace(*number)) {
            set_namespace(object, namespace, is_namespaced);
        }
    }

    /// Every namespace that some overlay gives the file's objects.
    pub fn namespaces(&self, source: &Source) -> BTreeSet<&str> {
        self.above(&source.real_path).into_iter().filter_map(|number| self.namespace(number)).collect()
    }

    /// Whether a kustomization above the file does more than list resources and give them a namespace and labels, or
    /// whether several give it different ones.
    pub fn has_overlay(&self, source: &Source) -> bool {
        let is_followed = |key: &str| {
            matches!(
                key,
                "apiVersion" | "kind" | "metadata" | "resources" | "bases" | "namespace" | "labels" | "commonLabels"
            )
        };
        let above = self.above(&source.real_path);
        above.len() > self.first_chain(&source.real_path).len()
            || above.into_iter().any(|number| !self.all[number].value().entries().all(|(key, _)| is_followed(key)))
    }

    /// The folders of all that include the file, directly or through others.
    pub fn folders_above(&self, source: &Source) -> impl Iterator<Item = &Path> {
        self.above(&source.real_path).into_iter().map(|number| self.all[number].folder.as_path())
    }

    /// Whether an overlay patches the field at `path`, so that a cluster may never see it as `object` has it.
    pub fn may_change(&self, source: &Source, object: &Value<'_>, path: &FieldPath) -> bool {
        let effects: Vec<&Effects> =
            self.above(&source.real_path).into_iter().map(|number| self.effects(number)).collect();
        // A patch may select it by a label that a kustomization gives it.
        let mut labelled = object.clone();
        effects.iter().flat_map(|effects| &effects.labels).for_each(|labels| labels.add_to(&mut labelled));
        trace::may_change(effects.iter().flat_map(|effects| &effects.edits), &labelled, path)
    }

    fn includers_of(&self, path: &Path) -> &[usize] {
        self.includers.get(path).map_or(&[], Vec::as_slice)
    }

    fn components_of(&self, number: usize) -> impl Iterator<Item = usize> {
        self.all[number].components.iter().filter_map(|folder| self.by_folder.get(folder).copied())
    }

    fn namespace(&self, number: usize) -> Option<&str> {
        self.all[number].value().get("namespace").as_str().filter(|name| !name.is_empty())
    }

    /// The first that lists `file`, the first that includes that one, and so on, each after its components.
    fn first_chain<'k>(&'k self, file: &'k Path) -> Vec<usize> {
        let mut chain = Vec::new();
        let mut included = file;
        while let Some(&number) = self.includers_of(included).first().filter(|number| !chain.contains(*number)) {
            chain.extend(self.components_of(number));
            chain.push(number);
            included = &self.all[number].folder;
        }
        chain
    }

    /// All that include `file`, directly or through others, with their components.
    fn above<'k>(&'k self, file: &'k Path) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        let mut pending = vec![file];
        while let Some(included) = pending.pop() {
            for &number in self.includers_of(included).iter().filter(|number| found.insert(**number)) {
                pending.push(&self.all[number].folder);
            }
        }
        let mut pending: Vec<usize> = found.iter().copied().collect();
        while let Some(number) = pending.pop() {
            pending.extend(self.components_of(number).filter(|component| found.insert(*component)));
        }
        found
    }

    fn effects(&self, number: usize) -> &Effects {
        let kustomization = &self.all[number];
        self.effects[number].get_or_init(|| Effects {
            labels: Labels::of(kustomization.value()).collect(),
            edits: kustomization.edits(),
        })
    }
}

/// As Kustomize's `namespace` does, which also renames a Namespace.
pub fn set_namespace(object: &mut Value<'_>, namespace: &str, is_namespaced: bool) {
    let is_namespace = object.get("apiVersion").text() == "v1" && object.get("kind").text() == "Namespace";
    match object.get_mut("metadata") {
        Some(metadata) if is_namespace => metadata.set("name", namespace.to_owned()),
        Some(metadata) if is_namespaced => metadata.set("namespace", namespace.to_owned()),
        _ => {}
    }
}

/// The canonical paths of the resources that `file` lists, if it is a kustomization.
pub(crate) fn resources_of(file: &Path) -> Vec<PathBuf> {
    let folder = file.parent().filter(|_| is_kustomization(file));
    folder.and_then(Kustomization::read).map(|kustomization| kustomization.resources).unwrap_or_default()
}

fn is_kpt_package(folder: &Path) -> bool {
    let file = folder.join("Kptfile");
    // A pipe might never end.
    file.is_file()
        && read_document(&Input::path(file)).is_ok_and(|package| package.value.get("kind").text() == "Kptfile")
}
