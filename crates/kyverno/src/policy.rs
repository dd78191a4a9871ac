//! A compiled policy of any kind.

use porteiro_core::value::Value;
use porteiro_core::{Check, MatchedResource, Origin, Phase, Request, RuleId};
use porteiro_kubernetes::catalog::Catalog;

use crate::admission::Admission;
use crate::autogen::Target;
use crate::outcome::Outcomes;
use crate::{autogen, cel, classic};

pub struct Policy {
    pub id: RuleId,
    pub kind: String,
    pub name: String,
    /// The only one in which it applies, if its kind is namespaced.
    pub namespace: Option<String>,
    pub in_admission: bool,
    pub in_background: bool,
    /// `failurePolicy: Ignore`.
    pub ignores_errors: bool,
    /// The kinds that its rules for Pods also cover.
    pub workloads: Vec<String>,
    pub body: Body,
}

pub enum Body {
    Classic(classic::Rules),
    Validating(cel::Validations),
    Mutating(cel::Mutations),
}

impl Policy {
    /// As a classic exception names it.
    pub fn key(&self) -> String {
        self.namespace.as_ref().map_or_else(|| self.name.clone(), |namespace| format!("{namespace}/{}", self.name))
    }

    /// `audit` stands for Kyverno's background scan, and `check` for both that and admission.
    pub fn is_in_force(&self, request: &Request<'_>) -> bool {
        match request.origin {
            Origin::Live | Origin::Abridged => self.in_admission,
            Origin::Stored => self.in_background,
            Origin::File | Origin::Partial => self.in_admission || self.in_background,
        }
    }

    pub fn checks(&self) -> Vec<Check> {
        match &self.body {
            Body::Classic(rules) => rules.checks(),
            Body::Validating(validations) => validations.checks(),
            Body::Mutating(_) => Vec::new(),
        }
    }

    /// Where the request's workload has its Pod, if this policy validates that with CEL.
    pub fn workload_for_cel(&self, request: &Request<'_>) -> Option<Target> {
        let has_cel = match &self.body {
            Body::Classic(rules) => rules.has_cel(),
            Body::Validating(_) => true,
            Body::Mutating(_) => false,
        };
        has_cel.then(|| Target::of_workload(request, &self.workloads))?
    }

    /// Whether the request is in the policy's namespace. The policy's trace begins here.
    fn enter(&self, admission: Admission<'_>) -> bool {
        let request = admission.request;
        let is_inside =
            self.namespace.as_ref().is_none_or(|own| own == request.namespace && !request.is_about_namespace());
        if let Some(trace) = admission.context.trace() {
            trace.begin(&self.id);
            if !is_inside {
                trace.not_matched("it applies only in its own namespace");
            }
        }
        is_inside
    }

    pub fn validate(&self, admission: Admission<'_>) -> Outcomes {
        match &self.body {
            _ if !self.enter(admission) => Outcomes::default(),
            Body::Classic(rules) => rules.validate(admission, &self.workloads),
            Body::Validating(validations) => validations.run(admission, &self.workloads),
            Body::Mutating(_) => Outcomes::default(),
        }
    }

    /// `object` stands for the request's own. Gives the result if it changed.
    pub fn mutate<'v>(&self, admission: Admission<'_>, object: &Value<'v>) -> (Option<Value<'v>>, Outcomes) {
        let request = &admission.request.with_object(object);
        let admission = Admission { request, ..admission };
        match &self.body {
            _ if object.is_null() || !self.enter(admission) => Default::default(),
            Body::Classic(rules) => rules.mutate(admission, &self.workloads, object),
            Body::Mutating(mutations) => mutations.run(admission, &self.workloads, object),
            Body::Validating(_) => Default::default(),
        }
    }

    pub fn matched_resources(&self, phase: Phase, catalog: &Catalog) -> Vec<MatchedResource> {
        let matched = match (&self.body, phase) {
            _ if !self.in_admission => Vec::new(),
            (Body::Classic(rules), _) => rules.matched_resources(phase, catalog),
            (Body::Validating(validations), Phase::Validate) => validations.matched_resources(),
            (Body::Mutating(mutations), Phase::Mutate) => mutations.matched_resources(),
            _ => Vec::new(),
        };
        autogen::with_workloads(matched, &self.workloads)
    }
}
