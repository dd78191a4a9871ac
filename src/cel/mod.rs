//! The Common Expression Language, with the libraries of Kubernetes 1.34:
//! <https://kubernetes.io/docs/reference/using-api/cel/>.
//!
//! `syntax` reads an expression, `compile` resolves its names into a [`Program`], `check` says whether an
//! API server would take its types, and `eval` runs it on a [`Machine`]. Values borrow from the object under
//! review; what an expression builds lives in an [`Arena`], so a [`Val`] is `Copy` and nothing is freed piece by piece.

mod check;
mod collections;
mod compile;
mod error;
mod eval;
mod library;
mod node;
mod syntax;
#[cfg(test)]
mod tests;
mod typed;
mod val;

pub use bumpalo::Bump as Arena;

pub use check::{ADMISSION_TYPES, DEVICE_TYPES, Type};
pub use collections::{Dict, List};
pub use compile::{Environment, Program, Variable};
pub use error::{Error, Outcome};
pub use eval::{Host, Machine};
pub use library::Authorizer;
pub use typed::typed;
pub use val::Val;
