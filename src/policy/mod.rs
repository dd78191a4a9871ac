//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy, with the API server's semantics:
//! <https://kubernetes.io/docs/reference/access-authn-authz/validating-admission-policy/>.
//!
//! `load` compiles documents into the `model`. For a request, `review` finds each policy, binding and
//! param that apply, and `validate` or `mutate` runs that `invocation`.

mod additions;
mod apply;
mod index;
mod inputs;
mod invocation;
mod json_patch;
pub mod library;
mod load;
mod matching;
mod model;
mod mutate;
mod params;
mod registration;
mod review;
#[cfg(test)]
mod tests;
mod validate;

use self::index::Policies;
use self::model::{Mutating, Validating};
use self::review::Review;
use crate::catalog::Catalog;
use crate::engine::{Context, Findings, Operation, Request, Severity};
use crate::value::{FieldPath, Value};

/// A mistake in one of the documents given to [`PolicySet::load`]. `Deny` stops the load.
#[derive(Debug)]
pub struct Problem {
    pub document: usize,
    pub path: FieldPath,
    pub severity: Severity,
    pub message: String,
}

#[derive(Default)]
pub struct PolicySet {
    validating: Policies<Validating>,
    mutating: Policies<Mutating>,
}

impl PolicySet {
    /// Compiles the policies and bindings among `documents`, and leaves other kinds alone.
    pub fn load(documents: &[&Value<'_>], catalog: &Catalog) -> (PolicySet, Vec<Problem>) {
        let mut problems = Vec::new();
        let set = PolicySet {
            validating: Policies::new(load::policies(documents, catalog, &mut problems)),
            mutating: Policies::new(load::policies(documents, catalog, &mut problems)),
        };
        problems.sort_by_key(|problem| problem.document);
        (set, problems)
    }

    pub fn validate(&self, request: &Request<'_>, catalog: &Catalog, context: &dyn Context, findings: &mut Findings) {
        validate::run(&self.validating, Review { request, catalog, context }, findings);
    }

    /// The object after the mutating policies, if any changed it.
    pub fn mutate<'r>(
        &self,
        request: &Request<'r>,
        catalog: &Catalog,
        context: &dyn Context,
        findings: &mut Findings,
    ) -> Option<Value<'r>> {
        mutate::run(&self.mutating, Review { request, catalog, context }, findings)
    }

    /// The `apiVersion` and `kind` of each type of param, which the context must supply.
    pub fn param_kinds(&self) -> Vec<(String, String)> {
        let kinds = self.validating.param_kinds().chain(self.mutating.param_kinds());
        distinct(kinds.map(|kind| (kind.api_version.clone(), kind.kind.clone())))
    }

    /// The name of every policy, validating or mutating.
    pub fn names(&self) -> Vec<&str> {
        distinct(self.validating.names().chain(self.mutating.names()))
    }

    /// The webhook `rules` that bring porteiro every request that a bound validating policy matches.
    pub fn validating_rules(&self) -> Vec<Value<'static>> {
        registration::rules(self.validating.bound_rules(), &Operation::ALL)
    }

    /// The same for mutating policies.
    pub fn mutating_rules(&self) -> Vec<Value<'static>> {
        registration::rules(self.mutating.bound_rules(), &[Operation::Create, Operation::Update, Operation::Connect])
    }
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
