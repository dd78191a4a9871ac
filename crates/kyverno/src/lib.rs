//! Kyverno's policies: <https://kyverno.io/docs/policy-types/>.
//!
//! `load` compiles documents into [`policy::Policy`]s, which are `classic` or `cel`. Running one on an `admission` gives
//! an `outcome` for each rule that matched. Those become findings, or are compared with the rows of a `trial`.
//!
//! This crate is internal to porteiro and changes freely. The stable API is in `porteiro-engine`.

mod admission;
mod autogen;
mod cel;
mod classic;
mod exception;
mod formats;
mod jmespath;
mod load;
mod lookup;
mod outcome;
mod policy;
#[cfg(test)]
mod tests;
pub mod trial;
mod values;

use std::sync::Arc;

use porteiro_core::secrets::SharedSecrets;
use porteiro_core::value::Value;
use porteiro_core::{
    Check, Context, Findings, LoadedPolicies, Lookup, MatchedResource, Phase, PolicyBinding, PolicyLanguage, PolicySet,
    Request, RuleId,
};
use porteiro_kubernetes::Platform;
use porteiro_kubernetes::catalog::Catalog;

use self::admission::{Admission, Notes};
use self::policy::Policy;

/// The family of these policies' rule ids.
pub const FAMILY: &str = "kyverno";

/// Kyverno's languages, for one cluster.
#[derive(Clone)]
pub struct Kyverno {
    pub platform: Platform,
    pub catalog: Arc<Catalog>,
}

impl PolicyLanguage for Kyverno {
    fn family(&self) -> &'static str {
        FAMILY
    }

    fn is_policy(&self, document: &Value<'_>) -> bool {
        load::is_kyvernos(document)
    }

    fn load(&self, documents: &[&Value<'_>]) -> LoadedPolicies {
        let (policies, problems) = load::policies(self, documents);
        LoadedPolicies { policies: Box::new(policies), problems }
    }
}

pub struct KyvernoPolicies {
    cluster: Kyverno,
    /// The classic ones first, and then by name, as Kyverno runs them.
    list: Vec<Policy>,
    /// With one version of each kind, since two watches of it would overwrite each other's objects.
    lookups: Vec<Lookup>,
    reads_managed_fields: bool,
}

impl PolicySet for KyvernoPolicies {
    fn rules(&self) -> Vec<RuleId> {
        let mut rules: Vec<RuleId> = self.list.iter().map(|policy| policy.id.clone()).collect();
        rules.sort_by(|one, other| one.as_str().cmp(other.as_str()));
        rules.dedup();
        rules
    }

    fn checks(&self) -> Vec<Check> {
        self.list.iter().flat_map(Policy::checks).collect()
    }

    /// A policy is its own binding.
    fn bindings(&self) -> Vec<PolicyBinding> {
        self.list.iter().map(|policy| PolicyBinding { policy: policy.id.clone(), name: policy.key() }).collect()
    }

    fn matched_resources(&self, phase: Phase) -> Vec<MatchedResource> {
        let mut distinct = Vec::new();
        for matched in self.list.iter().flat_map(|policy| policy.matched_resources(phase, &self.cluster.catalog)) {
            if !matched.operations.is_empty() && !distinct.contains(&matched) {
                distinct.push(matched);
            }
        }
        distinct
    }

    fn lookups(&self) -> Vec<Lookup> {
        self.lookups.clone()
    }

    fn lookups_among_inputs(&self) -> Vec<Lookup> {
        self.lookups()
    }

    fn reads_managed_fields(&self) -> bool {
        self.reads_managed_fields
    }

    fn validate(&self, request: &Request<'_>, context: &dyn Context, findings: &mut Findings) {
        if self.list.is_empty() {
            return;
        }
        let notes = Notes::default();
        let pod_views = self
            .list
            .iter()
            .find_map(|policy| policy.workload_for_cel(request))
            .map(|target| target.pod_views(request));
        let views = pod_views.iter().flat_map(|views| [&views.object, &views.old_object]);
        let secrets = SharedSecrets::new([request.object, request.old_object].into_iter().chain(views));
        let admission = Admission {
            secrets: &secrets,
            pod_views: pod_views.as_ref(),
            ..Admission::new(request, context, &self.cluster, &notes)
        };
        for policy in self.list.iter().filter(|policy| policy.is_in_force(request)) {
            if context.is_cancelled() {
                return;
            }
            policy.validate(admission).report(policy, admission, findings);
        }
    }

    fn mutate<'v>(
        &self,
        request: &Request<'_>,
        object: &Value<'v>,
        context: &dyn Context,
        findings: &mut Findings,
    ) -> Option<Value<'v>> {
        let notes = Notes::default();
        let admission = Admission::new(request, context, &self.cluster, &notes);
        let mut mutated = None;
        for policy in self.list.iter().filter(|policy| policy.in_admission && policy.is_in_force(request)) {
            if context.is_cancelled() {
                break;
            }
            let (changed, outcomes) = policy.mutate(admission, mutated.as_ref().unwrap_or(object));
            outcomes.report(policy, admission, findings);
            mutated = changed.or(mutated);
        }
        mutated.filter(|mutated| mutated != object)
    }
}
