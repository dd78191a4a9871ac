//! What the registry does to an object between mutation and validation.

use std::sync::LazyLock;

use super::always_written;
use super::edit::{default, ensure, remove_at, visit, visit_containers};
use super::resources::quality_of_service;
use crate::catalog::Resource;
use crate::syntax::names::label_value;
use crate::value::Value;

/// Stand for what the server would pick at random.
const NAME_SUFFIX: &str = "xxxxx";
const UID: &str = "00000000-0000-0000-0000-000000000000";

/// CEL has no clock, so policies take an object's creation for the present.
static NOW: LazyLock<String> = LazyLock::new(|| format!("{:.0}", jiff::Timestamp::now()));

/// The labels that tie a Job's Pods to it, each with the field of its metadata that is the value.
pub const JOB_LABELS: [(&str, &str); 4] = [
    ("batch.kubernetes.io/controller-uid", "uid"),
    ("batch.kubernetes.io/job-name", "name"),
    ("controller-uid", "uid"),
    ("job-name", "name"),
];

/// What the registry does between mutation and validation, such as dropping `status`.
pub fn prepare_for_create(resource: &Resource, object: &mut Value<'_>) {
    visit(object, "metadata", prepare_metadata);
    if resource.is_builtin() && resource.kind == "LimitRange" {
        visit(object, "metadata", |metadata| default(metadata, "name", UID));
    }
    if has_generation(resource) {
        visit(object, "metadata", |metadata| metadata.set("generation", 1));
    }
    reset_status(resource, object);
    if !resource.is_builtin() {
        return;
    }
    let kind = resource.kind.as_ref();
    if let Some(path) = resource.pod_spec_path() {
        visit(object, path, drop_disabled_pod_fields);
        visit(object, path, always_written::in_pod_spec);
    }
    always_written::in_object(kind, object);
    match kind {
        "Pod" => merge_label_keys(object),
        "Job" => generate_selector(object),
        "DaemonSet" => {
            ensure(object, "metadata.annotations", |all| default(all, "deprecated.daemonset.template.generation", "1"))
        }
        "Service" => visit(object, "spec", list_cluster_ip),
        "Namespace" => ensure(object, "spec", add_namespace_finalizer),
        "PersistentVolumeClaim" => visit(object, "spec", reconcile_data_sources),
        // The fields of feature gates that are off.
        "StatefulSet" => remove_at(object, "spec.updateStrategy.rollingUpdate", "maxUnavailable"),
        "HorizontalPodAutoscaler" => {
            remove_at(object, "spec.behavior.scaleUp", "tolerance");
            remove_at(object, "spec.behavior.scaleDown", "tolerance");
        }
        "CSIDriver" => remove_at(object, "spec", "nodeAllocatableUpdatePeriodSeconds"),
        "Lease" => ["strategy", "preferredHolder"].into_iter().for_each(|name| remove_at(object, "spec", name)),
        _ => {}
    }
}

fn prepare_metadata(metadata: &mut Value<'_>) {
    /// The server cuts the prefix so that the name can be a DNS label.
    const LONGEST_PREFIX: usize = 63 - NAME_SUFFIX.len();
    if let Some(prefix) = metadata.get("generateName").as_str() {
        let kept = if metadata.get("generateName").is_unknown() { prefix.len() } else { LONGEST_PREFIX };
        let name = format!("{}{NAME_SUFFIX}", &prefix[..prefix.floor_char_boundary(kept)]);
        default(metadata, "name", name);
    }
    // A dump keeps its own, so that it is judged as applying it to its cluster would be.
    if label_value(metadata.get("uid").text()).is_err() {
        metadata.remove("uid");
    }
    default(metadata, "uid", UID);
    default(metadata, "creationTimestamp", NOW.as_str());
    metadata.remove("deletionTimestamp");
    metadata.remove("deletionGracePeriodSeconds");
}

fn has_generation(resource: &Resource) -> bool {
    let kind = resource.kind.as_ref();
    !resource.is_builtin()
        || resource.pod_spec_path().is_some()
        || matches!(&*resource.group, "admissionregistration.k8s.io" | "flowcontrol.apiserver.k8s.io")
        || matches!(
            kind,
            "CustomResourceDefinition"
                | "DeviceClass"
                | "EndpointSlice"
                | "Ingress"
                | "IngressClass"
                | "NetworkPolicy"
                | "PodDisruptionBudget"
                | "PriorityClass"
        )
}

fn reset_status(resource: &Resource, object: &mut Value<'_>) {
    if !resource.is_builtin() {
        if resource.has_status_subresource {
            object.remove("status");
        }
        return;
    }
    let fresh = match resource.kind.as_ref() {
        // A kubelet registers its Node with a status.
        "Node" => return,
        "Pod" => {
            Value::from([("phase", "Pending".into()), ("qosClass", quality_of_service(object.get("spec")).into())])
        }
        "PersistentVolume" | "PersistentVolumeClaim" => Value::from([("phase", "Pending".into())]),
        "Namespace" => Value::from([("phase", "Active".into())]),
        "Service" | "Ingress" => Value::from([("loadBalancer", Value::empty_map())]),
        _ if resource.schema().fields.contains_key("status") => Value::empty_map(),
        _ => return,
    };
    object.set("status", fresh);
}

/// Image volumes are off too, but dropping them would renumber the lists that findings point into.
/// Validation passes over them instead.
fn drop_disabled_pod_fields(spec: &mut Value<'_>) {
    spec.remove("hostnameOverride");
    remove_at(spec, "containers", "restartPolicy");
    visit(spec, "initContainers", |container| {
        let policy = container.get("restartPolicy");
        if policy.text() != "Always" && !policy.is_unknown() {
            container.remove("restartPolicy");
        }
    });
    remove_at(spec, "volumes.projected.sources", "clusterTrustBundle");
    remove_at(spec, "volumes.projected.sources", "podCertificate");
    visit_containers(spec, |container| {
        container.remove("restartPolicyRules");
        remove_at(container, "env.valueFrom", "fileKeyRef");
        let lifecycle = container.get_mut("lifecycle");
        if lifecycle.is_some_and(|hooks| hooks.remove("stopSignal").is_some() && hooks.entries().next().is_none()) {
            container.remove("lifecycle");
        }
    });
}

/// `matchLabelKeys` and `mismatchLabelKeys` become requirements on the values of the Pod's own labels.
fn merge_label_keys(pod: &mut Value<'_>) {
    const TERMS: [&str; 5] = [
        "spec.affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
        "spec.affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm",
        "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
        "spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm",
        "spec.topologySpreadConstraints",
    ];
    // A dump, which came with a uid, has them already.
    if pod.at(&["metadata", "uid"]).text() != UID {
        return;
    }
    let labels = pod.at(&["metadata", "labels"]).clone();
    for path in TERMS {
        visit(pod, path, |term| {
            merge_keys(term, &labels, "matchLabelKeys", "In");
            merge_keys(term, &labels, "mismatchLabelKeys", "NotIn");
        });
    }
}

fn merge_keys<'a>(term: &mut Value<'a>, labels: &Value<'a>, keys: &str, operator: &'static str) {
    let requirement = |key: &Value<'a>| {
        let value = labels.as_map()?.get(key.text())?.clone();
        Some(Value::from([("key", key.clone()), ("operator", operator.into()), ("values", vec![value].into())]))
    };
    let added: Vec<_> = term.get(keys).items().iter().filter_map(requirement).collect();
    let Some(selector) = term.get_mut("labelSelector").filter(|_| !added.is_empty()) else { return };
    if let Some(Value::List(expressions)) = selector.or_insert("matchExpressions", || Value::List(Vec::new())) {
        expressions.extend(added);
    }
}

fn generate_selector(job: &mut Value<'_>) {
    if job.at(&["spec", "manualSelector"]).as_bool() != Some(false) {
        return;
    }
    let labels = JOB_LABELS.map(|(label, field)| (label, job.at(&["metadata", field]).text().to_owned()));
    let [(uid_label, uid), ..] = labels.clone();
    ensure(job, "spec.selector.matchLabels", |selector| default(selector, uid_label, uid));
    ensure(job, "spec.template.metadata.labels", |given| {
        labels.into_iter().for_each(|(label, value)| default(given, label, value));
    });
}

fn list_cluster_ip(spec: &mut Value<'_>) {
    if let address @ Value::Str(_) = spec.get("clusterIP").clone() {
        default(spec, "clusterIPs", vec![address]);
    }
}

fn add_namespace_finalizer(spec: &mut Value<'_>) {
    if let Some(Value::List(finalizers)) = spec.or_insert("finalizers", || Value::List(Vec::new()))
        && !finalizers.iter().any(|finalizer| finalizer.text() == "kubernetes")
    {
        finalizers.push("kubernetes".into());
    }
}

/// Drops the data sources that the server ignores, then makes the two fields agree.
fn reconcile_data_sources(spec: &mut Value<'_>) {
    if !spec.at(&["dataSourceRef", "namespace"]).is_null() {
        spec.remove("dataSourceRef");
    }
    let (old, new) = (spec.get("dataSource").clone(), spec.get("dataSourceRef").clone());
    let is_understood = matches!(
        (old.get("apiGroup").text(), old.get("kind").text()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !new.is_null() {
        default(spec, "dataSource", new);
    } else if is_understood {
        spec.set("dataSourceRef", old);
    } else {
        spec.remove("dataSource");
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_prepared;

    #[test]
    fn the_server_owns_status_and_parts_of_the_metadata() {
        let written = "{metadata: {generateName: team-}, status: {phase: Terminating}}";
        assert_prepared(
            "v1",
            "Namespace",
            written,
            &["metadata.name = team-xxxxx", "spec.finalizers = [kubernetes]", "status = {phase: Active}"],
        );
    }

    #[test]
    fn policies_can_read_what_the_registry_fills_in() {
        assert_prepared("apps/v1", "DaemonSet", "metadata: {generation: 7}", &["metadata.generation = 1"]);
        assert_prepared("v1", "Pod", "{}", &["metadata.generation = 1", "status.qosClass = BestEffort"]);
        let created = format!("metadata.creationTimestamp = '{}'", *super::NOW);
        assert_prepared("v1", "Service", "{}", &["metadata.generation = null", &created]);
        assert_eq!(super::NOW.len(), "2026-01-01T00:00:00Z".len());
    }

    #[test]
    fn a_job_is_tied_to_its_pods() {
        assert_prepared(
            "batch/v1",
            "Job",
            "metadata: {name: once, uid: u}",
            &[
                "spec.selector.matchLabels = {batch.kubernetes.io/controller-uid: u}",
                "spec.template.metadata.labels.job-name = once",
            ],
        );
        assert_prepared("batch/v1", "Job", "spec: {manualSelector: true}", &["spec.selector = null"]);
    }

    #[test]
    fn a_pod_loses_disabled_fields_and_gains_label_requirements() {
        let written = "{metadata: {labels: {a: b}},
            spec: {hostnameOverride: h, containers: [{lifecycle: {stopSignal: SIGINT}}],
            topologySpreadConstraints: [{labelSelector: {}, matchLabelKeys: [a, absent]}]}}";
        assert_prepared(
            "v1",
            "Pod",
            written,
            &[
                "spec.hostnameOverride = null",
                "spec.containers[0].lifecycle = null",
                "spec.topologySpreadConstraints[0].labelSelector.matchExpressions = [{key: a, operator: In, values: [b]}]",
            ],
        );
    }
}
