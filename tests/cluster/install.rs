//! Installing and uninstalling.

use serde_json::{Value, json};

use crate::support::cluster::{ADMISSION, Cluster};
use crate::support::installation::{Installation, NAMESPACE};
use crate::support::objects::{self, config_map, in_namespace, stream};
use crate::support::process::{Finished, eventually, parse_yaml, repository};
use crate::support::workloads::await_pods;

/// Applies it as it is, but for the webhooks: no Service can be reached here, so they are only tried.
fn assert_installs_and_uninstalls(cluster: &Cluster, printed: Finished) {
    let objects: Vec<_> = parse_yaml(&printed.exits(0).stdout).into_iter().filter(Value::is_object).collect();
    cluster.sandbox.write("install.yaml", &stream(&objects));
    cluster.sandbox.run("check --pod-security restricted install.yaml").exits(0);

    let (webhooks, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(|object| object["webhooks"].is_array());
    assert_eq!(cluster.apply(&others).stderr, "");
    assert_eq!(webhooks.len(), 2);
    webhooks.iter().for_each(|configuration| drop(cluster.admin.dry_run(configuration).succeeds()));
    await_pods(&cluster.admin, NAMESPACE, "app.kubernetes.io/name=porteiro", 2);
    cluster.kubectl("delete --ignore-not-found -f install.yaml").exits(0);
}

/// With nothing of porteiro in it.
fn empty_cluster() -> Cluster {
    let cluster = Cluster::take();
    cluster.sandbox.write("install.yaml", &stream(&cluster.manifests("")));
    cluster.kubectl("delete --ignore-not-found -f install.yaml").exits(0);
    cluster
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn the_manifests_yield_pods() {
    let cluster = empty_cluster();
    assert_installs_and_uninstalls(&cluster, cluster.sandbox.run("manifests --mode deny --max-replicas 4"));
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn the_kustomize_base_yields_pods() {
    let cluster = empty_cluster();
    assert_installs_and_uninstalls(&cluster, cluster.kubectl(&format!("kustomize {}", repository("deploy/base"))));
}

#[test]
#[ignore = "needs tools/with-cluster and helm"]
fn the_chart_yields_pods() {
    let cluster = empty_cluster();
    cluster.add_namespace(NAMESPACE, json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    let chart = repository("deploy/helm/porteiro");
    let line = format!(
        "template porteiro {chart} --namespace {NAMESPACE} --include-crds --validate --kubeconfig admin.kubeconfig"
    );
    let printed = cluster.sandbox.spawn("helm", &line.split(' ').collect::<Vec<_>>()).finish();
    assert_installs_and_uninstalls(&cluster, printed);
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn deleting_only_the_namespace_leaves_no_webhook() {
    let cluster = Cluster::take();
    let api = &cluster.admin;
    drop(Installation::apply(&cluster).start::<1>(""));
    let namespace = objects::namespace(NAMESPACE, json!({}));
    api.delete(&namespace).succeeds();
    api.await_absent(&namespace);
    for phase in ["validating", "mutating"] {
        let configurations = format!("{ADMISSION}/v1/{phase}webhookconfigurations");
        eventually("the registration is collected", || api.list(&configurations).is_empty());
    }
    let write = in_namespace("default", config_map("after", json!({})));
    eventually("writes pass again", || api.dry_run(&write).is_success());
}
