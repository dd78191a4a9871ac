//! The estimated cost of CRDs' rules: each rule on each shape of schema, with bounds from none to tight.

use serde_json::{Value, json};

use super::objects::check;
use crate::support::cluster::Cluster;

/// Each reads `self.items`, a list of objects with a `name`, a `port` and `tags`, or the map `self.labels`.
const RULES: [&str; 22] = [
    "self.items.all(a, a.port > 0)",
    "self.items.all(a, a.name.matches('^[a-z]+-[0-9]+$'))",
    "self.items.all(a, a.name.startsWith('web-') || a.name.endsWith('-db'))",
    "self.items.all(a, a.name.contains('.'))",
    "self.items.all(a, a.name == a.name.lowerAscii())",
    "self.items.all(a, a.name in ['web', 'db'])",
    "self.items.all(a, size(a.name) < 64)",
    "self.items.all(a, has(a.tags) ? a.tags.all(t, t != '') : true)",
    "self.items.all(a, self.items.exists_one(b, a.port == b.port))",
    "self.items.all(a, self.items.exists_one(b, a.name == b.name))",
    "self.items.all(a, self.items.filter(b, b.port == a.port).size() == 1)",
    "self.items.exists(a, a.name in a.tags)",
    "self.items.exists(a, isIP(a.name) || isCIDR(a.name))",
    "self.items.exists(a, a.name.split('/').size() == 2)",
    "self.items.map(a, a.port).isSorted()",
    "self.items.filter(a, a.port == 80).size() <= 1",
    "self.items[0].name.matches('^[a-z]+$')",
    "self.items == oldSelf.items",
    "oldSelf.items.all(a, a in self.items)",
    "self.labels.all(key, key.matches('^[a-z]+$'))",
    "self.labels.all(key, self.labels[key].matches('^[a-z]+$'))",
    "self.labels.all(key, self.items.exists(a, a.name == key))",
];

const COUNTS: [Option<u32>; 6] = [None, Some(100_000), Some(5000), Some(1000), Some(250), Some(16)];
const LENGTHS: [Option<u32>; 3] = [None, Some(4096), Some(63)];

fn crd(rule: &str, count: Option<u32>, length: Option<u32>, is_repeated: bool) -> Value {
    let text = json!({"type": "string", "maxLength": length});
    let list = |items: &Value, count: Option<u32>| json!({"type": "array", "maxItems": count, "items": items});
    let item = json!({"type": "object", "required": ["name"],
        "properties": {"name": text, "port": {"type": "integer"}, "tags": list(&text, count)}});
    let labels = json!({"type": "object", "maxProperties": count, "additionalProperties": text});
    let subject = json!({"type": "object", "properties": {"items": list(&item, count), "labels": labels},
        "x-kubernetes-validations": [{"rule": rule}]});
    let spec = if is_repeated {
        json!({"type": "object", "maxProperties": 20, "additionalProperties": subject})
    } else {
        subject
    };
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "costs.example.com"},
        "spec": {"group": "example.com", "scope": "Cluster", "names": {"kind": "Cost", "plural": "costs"},
        "versions": [{"name": "v1", "served": true, "storage": true,
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}}]}})
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn costly_rules_get_the_servers_verdict() {
    let cluster = Cluster::take();
    let mut cases = Vec::new();
    for (rule, count) in RULES.iter().flat_map(|rule| COUNTS.map(|count| (*rule, count))) {
        cases.extend(
            LENGTHS.iter().flat_map(|length| [false, true].map(|is_repeated| (rule, count, *length, is_repeated))),
        );
    }
    let crds = || cases.iter().map(|(rule, count, length, is_repeated)| crd(rule, *count, *length, *is_repeated));
    let (mut refused, mut missed) = (0, Vec::new());
    for ((case, crd), ours) in cases.iter().zip(crds()).zip(check(&cluster, crds())) {
        let answer = cluster.admin.dry_run(&crd);
        assert!(answer.is_success() || answer.message().contains("cost"), "{case:?}: {}", answer.message());
        assert!(!(ours.is_refusal && answer.is_success()), "{case:?}: {}", ours.reasons);
        refused += usize::from(!answer.is_success());
        if !answer.is_success() && !ours.is_refusal {
            missed.push(case);
        }
    }
    println!("{} CRDs, {refused} of them too costly", cases.len());
    assert!(refused > cases.len() / 4 && missed.is_empty(), "silent passes: {missed:?}");
}
