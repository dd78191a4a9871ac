//! Gatekeeper's policies: <https://open-policy-agent.github.io/gatekeeper/website/docs/howto>.
//!
//! `load` compiles documents. A `constraint` whose `matching` selects a `review` runs its `template`, which is `rego` or
//! `cel`. An `expansion` makes further reviews from a workload, and `mutation` has the four mutators.
//!
//! This crate is internal to porteiro and changes freely. The stable API is in `porteiro-engine`.

mod cel;
mod constraint;
mod expansion;
mod inventory;
mod load;
mod matching;
mod mutation;
mod registration;
mod rego;
mod review;
mod settings;
mod template;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use porteiro_core::secrets::SharedSecrets;
use porteiro_core::value::Value;
use porteiro_core::{
    Check, Context, Findings, LoadedPolicies, Lookup, MatchedResource, Phase, PolicyBinding, PolicyLanguage, PolicySet,
    Request, RuleId,
};
use porteiro_kubernetes::Platform;
use porteiro_kubernetes::catalog::Catalog;
use porteiro_policies::native::extension::with_additions;

use self::constraint::Constraint;
use self::expansion::Expansion;
use self::mutation::Mutator;
use self::review::{Review, Source};
use self::settings::Settings;
use self::template::Code;

/// The family of these policies' rule ids.
pub const FAMILY: &str = "gatekeeper";

/// Gatekeeper's language, for one cluster.
#[derive(Clone)]
pub struct Gatekeeper {
    pub platform: Platform,
    pub catalog: Arc<Catalog>,
    /// Whether Rego decides in a template that also has CEL.
    pub prefers_rego: bool,
    /// Whether to judge as `gator verify` does: at its enforcement point, for every operation, and with the context as
    /// the whole cluster. Secrets are then masked only while there is a trace, so that assertions see whole messages.
    pub is_in_suite: bool,
}

impl PolicyLanguage for Gatekeeper {
    fn family(&self) -> &'static str {
        FAMILY
    }

    fn is_policy(&self, document: &Value<'_>) -> bool {
        load::is_gatekeepers(document)
    }

    fn load(&self, documents: &[&Value<'_>]) -> LoadedPolicies {
        let (policies, problems) = load::policies(self, documents);
        LoadedPolicies { policies: Box::new(policies), problems }
    }
}

struct GatekeeperPolicies {
    language: Gatekeeper,
    /// By name.
    constraints: Vec<Constraint>,
    expansions: Vec<Expansion>,
    /// By kind and name, as Gatekeeper runs them.
    mutators: Vec<Mutator>,
    settings: Settings,
    reads_managed_fields: bool,
}

impl GatekeeperPolicies {
    fn review<'r>(&'r self, request: &'r Request<'r>, context: &'r dyn Context) -> Review<'r> {
        Review {
            request,
            context,
            language: &self.language,
            settings: &self.settings,
            source: Source::Original,
            action: None,
        }
    }

    fn run_constraints(&self, review: Review<'_>, findings: &mut Findings) {
        if self.constraints.is_empty() {
            return;
        }
        let Request { object, old_object, .. } = *review.request;
        let has_rego = self.constraints.iter().any(|constraint| matches!(constraint.template.code, Code::Rego(_)));
        let completed = if has_rego { with_additions(review.evaluation(), object) } else { None };
        let secrets = SharedSecrets::new([object, old_object].into_iter().chain(&completed));
        for constraint in self.constraints.iter().take_while(|_| !review.context.is_cancelled()) {
            constraint.judge(review, completed.as_ref(), &secrets, findings);
        }
    }

    fn inventory_needs(&self) -> impl Iterator<Item = &inventory::Needs> {
        self.constraints.iter().filter_map(|constraint| constraint.template.inventory_needs())
    }
}

impl PolicySet for GatekeeperPolicies {
    fn rules(&self) -> Vec<RuleId> {
        let mut rules: Vec<RuleId> = self.bindings().into_iter().map(|binding| binding.policy).collect();
        rules.sort_by(|one, other| one.as_str().cmp(other.as_str()));
        rules.dedup();
        rules
    }

    fn checks(&self) -> Vec<Check> {
        let mut checks: Vec<Check> =
            self.constraints.iter().flat_map(|constraint| constraint.template.checks()).collect();
        checks.sort();
        checks.dedup();
        checks
    }

    /// A constraint, an expansion or a mutator is its own binding, which is named after its kind.
    fn bindings(&self) -> Vec<PolicyBinding> {
        let constraints = self.constraints.iter().map(|each| (&each.id, each.template.kind.as_str()));
        let expansions = self.expansions.iter().map(|each| (&each.id, expansion::KIND));
        let mutators = self.mutators.iter().map(|each| (&each.id, each.kind.as_str()));
        let all = constraints.chain(expansions).chain(mutators);
        all.map(|(id, kind)| PolicyBinding { policy: id.clone(), name: kind.to_owned() }).collect()
    }

    fn matched_resources(&self, phase: Phase) -> Vec<MatchedResource> {
        let catalog = &self.language.catalog;
        match phase {
            Phase::Validate => registration::for_validation(&self.constraints, &self.expansions, catalog),
            Phase::Mutate => registration::for_mutation(&self.mutators, catalog),
        }
    }

    fn lookups(&self) -> Vec<Lookup> {
        if self.inventory_needs().next().is_some() { self.settings.synced.clone() } else { Vec::new() }
    }

    fn lookups_among_inputs(&self) -> Vec<Lookup> {
        self.lookups().into_iter().chain(self.inventory_needs().flat_map(|needs| needs.kinds.clone())).collect()
    }

    fn reads_managed_fields(&self) -> bool {
        self.reads_managed_fields
    }

    fn validate(&self, request: &Request<'_>, context: &dyn Context, findings: &mut Findings) {
        let review = self.review(request, context);
        self.run_constraints(review, findings);
        self.judge_generated(review, findings);
    }

    fn mutate<'v>(
        &self,
        request: &Request<'_>,
        object: &Value<'v>,
        context: &dyn Context,
        findings: &mut Findings,
    ) -> Option<Value<'v>> {
        mutation::run(&self.mutators, self.review(request, context), object, findings)
    }
}
