//! What Flux or Argo CD adds to a kustomization before building it. They edit the file, and do not wrap it.

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::trace::{Edit, Origin, Place, Trail};

pub struct ControllerEdits {
    /// In the keys of a kustomization.
    settings: Value<'static>,
    /// The key `patch` of each of its patches.
    pub(super) patch_places: Vec<Place>,
    /// The object that declares it, and the path of its settings there.
    declaration: (Trail, FieldPath),
}

impl ControllerEdits {
    /// With the `patches` that are at `path` of `deployer`.
    pub fn with_patches(deployer: &Value<'_>, trail: &Trail, path: FieldPath) -> ControllerEdits {
        let mut patches = Vec::new();
        let mut patch_places = Vec::new();
        for (at, entry) in path.select(deployer).get("patches").items().iter().enumerate() {
            let members = ["patch", "path", "target", "options"].map(|key| (key.into(), entry.get(key).to_static()));
            patches.push(Value::Map(members.into_iter().filter(|(_, member)| !member.is_null()).collect()));
            patch_places
                .push(trail.trace(deployer, &path.clone().field("patches").index(at).field("patch"), &[]).place);
        }
        ControllerEdits {
            settings: Value::from([("patches", patches.into())]),
            patch_places,
            declaration: (trail.clone(), path),
        }
    }

    /// A list is added to the kustomization's, a map is merged into it, and a text replaces it.
    pub fn set(&mut self, key: &'static str, value: &Value<'_>) {
        if value.children().next().is_some() || !value.text().is_empty() {
            self.settings.set(key, value.to_static());
        }
    }

    pub(super) fn apply(&self, kustomization: &mut Value<'static>) {
        for (key, setting) in self.settings.entries() {
            match (kustomization.get_mut(key), setting) {
                (Some(Value::List(images)), Value::List(added)) if key == "images" => {
                    added.iter().for_each(|image| set_image(images, image))
                }
                (Some(Value::List(own)), Value::List(added)) => own.extend(added.iter().cloned()),
                (Some(own @ Value::Map(_)), Value::Map(added)) => {
                    added.iter().for_each(|(name, value)| own.set(name.to_owned(), value.clone()))
                }
                _ => kustomization.set(key.to_owned(), setting.clone()),
            }
        }
    }

    /// So that a finding on an image or a namespace can point at the declaring object.
    pub(super) fn edit(&self) -> Option<Edit> {
        let (trail, path) = &self.declaration;
        let Origin::Document(document) = &trail.origin else { return None };
        Some(Edit::Settings(document.clone(), path.clone()))
    }
}

/// An entry for the same image is replaced whole.
fn set_image(images: &mut Vec<Value<'static>>, added: &Value<'static>) {
    match images.iter_mut().find(|own| own.get("name") == added.get("name")) {
        Some(own) => *own = added.clone(),
        None => images.push(added.clone()),
    }
}
