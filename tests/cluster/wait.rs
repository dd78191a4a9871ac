//! `porteiro wait`. With no kubelet the test writes the Pods' statuses, and the controllers do the rest.

use serde_json::{Value, json};

use crate::support::api::Api;
use crate::support::cluster::Cluster;
use crate::support::objects::{config_map, in_namespace, object, pod};
use crate::support::process::assert_has;
use crate::support::workloads::{await_pods, deployment, global, open_crd, workload};

const WAIT: &str = "wait --kubeconfig admin.kubeconfig --namespace waiting --sleep 50ms";

/// It must tell `before` and go on waiting; after `change` it must end, and tell `after`.
fn assert_waits(cluster: &Cluster, arguments: &str, before: &str, change: impl FnOnce(), after: &str) {
    let mut waiting = cluster.sandbox.start(&format!("{WAIT} {arguments}"));
    waiting.await_stderr(before);
    assert!(waiting.is_running());
    change();
    assert_has(&waiting.finish().exits(0).stdout, after);
}

fn set_ready(api: &Api, pod: &Value) {
    let container = json!({"name": "app", "image": "app:1", "imageID": "", "restartCount": 0, "ready": true});
    let conditions = json!([{"type": "Ready", "status": "True"}]);
    let status = json!({"phase": "Running", "conditions": conditions, "containerStatuses": [container]});
    api.patch_subresource(pod, "status", &json!({"status": status})).succeeds();
}

fn prepared() -> Cluster {
    let cluster = Cluster::take();
    cluster.add_namespace("waiting", json!({}));
    cluster
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn a_deployment_a_daemon_set_and_a_pod_become_ready() {
    let cluster = prepared();
    let api = &cluster.admin;
    api.create(&deployment("waiting", "web", 2)).succeeds();
    let pods = await_pods(api, "waiting", "app=web", 2);
    set_ready(api, &pods[0]);
    assert_waits(&cluster, "deploy/web", "1 available", || set_ready(api, &pods[1]), "2 available");

    let node = global("v1", "Node", "waiting", json!({}));
    api.create(&node).succeeds();
    api.create(&workload("DaemonSet", "waiting", "agent")).succeeds();
    let pods = await_pods(api, "waiting", "app=agent", 1);
    assert_waits(&cluster, "daemonset/agent", "1 updated, 0 ready", || set_ready(api, &pods[0]), "1 ready");
    api.delete(&node).succeeds();

    let alone = api.create(&in_namespace("waiting", pod("alone", "app:1"))).succeeds();
    assert_waits(&cluster, "pod/alone", "no container has a status", || set_ready(api, &alone), "1 of 1 containers");
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn a_condition_is_met_only_with_its_reason() {
    let cluster = prepared();
    cluster.admin.ensure(&open_crd("example.net", "Gizmo", "Namespaced"));
    let synced =
        |reason: &str| json!({"status": {"conditions": [{"type": "Synced", "status": "True", "reason": reason}]}});
    let gizmo = cluster
        .admin
        .create(&in_namespace("waiting", object("example.net/v1", "Gizmo", "one", synced("Stale"))))
        .succeeds();
    let refresh = || drop(cluster.admin.patch(&gizmo, &synced("Fresh")).succeeds());
    assert_waits(&cluster, "gizmo/one --condition-type Synced --condition-reason Fresh", "(Stale)", refresh, "(Fresh)");
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn a_kind_with_no_readiness_comes_and_goes() {
    let cluster = prepared();
    let (api, mut held) = (&cluster.admin, in_namespace("waiting", config_map("held", json!({}))));
    held["metadata"]["finalizers"] = json!(["example.com/keep"]);
    assert_waits(&cluster, "configmap/held", "not found", || drop(api.create(&held).succeeds()), "no readiness");
    api.delete(&held).succeeds();
    let release = || drop(api.patch(&held, &json!({"metadata": {"finalizers": null}})).succeeds());
    assert_waits(&cluster, "configmap/held --absent", "held by example.com/keep", release, "gone");
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn a_timeout_tells_the_last_state() {
    let cluster = prepared();
    let stuck = in_namespace("waiting", pod("stuck", "app:1"));
    cluster.admin.create(&stuck).succeeds();
    cluster.sandbox.write("stuck.json", &stuck.to_string());
    let finished = cluster.sandbox.run(&format!("{WAIT} -f stuck.json --timeout 3s")).exits(1);
    assert_has(finished.stderr.lines().last().unwrap(), "no container has a status");
}
