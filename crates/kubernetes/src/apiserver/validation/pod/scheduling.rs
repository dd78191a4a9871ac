//! Where a Pod may run: affinities, tolerations, spread constraints and gates.

use hashbrown::HashSet;
use porteiro_core::syntax::names::{dns_label, label_value, qualified_name};
use porteiro_core::value::Field;

use super::super::checker::{Checker, each};
use super::super::forms::require;
use super::super::{metadata, selectors};
use super::PREEMPTION_POLICIES;
use crate::Gate;

pub const TAINT_EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub fn check(check: &mut Checker<'_>, spec: Field<'_>) {
    metadata::labels(check, spec.field("nodeSelector"));
    affinity(check, spec.field("affinity"));
    tolerations(check, spec.field("tolerations"));
    spread_constraints(check, spec.field("topologySpreadConstraints"));
    check.one_of(spec.field("preemptionPolicy"), PREEMPTION_POLICIES);

    let gates = each(spec.field("schedulingGates"), "name");
    check.unique(gates.clone());
    gates.for_each(|gate| check.required_form(gate, qualified_name));
}

fn affinity(check: &mut Checker<'_>, affinity: Field<'_>) {
    let nodes = affinity.field("nodeAffinity");
    selectors::node_selector(check, nodes.field(REQUIRED));
    for weighted in nodes.field(PREFERRED).items() {
        check.required_range(weighted.field("weight"), 1..=100);
        selectors::node_selector_term(check, weighted.field("preference"));
    }
    for pods in [affinity.field("podAffinity"), affinity.field("podAntiAffinity")] {
        pods.field(REQUIRED).items().for_each(|term| pod_affinity_term(check, term));
        for weighted in pods.field(PREFERRED).items() {
            check.required_range(weighted.field("weight"), 1..=100);
            pod_affinity_term(check, weighted.field("podAffinityTerm"));
        }
    }
}

fn pod_affinity_term(check: &mut Checker<'_>, term: Field<'_>) {
    check.required_form(term.field("topologyKey"), qualified_name);
    check.items_form(term.field("namespaces"), dns_label);
    selectors::label_selector(check, term.field("namespaceSelector"));
    pod_selection(check, term, true);
}

/// A `labelSelector`, and the keys whose values are taken from the Pod itself.
fn pod_selection(check: &mut Checker<'_>, term: Field<'_>, are_keys_merged: bool) {
    let selector = term.field("labelSelector");
    let (matched, mismatched) = (term.field("matchLabelKeys"), term.field("mismatchLabelKeys"));
    selectors::label_selector(check, selector);
    for keys in [matched, mismatched] {
        check.items_form(keys, qualified_name);
        if !selector.is_set() {
            check.excluded_by(keys, selector, "without a labelSelector");
        }
    }
    if !matched.is_set() {
        return;
    }
    // A Pod's selector may have gained an expression for each key by now, and then a clash shows as a second use.
    let mut used: HashSet<&str> = selector.field("matchLabels").entries().map(|(key, _)| key).collect();
    let reused = each(selector.field("matchExpressions"), "key").filter(|key| !used.insert(key.text()));
    let mut taken: HashSet<&str> = reused.chain(mismatched.items()).map(Field::text).collect();
    if !are_keys_merged {
        taken.extend(used);
    }
    for key in matched.items().filter(|key| taken.contains(key.text())) {
        check.duplicate(key, "is in labelSelector or mismatchLabelKeys too; keep it in one place");
    }
}

pub fn tolerations(check: &mut Checker<'_>, tolerations: Field<'_>) {
    for toleration in tolerations.items() {
        let [key, operator, value, effect] = ["key", "operator", "value", "effect"].map(|name| toleration.field(name));
        check.form(key, qualified_name);
        let can_compare = check.platform.has(Gate::TaintTolerationComparisonOperators);
        check.one_of(operator, if can_compare { &["Equal", "Exists", "Lt", "Gt"] } else { &["Equal", "Exists"] });
        check.one_of(effect, TAINT_EFFECTS);
        // The API server names the operator for what is wrong with the key or the value.
        if operator.text() == "Exists" {
            if value.is_set() {
                check.invalid(operator, "Exists takes no value; remove the value, or use Equal").because_of(value);
            }
        } else if !key.is_set() {
            check.invalid(operator, "must be Exists when there is no key; set it, or add a key");
        } else if can_compare && matches!(operator.text(), "Lt" | "Gt") {
            check.required_form(value, |text| {
                require(text.parse::<i64>().is_ok(), "must be a whole number with Lt or Gt")
            });
        } else if let Err(rule) = label_value(value.text()) {
            check.invalid(operator, format!("the toleration's value {rule}")).because_of(value);
        }
        let seconds = toleration.field("tolerationSeconds");
        if seconds.is_set() && effect.text() != "NoExecute" {
            check
                .invalid(effect, "must be NoExecute with tolerationSeconds; set it, or remove tolerationSeconds")
                .because_of(seconds);
        }
    }
}

fn spread_constraints(check: &mut Checker<'_>, constraints: Field<'_>) {
    for constraint in constraints.items() {
        let (action, domains) = (constraint.field("whenUnsatisfiable"), constraint.field("minDomains"));
        check.required_range(constraint.field("maxSkew"), 1..=i64::MAX);
        check.required(constraint.field("topologyKey"));
        check.required_one_of(action, &["DoNotSchedule", "ScheduleAnyway"]);
        check.at_least(domains, 1);
        if action.text() != "DoNotSchedule" {
            check.excluded_by(domains, action, "unless whenUnsatisfiable is DoNotSchedule");
        }
        check.one_of(constraint.field("nodeAffinityPolicy"), &["Honor", "Ignore"]);
        check.one_of(constraint.field("nodeTaintsPolicy"), &["Honor", "Ignore"]);
        pod_selection(check, constraint, check.platform.has(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge));
    }
    // Backwards, because the API server names the earlier of two.
    let mut seen = HashSet::new();
    for constraint in constraints.items().rev() {
        if !seen.insert((constraint.field("topologyKey").text(), constraint.field("whenUnsatisfiable").text())) {
            check.duplicate(constraint, "has the same topologyKey and whenUnsatisfiable as a later one; keep one");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{PREFERRED, REQUIRED};
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn affinities() {
        let cases = "
            nodeSelectorTerms = []
            nodeSelectorTerms[0].matchExpressions[0].values = []
            nodeSelectorTerms[0].matchExpressions[0].values[0] = 'a b'
            nodeSelectorTerms[0].matchExpressions[0].operator = Equals
            nodeSelectorTerms[0].matchExpressions[0].operator = Gt => nodeSelectorTerms[0].matchExpressions[0].values
            nodeSelectorTerms[0].matchFields[0].key = spec.name";
        assert_cases("Pod", &format!("spec.affinity.nodeAffinity.{REQUIRED}"), cases);
        let cases = "weight = 0\npreference.matchExpressions[0].values[0] = 'a b' => ok";
        assert_cases("Pod", &format!("spec.affinity.nodeAffinity.{PREFERRED}[0]"), cases);
        let cases = "
            topologyKey = ''
            namespaces[0] = A
            labelSelector.matchExpressions[0].operator = Gt
            matchLabelKeys[0] = app
            matchLabelKeys[0] = app & /metadata.uid = dumped => ok
            matchLabelKeys = [tier] => ok
            labelSelector = null & matchLabelKeys = [tier]";
        assert_cases("Pod", &format!("spec.affinity.podAntiAffinity.{PREFERRED}[0].podAffinityTerm"), cases);
    }

    #[test]
    fn tolerations_and_spread() {
        let cases = "
            nodeSelector.a = 'b c'
            tolerations[0] = {operator: Exists} => ok
            tolerations[0] = {} => tolerations[0].operator
            tolerations[0].operator = Exists
            tolerations[0].value = 'a b' => tolerations[0].operator
            tolerations[0].effect = Never
            tolerations[1].effect = NoSchedule
            topologySpreadConstraints[0].maxSkew = 0
            topologySpreadConstraints[0].whenUnsatisfiable = ScheduleAnyway => topologySpreadConstraints[0].minDomains
            schedulingGates[0].name = a & schedulingGates[1].name = a";
        assert_cases("Pod", "spec", cases);
        let twin = "[1] = {maxSkew: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule} => [0]";
        assert_cases("Pod", "spec.topologySpreadConstraints", twin);
    }
}
