//! Jobs for Flux's objects, planned as its controllers would run them.

mod artifact;
mod kustomization;
mod post_build;
mod release;
mod source;
mod variables;

use porteiro_core::syntax::formats::decode_base64;
use porteiro_core::value::{FieldPath, Value};

pub use self::artifact::{Artifacts, fixed_prefix};
pub use self::kustomization::{plan_instance, plan_kustomization};
pub use self::post_build::PostBuild;
pub use self::release::plan_release;
use crate::kustomize::ControllerEdits;
use crate::plan::Planner;

/// The name of the source and the Kustomization that `flux bootstrap` and the Flux Operator make for this repository.
pub const BOOTSTRAP: &str = "flux-system";

/// The keys and values of a ConfigMap or a Secret. A value is `None` if it is encrypted, or filled in later.
fn data_of<'o>(object: &'o Value<'_>) -> Vec<(&'o str, Option<String>)> {
    let is_secret = object.get("kind").text() == "Secret";
    let plain = |value: &Value<'_>| value.as_str().filter(|_| !value.is_unknown()).map(str::to_owned);
    let decoded = |value: &Value<'_>| String::from_utf8(decode_base64(value.as_str()?)?).ok();
    let data =
        object.get("data").entries().map(|(key, value)| (key, if is_secret { decoded(value) } else { plain(value) }));
    data.chain(object.get("stringData").entries().map(|(key, value)| (key, plain(value)))).collect()
}

/// The `patches` and `images` at `path`, which a Kustomization and a post-renderer write alike.
fn edits_at(planner: &Planner<'_>, path: FieldPath) -> ControllerEdits {
    let deployer = planner.deployer;
    let images = path.select(&deployer.value).get("images");
    let mut edits = ControllerEdits::with_patches(&deployer.value, &deployer.trail, path);
    edits.set("images", images);
    edits
}
