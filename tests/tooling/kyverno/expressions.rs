//! The operators of conditions, and JMESPath.

use serde_json::{Value, json};

use super::{Comparison, numbered, policy, sample, stream};

const EXPRESSIONS: &str = include_str!("../../fixtures/kyverno/jmespath.txt");

#[test]
#[ignore = "needs kyverno"]
fn operators_hold_for_the_same_operands() {
    let operators = "Equals NotEquals AnyIn AllIn AnyNotIn AllNotIn GreaterThan LessThanOrEquals DurationLessThan";
    let rule = |operator| {
        let condition = json!({"key": "{{ request.object.spec[0] }}", "operator": operator, "value": "{{ request.object.spec[1] }}"});
        json!({"validate": {"deny": {"conditions": {"all": [condition]}}}})
    };
    let policies: Vec<Value> =
        operators.split(' ').map(|operator| policy(&operator.to_lowercase(), "Sample", rule(operator))).collect();
    let operands = json!([
        null, true, 0, 2, 2.5, 60, "", "0", "2", "true", "a", "a*", "?*", "1m", "2000m", "1Gi", "1h", "1.2.3", "1.10.0", "1-5",
        "[\"a\", \"2\"]", [], ["a"], ["ab", "b"], ["a*"], [2, true], {"a": 1}
    ]);
    let operands = operands.as_array().unwrap();
    let pairs: Vec<Value> =
        operands.iter().flat_map(|key| operands.iter().map(move |value| json!([key, value]))).collect();
    let objects: Vec<Value> = pairs.iter().enumerate().map(|(at, pair)| sample(&format!("o{at}"), pair)).collect();
    Comparison::new(&stream(&policies), &objects)
        .assert_same_refusals(|operator, object| format!("{operator} {}", numbered(&pairs, object)));
}

#[test]
#[ignore = "needs kyverno"]
fn expressions_give_the_same_values() {
    let mut lines = EXPRESSIONS.lines().filter(|line| !line.starts_with('#'));
    let subject: Value = serde_json::from_str(lines.next().unwrap()).unwrap();
    let sources: Vec<&str> = lines.collect();
    let rule = |source: &str| {
        let variable = json!({"value": "{{ request.object.spec }}", "jmesPath": format!("to_string([{source}])")});
        let always = json!({"all": [{"key": "{{ result }}", "operator": "NotEquals", "value": ""}]});
        json!({"context": [{"name": "result", "variable": variable}], "validate": {"message": "{{ result }}", "deny": {"conditions": always}}})
    };
    let policies: Vec<Value> =
        sources.iter().enumerate().map(|(at, source)| policy(&format!("p{at}"), "Sample", rule(source))).collect();
    let comparison = Comparison::new(&stream(&policies), &[sample("a", &subject)]);
    let (theirs, ours) = (comparison.theirs(), comparison.ours());
    assert_eq!((theirs.len(), ours.len()), (sources.len(), sources.len()));
    let differences = theirs.iter().zip(ours.values()).filter_map(|(((policy, _), theirs), ours)| {
        let is_same = theirs.result == ours.result
            && (ours.result == "error" || ours.message == format!("{} (rule only)", theirs.message));
        (!is_same).then(|| format!("{}\n    kyverno: {theirs:?}\n    porteiro: {ours:?}\n", numbered(&sources, policy)))
    });
    let differences: String = differences.collect();
    assert!(differences.is_empty(), "{differences}");
}
