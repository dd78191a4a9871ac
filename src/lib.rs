//! porteiro: a Kubernetes admission webhook that gives the same verdicts on files.

mod apiserver;
mod catalog;
mod cel;
mod cli;
mod cluster;
mod config;
mod engine;
#[cfg(fuzzing)]
pub mod fuzzing;
mod input;
mod install;
mod offline;
mod packs;
mod pod_security;
mod policy;
mod policy_test;
mod readiness;
mod report;
mod schema;
mod server;
mod syntax;
#[cfg(test)]
mod testing;
mod tls;
mod value;

pub use cli::run;
