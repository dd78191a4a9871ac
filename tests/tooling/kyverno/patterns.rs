//! Patterns, with their operators and anchors.

use serde_json::{Value, json};

use super::{Comparison, numbered, pick, policy, sample, seed, stream};

fn compare(patterns: &[Value], specs: &[Value]) {
    let rule = |pattern| json!({"validate": {"pattern": {"spec": pattern}}});
    let policies: Vec<Value> =
        patterns.iter().enumerate().map(|(at, pattern)| policy(&format!("p{at}"), "Sample", rule(pattern))).collect();
    let objects: Vec<Value> = specs.iter().enumerate().map(|(at, spec)| sample(&format!("o{at}"), spec)).collect();
    Comparison::new(&stream(&policies), &objects).assert_same_refusals(|policy, object| {
        format!("{} on {}", numbered(patterns, policy), numbered(specs, object))
    });
}

#[test]
#[ignore = "needs kyverno"]
fn leaves_match_the_same_values() {
    let patterns = json!([
        null,
        true,
        0,
        2,
        2.5,
        "",
        "*",
        "?*",
        "a",
        "a*",
        "!a",
        "!*b",
        "! a",
        "a | b",
        "!a & !b",
        "0",
        "2",
        "true",
        "!true",
        ">2",
        ">=2",
        "<2.5",
        "<=1Gi",
        ">500m",
        "!2",
        "1-5",
        "1!-5",
        "-3-1",
        "100Mi-2Gi",
        ">30s",
        "1h",
        ">a",
        "null",
        ["a"],
        [">1"]
    ]);
    let values = json!([
        null,
        true,
        false,
        0,
        2,
        2.5,
        -2,
        7,
        "",
        "a",
        "b",
        "ab",
        "2",
        "true",
        "2000m",
        "1Gi",
        "1h",
        "60m",
        [],
        ["a"],
        [2, 7],
        {}
    ]);
    let wrap = |list: &Value| list.as_array().unwrap().iter().map(|leaf| json!({"a": leaf})).collect::<Vec<_>>();
    compare(&wrap(&patterns), &[wrap(&values), vec![json!({"b": 1})]].concat());
}

/// The keys `a` and `b` hold text, `m` a map and `l` a list of maps.
fn generated(random: &mut fastrand::Rng, depth: usize, is_pattern: bool) -> Value {
    let mut members = serde_json::Map::new();
    for key in ["a", "b", "l", "m"].into_iter().take(if depth == 0 { 2 } else { 4 }) {
        if random.u8(..10) < if is_pattern { 5 } else { 3 } {
            continue;
        }
        let member = match key {
            "m" => generated(random, depth - 1, is_pattern),
            "l" => (0..if is_pattern { 1 } else { random.usize(..3) })
                .map(|_| generated(random, depth - 1, is_pattern))
                .collect(),
            _ => json!(pick(random, if is_pattern { &["1x", "2x", "?*", "!1x"] } else { &["1x", "2x"] })),
        };
        let marks: &[&str] =
            if key == "l" { &["none", "none", "", "=", "^"] } else { &["none", "none", "", "=", "=", "X", "<"] };
        let key = match pick(random, marks) {
            mark if is_pattern && mark != "none" => format!("{mark}({key})"),
            _ => key.to_owned(),
        };
        members.insert(key, member);
    }
    members.into()
}

#[test]
#[ignore = "needs kyverno"]
fn anchors_decide_alike() {
    let random = &mut seed();
    let patterns: Vec<Value> = (0..150).map(|_| generated(random, 2, true)).collect();
    compare(&patterns, &(0..40).map(|_| generated(random, 2, false)).collect::<Vec<_>>());
}
