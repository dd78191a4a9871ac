//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy, with the API server's semantics:
//! <https://kubernetes.io/docs/reference/access-authn-authz/validating-admission-policy/>.
//!
//! `load` compiles documents into the `model`. For a request, `selection` finds each policy, binding and
//! param that apply, and `validate` or `mutate` runs that `invocation`. Other languages build on this through
//! `extension`.

mod additions;
mod apply;
mod evaluate;
mod explain;
pub mod extension;
mod index;
mod inputs;
mod invocation;
pub mod json_patch;
mod load;
mod matching;
mod model;
mod mutate;
mod params;
mod registration;
mod secrets;
mod selection;
#[cfg(test)]
mod tests;
mod validate;

use std::sync::Arc;

use porteiro_core::secrets::SharedSecrets;
use porteiro_core::value::Value;
use porteiro_core::{
    Check, Context, Findings, LoadedPolicies, Lookup, MatchedResource, Operation, Phase, PolicyBinding, PolicyLanguage,
    PolicySet, Request, RuleId, Severity,
};
use porteiro_kubernetes::Platform;
use porteiro_kubernetes::catalog::Catalog;

pub use self::evaluate::Evaluated;
use self::index::Policies;
use self::load::Body;
use self::model::{Mutating, Validating};
use self::selection::Evaluation;

/// The family of these policies' rule ids.
pub const FAMILY: &str = "policy";

/// Kubernetes' own policy language, for one cluster.
pub struct Native {
    pub platform: Platform,
    pub catalog: Arc<Catalog>,
    /// The action with which a policy that has no binding is bound. With none, it does nothing.
    pub default_binding: Option<Severity>,
}

impl Native {
    pub fn new(platform: Platform, catalog: Arc<Catalog>) -> Native {
        Native { platform, catalog, default_binding: None }
    }
}

impl PolicyLanguage for Native {
    fn family(&self) -> &'static str {
        FAMILY
    }

    fn is_policy(&self, document: &Value<'_>) -> bool {
        [Validating::KIND, Mutating::KIND].contains(&document.get("kind").text())
    }

    fn load(&self, documents: &[&Value<'_>]) -> LoadedPolicies {
        let mut problems = Vec::new();
        let validating = Policies::new(load::policies(self, documents, &mut problems));
        let mutating = Policies::new(load::policies(self, documents, &mut problems));
        let policies = NativePolicies {
            bindings: validating.bindings().chain(mutating.bindings()).collect(),
            validating,
            mutating,
            catalog: self.catalog.clone(),
            reads_managed_fields: documents
                .iter()
                .any(|document| document.get("spec").to_string().contains("managedFields")),
        };
        problems.sort_by_key(|problem| problem.document);
        LoadedPolicies { policies: Box::new(policies), problems }
    }
}

struct NativePolicies {
    validating: Policies<Validating>,
    mutating: Policies<Mutating>,
    bindings: Vec<PolicyBinding>,
    catalog: Arc<Catalog>,
    reads_managed_fields: bool,
}

impl PolicySet for NativePolicies {
    fn rules(&self) -> Vec<RuleId> {
        let mut rules: Vec<RuleId> = self.validating.rules().chain(self.mutating.rules()).cloned().collect();
        rules.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        rules.dedup();
        rules
    }

    fn checks(&self) -> Vec<Check> {
        self.validating.checks().collect()
    }

    fn bindings(&self) -> Vec<PolicyBinding> {
        self.bindings.clone()
    }

    fn matched_resources(&self, phase: Phase) -> Vec<MatchedResource> {
        match phase {
            Phase::Validate => registration::matched_resources(self.validating.bound_rules(), &Operation::ALL),
            Phase::Mutate => {
                let with_an_object = [Operation::Create, Operation::Update, Operation::Connect];
                registration::matched_resources(self.mutating.bound_rules(), &with_an_object)
            }
        }
    }

    /// The kinds of the policies' params.
    fn lookups(&self) -> Vec<Lookup> {
        let kinds = self.validating.param_kinds().chain(self.mutating.param_kinds());
        distinct(kinds.map(|kind| Lookup::required(&kind.api_version, &kind.kind)))
    }

    fn reads_managed_fields(&self) -> bool {
        self.reads_managed_fields
    }

    fn validate(&self, request: &Request<'_>, context: &dyn Context, findings: &mut Findings) {
        if self.validating.is_empty() {
            return;
        }
        let secrets = SharedSecrets::new([request.object, request.old_object]);
        let evaluation = Evaluation { secrets: &secrets, ..Evaluation::new(request, &self.catalog, context) };
        validate::run(&self.validating, evaluation, findings);
    }

    fn mutate<'v>(
        &self,
        request: &Request<'_>,
        object: &Value<'v>,
        context: &dyn Context,
        findings: &mut Findings,
    ) -> Option<Value<'v>> {
        let request = &request.with_object(object);
        mutate::run(&self.mutating, Evaluation::new(request, &self.catalog, context), object, findings)
    }
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}
