//! The cluster of `tools/with-cluster`, beside the sandbox, client and objects of the webhook's tests.

pub mod api;
#[allow(dead_code, reason = "the webhook's tests use the rest")]
#[path = "../../webhook/support/client.rs"]
pub mod client;
pub mod cluster;
pub mod installation;
#[path = "../../webhook/support/load.rs"]
pub mod load;
#[allow(dead_code, reason = "the webhook's tests use the rest")]
#[path = "../../webhook/support/objects.rs"]
pub mod objects;
#[allow(dead_code, reason = "the webhook's tests use the rest")]
#[path = "../../webhook/support/process.rs"]
pub mod process;
pub mod proxy;
pub mod workloads;

use std::sync::LazyLock;

use tokio::runtime::Runtime;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// The documents of a file of the repository.
pub fn read_yaml(path: &str) -> Vec<serde_json::Value> {
    process::parse_yaml(&std::fs::read_to_string(process::repository(path)).unwrap())
}

/// A number from the environment, by which a run is made longer or different.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}
