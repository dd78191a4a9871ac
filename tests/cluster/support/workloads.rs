//! Objects that the controllers act on.

use serde_json::{Value, json};

use super::api::Api;
use super::objects::{in_namespace, object};
use super::process::eventually;

/// A Deployment or a DaemonSet of Pods with the label `app: NAME`.
pub fn workload(kind: &str, namespace: &str, name: &str) -> Value {
    let pod = json!({"containers": [{"name": "app", "image": "app:1"}], "tolerations": [{"operator": "Exists"}]});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
    in_namespace(namespace, object("apps/v1", kind, name, json!({"spec": spec})))
}

pub fn deployment(namespace: &str, name: &str, replicas: u32) -> Value {
    let mut deployment = workload("Deployment", namespace, name);
    deployment["spec"]["replicas"] = replicas.into();
    deployment
}

/// An object that is in no namespace.
pub fn global(api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
    (rest["apiVersion"], rest["kind"], rest["metadata"]["name"]) = (api_version.into(), kind.into(), name.into());
    rest
}

/// A CRD with the version `v1`, whose objects may hold anything.
pub fn open_crd(group: &str, kind: &str, scope: &str) -> Value {
    let plural = super::objects::plural(kind);
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions});
    global("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"), json!({"spec": spec}))
}

/// The Pods with a label, once there are `count` of them.
pub fn await_pods(api: &Api, namespace: &str, label: &str, count: usize) -> Vec<Value> {
    let mut pods = vec![];
    eventually(&format!("{namespace} has {count} Pods with {label}"), || {
        pods = api.list(&format!("/api/v1/namespaces/{namespace}/pods?labelSelector={label}"));
        pods.len() == count
    });
    for pod in &mut pods {
        (pod["apiVersion"], pod["kind"]) = ("v1".into(), "Pod".into());
    }
    pods
}
