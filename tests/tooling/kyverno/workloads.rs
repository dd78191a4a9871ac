//! Whole policies on generated Pods and workloads.

use serde_json::{Value, json};

use super::{Comparison, numbered, pick, seed};

const CLASSIC: &str = include_str!("../../fixtures/kyverno/classic.yaml");
const CEL: &str = include_str!("../../fixtures/kyverno/cel.yaml");

/// Each of the members, or not.
fn some_of(random: &mut fastrand::Rng, members: &Value) -> Value {
    members.as_object().unwrap().clone().into_iter().filter(|_| random.bool()).collect()
}

fn container(random: &mut fastrand::Rng, name: &str) -> Value {
    let security = json!({"privileged": random.bool(), "runAsNonRoot": true, "capabilities": {"add": [pick(random, &["CHOWN", "NET_ADMIN"])]}});
    let memory = pick(random, &["128Mi", "1Gi", "3G"]);
    let optional = json!({
        "securityContext": some_of(random, &security),
        "resources": {"limits": {"memory": memory}, "requests": {"memory": "100Mi"}},
        "ports": [{"containerPort": pick(random, &[80, 8080]), "protocol": "TCP"}],
        "env": [{"name": pick(random, &["MODE", "DEBUG"]), "value": "1"}],
    });
    let mut container = some_of(random, &optional);
    container["name"] = json!(name);
    container["image"] =
        json!(pick(random, &["nginx", "nginx:latest", "registry.example.com/shop/web:1.2", "ghcr.io/a/b:v2"]));
    container
}

pub fn generated(random: &mut fastrand::Rng, name: &str) -> Value {
    let optional = json!({
        "initContainers": [container(random, "setup")],
        "volumes": [{"name": "cache", "emptyDir": {}}, {"name": "logs", "hostPath": {"path": pick(random, &["/var/log", "/etc"])}}],
        "securityContext": {"runAsNonRoot": random.bool()},
    });
    let mut spec = some_of(random, &optional);
    spec["containers"] =
        ["web", "proxy", "agent"][..random.usize(1..4)].iter().map(|name| container(random, name)).collect();
    let labels = |random: &mut fastrand::Rng| {
        let all = json!({"team": pick(random, &["shop", "bank"]), "example.com/tier": "front"});
        let mut labels = some_of(random, &all);
        labels["app"] = json!("web");
        labels
    };
    let template = json!({"metadata": {"labels": labels(random)}, "spec": spec});
    let kinds = [
        ("v1", "Pod"),
        ("v1", "Pod"),
        ("apps/v1", "Deployment"),
        ("apps/v1", "ReplicaSet"),
        ("v1", "ReplicationController"),
        ("batch/v1", "CronJob"),
    ];
    let (api_version, kind) = pick(random, &kinds);
    let spec = match kind {
        "Pod" => spec,
        "CronJob" => json!({"schedule": "@daily", "jobTemplate": {"spec": {"template": template}}}),
        _ => json!({"replicas": random.u8(1..4), "template": template}),
    };
    let metadata =
        json!({"name": name, "namespace": pick(random, &["shop", "shop-test", "bank"]), "labels": labels(random)});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn compare(policies: &str, count: usize) {
    let random = &mut seed();
    let objects: Vec<Value> = (0..count).map(|at| generated(random, &format!("o{at}"))).collect();
    Comparison::new(policies, &objects)
        .assert_same_refusals(|policy, object| format!("{policy} on {}", numbered(&objects, object)));
}

#[test]
#[ignore = "needs kyverno"]
fn classic_policies_refuse_the_same_objects() {
    compare(CLASSIC, 150);
}

/// Fewer objects, since Kyverno's command line compiles these policies again for each.
#[test]
#[ignore = "needs kyverno"]
fn cel_policies_refuse_the_same_objects() {
    compare(CEL, 40);
}
