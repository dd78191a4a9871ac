//! Kyverno's policies behind a real API server.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::objects::{self, config_map, in_namespace};
use crate::support::process::{assert_has, eventually, repository};
use crate::support::workloads::{await_pods, deployment};

const NAMESPACE: &str = "kyverno-user";

#[test]
#[ignore = "needs tools/with-cluster"]
fn kubectl_apply_meets_each_kind_of_policy() {
    let cluster = Cluster::take();
    cluster.add_namespace(NAMESPACE, json!({}));
    let limits = |most: &str| in_namespace(NAMESPACE, config_map("limits", json!({"most": most})));
    cluster.apply(&[limits("1")]);
    let _server = cluster.guard(&format!("--policies {}", repository("tests/fixtures/cluster/kyverno.yaml")));
    let refusal = |object: &Value| {
        cluster.sandbox.write("refused.yaml", &objects::stream(std::slice::from_ref(object)));
        cluster.kubectl("apply -f refused.yaml").exits(1).stderr
    };
    let with = |name: &str, field: &str, value: Value| {
        let mut web = deployment(NAMESPACE, name, 1);
        web["spec"]["template"]["spec"][field] = value;
        web
    };

    let unpinned = json!([{"name": "app", "image": "app:latest"}]);
    let told = refusal(&with("web", "containers", unpinned.clone()));
    assert_has(&told, "[kyverno/images] spec.template.spec.containers[0].image: pin the image");
    assert_has(&refusal(&with("web", "hostNetwork", json!(true))), "leave the node's network alone");

    let two = deployment(NAMESPACE, "web", 2);
    assert_has(&refusal(&two), "at most 1 replicas");
    cluster.apply(&[limits("2")]);
    eventually("the cache has the new limit", || cluster.admin.dry_run(&two).is_success());

    cluster.apply(&[two, with("legacy", "containers", unpinned)]);
    for (name, count) in [("web", 2), ("legacy", 1)] {
        let pods = await_pods(&cluster.admin, NAMESPACE, &format!("app={name}"), count);
        assert_eq!(pods[0]["metadata"]["labels"]["team"], NAMESPACE);
    }
    assert_eq!(cluster.admin.list(&format!("/apis/apps/v1/namespaces/{NAMESPACE}/replicasets")).len(), 2);
}
