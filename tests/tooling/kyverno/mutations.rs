//! Mutations, each on generated Pods and workloads.

use serde_json::Value;

use super::{Comparison, seed, workloads};

const POLICIES: &str = include_str!("../../fixtures/kyverno/mutations.yaml");

fn documents(text: &str) -> Vec<Value> {
    porteiro_input::parse_yaml(text)
        .unwrap()
        .iter()
        .filter(|document| !document.is_null())
        .map(|document| document.to_json())
        .collect()
}

#[test]
#[ignore = "needs kyverno"]
fn mutations_give_the_same_objects() {
    let random = &mut seed();
    let objects: Vec<Value> = (0..20).map(|at| workloads::generated(random, &format!("o{at}"))).collect();
    let mut differences = String::new();
    for policy in POLICIES.split("\n---\n") {
        let comparison = Comparison::new(policy, &objects);
        comparison.kyverno(&["--output", "mutated"]);
        let ours =
            documents(&comparison.0.run("mutate objects.yaml --policies policies.yaml --unknown-kinds ignore").stdout);
        assert_eq!(ours.len(), objects.len(), "{policy}");
        assert_ne!(ours, objects, "{policy}");
        for (at, (written, ours)) in objects.iter().zip(&ours).enumerate() {
            let file = std::fs::read_to_string(comparison.0.path(&format!("mutated/o{at}-mutated.yaml")));
            let theirs = file.map_or_else(|_| written.clone(), |text| documents(&text).pop().unwrap());
            if theirs != *ours {
                let name = documents(policy)[0]["metadata"]["name"].take();
                differences += &format!("{name} on {written}\n    kyverno: {theirs}\n    porteiro: {ours}\n");
            }
        }
    }
    assert!(differences.is_empty(), "{differences}");
}
