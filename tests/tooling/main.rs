//! Tests that need other programs on `PATH`. Run them with `cargo test --test tooling -- --ignored`.

mod browser;
mod curl;
#[path = "../support/file_server.rs"]
mod file_server;
mod install_forms;
mod kustomize_labels;
mod kyverno;
#[allow(dead_code, reason = "the webhook's tests use the rest")]
#[path = "../webhook/support/process.rs"]
mod process;
mod prometheus;
mod random;
mod rego;
mod release;
mod render;
mod training;
