//! `porteiro catalog`.

mod fetch;
mod import;
mod list;

pub use self::fetch::DEFAULT_FOLDER as SCHEMA_FOLDER;
pub use self::import::{catalog_file, from_cluster};
use super::Exit;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the accepted resources
    List(list::Args),
    /// Print a catalog file, for --catalog, from CRD files, a list of names or a cluster
    Import(import::Args),
    /// Download the schemas of the custom kinds that a repository uses, for --schemas
    Fetch(fetch::Args),
}

pub fn run(command: &Command) -> anyhow::Result<Exit> {
    match command {
        Command::List(args) => list::run(args),
        Command::Import(args) => import::run(args),
        Command::Fetch(args) => fetch::run(args),
    }
}
