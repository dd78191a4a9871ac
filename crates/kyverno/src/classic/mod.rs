//! ClusterPolicy and Policy: <https://kyverno.io/docs/policy-types/cluster-policy/>.
//!
//! A rule that is `matching` gets a `scope` with its variables. If its `conditions` hold, `validate` or `mutate` runs
//! its body, whose `template`s are filled from that scope.

mod anchor;
mod conditions;
mod context;
mod exception;
mod images;
mod load;
mod matching;
mod merge;
mod model;
mod mutate;
mod operators;
mod pattern;
mod pod_security;
mod scope;
mod taint;
mod template;
mod validate;

use std::sync::Arc;

use porteiro_core::value::Value;
use porteiro_core::{Check, MatchedResource, Operation, Phase, Request, RuleResult, Severity};
use porteiro_kubernetes::catalog::Catalog;
use porteiro_policies::native::extension::{CelPolicy, Validating};

pub use self::exception::Exception;
pub use self::load::load;
use self::model::{Action, Rule, Validation};
use crate::admission::Admission;
use crate::autogen::Target;
use crate::cel;
use crate::outcome::{Outcomes, RuleOutcome, Status};

pub struct Rules {
    list: Vec<Rule>,
    /// `applyRules: One`.
    stops_after_first: bool,
    /// `webhookConfiguration.matchConditions`.
    conditions: Option<CelPolicy<Validating>>,
}

/// A rule, on a request that it matches.
#[derive(Clone, Copy)]
struct Invocation<'r> {
    rule: &'r Rule,
    admission: Admission<'r>,
    target: Target,
}

impl Rules {
    /// `policy` is the name by which exceptions know these rules.
    pub fn add_exception(&mut self, policy: &str, exception: &Arc<Exception>) {
        let names = exception.rule_names(policy);
        for rule in self.list.iter_mut().filter(|_| !names.is_empty()) {
            rule.exceptions.push((names.clone(), exception.clone()));
        }
    }

    /// By its own name, or by one that it has on a workload.
    pub fn has(&self, name: &str) -> bool {
        let targets = [Target::Object, Target::Template, Target::JobTemplate];
        self.list.iter().any(|rule| targets.iter().any(|target| target.rule_name(&rule.name) == name))
    }

    pub fn has_cel(&self) -> bool {
        self.list.iter().any(Rule::has_cel)
    }

    pub fn checks(&self) -> Vec<Check> {
        let of_rule = |rule: &Rule| match &rule.action {
            Action::Validate(Validation { check: model::Check::Cel(policy), .. }) => policy.checks().collect(),
            Action::Validate(_) => vec![rule.as_check()],
            Action::Mutate(_) => Vec::new(),
        };
        self.list.iter().flat_map(of_rule).collect()
    }

    pub fn matched_resources(&self, phase: Phase, catalog: &Catalog) -> Vec<MatchedResource> {
        let of_phase =
            self.list.iter().filter(|rule| matches!(rule.action, Action::Mutate(_)) == (phase == Phase::Mutate));
        of_phase.flat_map(|rule| rule.selection.matched_resources(catalog)).collect()
    }

    pub fn validate(&self, admission: Admission<'_>, workloads: &[String]) -> Outcomes {
        let mut outcomes = Outcomes::default();
        for rule in &self.list {
            let Action::Validate(validation) = &rule.action else { continue };
            outcomes.add(admission, |outcomes| {
                if let Some(invocation) = self.invoke(rule, admission, workloads) {
                    let earlier = outcomes.list.len();
                    validate::run(invocation, validation, outcomes);
                    outcomes.list[earlier..].iter().for_each(|outcome| invocation.trace(outcome));
                }
            });
            if self.is_done(&outcomes) {
                break;
            }
        }
        outcomes
    }

    /// Each rule sees what those before it changed.
    pub fn mutate<'v>(
        &self,
        admission: Admission<'_>,
        workloads: &[String],
        object: &Value<'v>,
    ) -> (Option<Value<'v>>, Outcomes) {
        let (mut mutated, mut outcomes) = (None, Outcomes::default());
        for rule in &self.list {
            let Action::Mutate(mutation) = &rule.action else { continue };
            let current = mutated.as_ref().unwrap_or(object);
            let request = &admission.request.with_object(current);
            let Some(invocation) = self.invoke(rule, Admission { request, ..admission }, workloads) else { continue };
            let excuse = exception::find(invocation).next().map(Exception::excuse);
            let (status, changed) =
                if excuse.is_some() { (Status::Skipped, None) } else { mutate::run(invocation, mutation, current) };
            let outcome = RuleOutcome { rule: invocation.name(), status, severity: Severity::Deny, excuse };
            invocation.trace(outcomes.list.push_mut(outcome));
            if let Some((trace, changed)) = admission.context.trace().zip(changed.as_ref()) {
                trace.changed(current, changed);
            }
            mutated = changed.or(mutated);
            if self.is_done(&outcomes) {
                break;
            }
        }
        (mutated, outcomes)
    }

    fn invoke<'r>(&self, rule: &'r Rule, admission: Admission<'r>, workloads: &[String]) -> Option<Invocation<'r>> {
        let target = rule.selection.target(admission, workloads);
        let is_ruled_out = |conditions| cel::conditions_hold(conditions, admission) == Some(false);
        let invocation = target
            .filter(|_| !self.conditions.as_ref().is_some_and(is_ruled_out))
            .map(|target| Invocation { rule, admission, target });
        if let Some(trace) = admission.context.trace() {
            let refused =
                |by: &str| format!("rule {}: {} is ruled out by {by}", rule.name, admission.request.summary());
            match (invocation, target) {
                (Some(invocation), _) => trace.matched(&format!("rule {}", invocation.name())),
                (None, Some(_)) => trace.not_matched(&refused("webhookConfiguration.matchConditions")),
                (None, None) => trace.not_matched(&refused(&rule.selection.refusal(admission, workloads))),
            }
        }
        invocation
    }

    fn is_done(&self, outcomes: &Outcomes) -> bool {
        self.stops_after_first
            && outcomes.list.iter().any(|outcome| matches!(outcome.status, Status::Passed | Status::Failed(_)))
    }
}

impl Rule {
    fn has_cel(&self) -> bool {
        matches!(self.action, Action::Validate(Validation { check: model::Check::Cel(_), .. }))
    }

    fn as_check(&self) -> Check {
        Check { owner: self.policy.to_string(), name: format!("rule {}", self.name) }
    }
}

impl<'r> Invocation<'r> {
    fn trace(self, outcome: &RuleOutcome) {
        let Some(trace) = self.admission.context.trace() else { return };
        let report = |result| trace.checked(self.rule.as_check(), result);
        match &outcome.status {
            Status::Skipped => {
                trace.remark("skipped: a precondition or an anchor does not hold, or nothing is to change")
            }
            // Each expression has been traced.
            _ if self.rule.has_cel() => {}
            Status::Passed => report(RuleResult::Pass),
            Status::Failed(violation) => {
                report(RuleResult::Fail);
                trace.finding(self.admission.subject(), &violation.path, &violation.message);
            }
            Status::Error(cause) => {
                report(RuleResult::Error);
                trace.remark(cause);
            }
            Status::NotChecked(why) => {
                report(RuleResult::NotChecked);
                trace.remark(why);
            }
        }
        if let Some(excuse) = &outcome.excuse {
            excuse.trace(self.admission);
        }
    }

    fn name(self) -> String {
        self.target.rule_name(&self.rule.name)
    }

    fn with_request<'o>(self, request: &'o Request<'o>) -> Invocation<'o>
    where
        'r: 'o,
    {
        Invocation { admission: Admission { request, pod_views: None, ..self.admission }, ..self }
    }

    fn is_deletion(self) -> bool {
        self.admission.request.operation == Operation::Delete
    }
}
