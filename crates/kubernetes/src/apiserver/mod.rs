//! What kube-apiserver does to an object on creation or update, for when there is no cluster.
//!
//! The steps run in the server's order: [`apply_defaults`], [`prepare_for_create`], [`validate`].
//! An update starts with [`apply`], and has [`prepare_for_update`]. Each relies on those before it. `docs/api-server.md` says what they leave out.

mod always_written;
mod apply;
mod defaults;
mod edit;
mod gated;
mod prepare;
mod resources;
mod service;
#[cfg(test)]
pub(crate) mod testing;
mod unvalidated;
mod validation;
mod warnings;

pub use apply::{LAST_APPLIED, apply, key_of, last_applied};
pub use defaults::apply_defaults;
use porteiro_core::Rule;
use porteiro_core::value::{FieldPath, Segment};
pub use prepare::{is_exported, prepare_as_stored, prepare_for_create, prepare_for_update};
pub use unvalidated::warn_only_of_unvalidated;
pub use validation::{IMMUTABLE, validate};
pub use warnings::{check_size, warn, wrap_numbers};

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    validation::rules().chain(warnings::RULES.iter().copied())
}

/// The field that defaulting may have copied into the one at `path`, which is then the line to show.
pub fn written_as(path: &FieldPath) -> Option<FieldPath> {
    match path.0.iter().map(Segment::name).collect::<Vec<_>>()[..] {
        [Some("data"), Some(key)] => Some(FieldPath::of(&["stringData", key])),
        [Some("spec"), Some("clusterIPs"), ..] => Some(FieldPath::of(&["spec", "clusterIP"])),
        _ => None,
    }
}
