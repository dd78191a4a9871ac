//! Autoscalers and disruption budgets, which bound a workload's number of Pods.

use porteiro_core::syntax::names::dns_label;
use porteiro_core::value::Field;

use super::checker::Checker;
use super::pod::resources;
use super::{forms, selectors};
use crate::Gate;

/// Each type of metric, and the field that describes it.
const METRIC_SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

/// For both API versions, since no field has a different meaning in the other.
pub fn autoscaler(check: &mut Checker<'_>, autoscaler: Field<'_>) {
    let spec = autoscaler.field("spec");
    let (min, max) = (spec.field("minReplicas"), spec.field("maxReplicas"));
    min_replicas(check, min, spec.field("metrics"));
    check.required_range(max, min.as_i64().unwrap_or(1).max(1)..=i64::MAX);
    check.at_least(spec.field("targetCPUUtilizationPercentage"), 1);

    let target = spec.field("scaleTargetRef");
    let (api_version, kind) = (target.field("apiVersion"), target.field("kind"));
    reference(check, target);
    let has_group = api_version.text().split_once('/').is_some_and(|(group, _)| !group.is_empty());
    if !has_group && kind.text() != "ReplicationController" {
        check.invalid(api_version, "must name the target's API group; set it to one such as apps/v1").because_of(kind);
    }

    spec.field("metrics").items().for_each(|item| metric(check, item));
    for direction in ["scaleUp", "scaleDown"] {
        scaling_rules(check, spec.field("behavior").field(direction));
    }
}

fn min_replicas(check: &mut Checker<'_>, min: Field<'_>, metrics: Field<'_>) {
    let needs_no_pod = |metric: Field<'_>| matches!(metric.field("type").text(), "Object" | "External");
    match (min.as_i64(), check.platform.has(Gate::HPAScaleToZero)) {
        (Some(0), false) => {
            check.invalid(
                min,
                "must be at least 1; raise it or, if the cluster has the gate, use --feature-gates HPAScaleToZero=true",
            );
        }
        (Some(0), true) if !metrics.items().any(needs_no_pod) => {
            check.invalid(min, "0 needs an Object or External metric; add one, or raise this").because_of(metrics);
        }
        (_, has_gate) => check.at_least(min, i64::from(!has_gate)),
    }
}

fn reference(check: &mut Checker<'_>, reference: Field<'_>) {
    check.required_form(reference.field("kind"), forms::path_segment);
    check.required_form(reference.field("name"), forms::path_segment);
    check.form(reference.field("apiVersion"), forms::group_version);
}

fn metric(check: &mut Checker<'_>, metric: Field<'_>) {
    let kind = metric.field("type");
    check.required_one_of(kind, &METRIC_SOURCES.map(|(kind, _)| kind));
    for (wanted, name) in METRIC_SOURCES {
        if check.belongs_to(metric.field(name), kind, wanted) {
            metric_source(check, wanted, metric.field(name));
        }
    }
}

fn metric_source(check: &mut Checker<'_>, kind: &str, source: Field<'_>) {
    let target = source.field("target");
    let [value, average, utilization] = ["value", "averageValue", "averageUtilization"].map(|name| target.field(name));
    check.required_one_of(target.field("type"), &["Utilization", "Value", "AverageValue"]);
    resources::positive(check, value);
    resources::positive(check, average);
    check.at_least(utilization, 1);

    let is_resource = matches!(kind, "Resource" | "ContainerResource");
    if is_resource {
        check.required(source.field("name"));
    } else {
        check.required_form(source.field("metric").field("name"), forms::path_segment);
    }
    match kind {
        "ContainerResource" => {
            check.form(source.field("name"), resources::container_resource);
            check.required_form(source.field("container"), dns_label);
        }
        "Object" => reference(check, source.field("describedObject")),
        _ => {}
    }

    // The server does not check that the field which is set agrees with the target's `type`.
    match kind {
        "Pods" => {
            check.required(average);
        }
        "External" | "Object" if !value.is_set() => {
            check.required_by(average, value, "unless value is set");
        }
        "External" => {
            check.at_most_one(target, &["averageValue", "value"]);
        }
        _ if is_resource && !average.is_set() => {
            check.required_by(utilization, average, "unless averageValue is set");
        }
        _ if is_resource => {
            check.at_most_one(target, &["averageUtilization", "averageValue"]);
        }
        _ => {}
    }
}

fn scaling_rules(check: &mut Checker<'_>, rules: Field<'_>) {
    if !rules.is_set() {
        return;
    }
    check.range(rules.field("stabilizationWindowSeconds"), 0..=3600);
    check.one_of(rules.field("selectPolicy"), &["Max", "Min", "Disabled"]);
    check.required(rules.field("policies"));
    for policy in rules.field("policies").items() {
        check.required_one_of(policy.field("type"), &["Pods", "Percent"]);
        check.required_range(policy.field("value"), 1..=i64::MAX);
        check.required_range(policy.field("periodSeconds"), 1..=1800);
    }
}

pub fn disruption_budget(check: &mut Checker<'_>, budget: Field<'_>) {
    let spec = budget.field("spec");
    let (available, unavailable) = (spec.field("minAvailable"), spec.field("maxUnavailable"));
    if available.is_set() && unavailable.is_set() {
        check.invalid(spec, "has both minAvailable and maxUnavailable; keep one");
    }
    check.count_or_percent(available, 100);
    check.count_or_percent(unavailable, 100);
    selectors::label_selector(check, spec.field("selector"));
    check.one_of(spec.field("unhealthyPodEvictionPolicy"), &["IfHealthyBudget", "AlwaysAllow"]);
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn autoscalers() {
        let cases = "
            minReplicas = 0
            maxReplicas = 1
            maxReplicas = null
            scaleTargetRef.name = ''
            scaleTargetRef.apiVersion = null
            scaleTargetRef = {kind: ReplicationController, name: a} => ok
            metrics = [] => ok
            metrics[0].type = Pods => metrics[0].pods
            metrics[0].type = Pods => metrics[0].resource
            metrics[0].resource.target.averageUtilization = null
            metrics[0].resource.target.averageValue = 1
            metrics[0].resource.target.type = AverageValue => ok
            metrics[1].pods.target.averageValue = 0
            metrics[2].object.describedObject.kind = null
            metrics[3].external.target.value = 1
            metrics[4].containerResource.container = null
            behavior.scaleDown.stabilizationWindowSeconds = 3601
            behavior.scaleDown.policies = []
            behavior.scaleDown.policies[0].periodSeconds = 1801";
        assert_cases("HorizontalPodAutoscaler", "spec", cases);
    }

    #[test]
    fn disruption_budgets() {
        let cases = "
            maxUnavailable = 0 => /spec
            minAvailable = null => ok
            minAvailable = 101%
            minAvailable = '1'
            minAvailable = -1
            unhealthyPodEvictionPolicy = Never";
        assert_cases("PodDisruptionBudget", "spec", cases);
    }
}
