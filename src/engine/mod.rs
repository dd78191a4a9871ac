//! The one engine: a request goes in, findings and a mutated object come out.
//!
//! It is synchronous and knows nothing of HTTP or files. [`RuleSet::validate`] and
//! [`RuleSet::mutate`] answer as the two webhooks; [`RuleSet::admit`] plays the API server's part
//! around them for a manifest.

mod context;
mod defaults;
mod enforcement;
mod finding;
mod manifest;
mod ratchet;
mod request;
mod rule_set;
mod secrets;
#[cfg(test)]
mod tests;
mod unknown;

pub use context::{Context, Known, KnownObject, ObjectSet};
pub use defaults::{DefaultValue, Target};
pub use enforcement::{Enforcement, Exception, Mode, ModeEntry, Patterns};
pub use finding::{Added, Basis, Finding, Findings, MOST_OF_A_RULE, Reason, Rule, Severity, family};
pub use manifest::{Submission, Submitter};
pub use request::{Operation, Origin, Request, TypeName};
pub use rule_set::{AttachedSchema, RuleSet, Verdict, builtin_rules};
pub use secrets::holds_secret;
