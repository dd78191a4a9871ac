//! What Kubernetes itself knows and does: its kinds and their schemas, the API server's defaults and validation, and
//! the Pod Security Standards.
//!
//! This crate is internal to porteiro and changes freely. The stable API is in `porteiro-engine`.

pub mod apiserver;
pub mod catalog;
mod platform;
pub mod pod_security;
pub mod readiness;
pub mod schema;
pub mod workload;

pub use platform::{Gate, MINORS, Platform, parse_minor, parse_supported_minor};
