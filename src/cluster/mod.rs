//! Everything that talks to an API server.

mod cache;
mod certificate;
mod client;
mod context;
mod discovery;
mod listing;
mod owner;
mod retry_after;
mod wait;
mod watch_health;

pub use cache::{Cache, Watched};
pub use certificate::SharedCertificate;
pub use client::{Connection, explain, is_refusal};
pub use context::{Answers, LiveContext, Question};
pub use discovery::{Discovered, Served, discover, find_kind, minor_version};
pub use listing::Pages;
pub use wait::{Goal, Target, WaitOptions, wait};
