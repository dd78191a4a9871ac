//! What the registry does to an object between mutation and validation.

use jiff::Timestamp;
use porteiro_core::syntax::names::label_value;
use porteiro_core::value::Value;

use super::edit::{default, ensure, remove_at, visit};
use super::resources::quality_of_service;
use super::{always_written, gated, service};
use crate::catalog::Resource;
use crate::{Gate, Platform};

/// Placeholders for what the server would pick at random.
const NAME_SUFFIX: &str = "xxxxx";
const UID: &str = "00000000-0000-0000-0000-000000000000";

/// The labels that tie a Job's Pods to it, each with the field of its metadata that is the value.
pub const JOB_LABELS: [(&str, &str); 4] = [
    ("batch.kubernetes.io/controller-uid", "uid"),
    ("batch.kubernetes.io/job-name", "name"),
    ("controller-uid", "uid"),
    ("job-name", "name"),
];

/// Whether the object has a uid that a cluster gave it.
pub fn is_exported(object: &Value<'_>) -> bool {
    !matches!(object.at(&["metadata", "uid"]).text(), "" | UID)
}

/// What the registry does between mutation and validation, such as dropping `status`.
pub fn prepare_for_create(platform: Platform, resource: &Resource, object: &mut Value<'_>, now: Timestamp) {
    prepare_new(platform, resource, object, now);
    if resource.is_builtin() && resource.kind == "Pod" {
        merge_label_keys(platform, object);
    }
}

/// Makes a manifest the object that a cluster would hold. A status or a deletion that is written down is kept.
pub fn prepare_as_stored(platform: Platform, resource: &Resource, object: &mut Value<'_>, now: Timestamp) {
    if is_exported(object) {
        return prepare_content(platform, resource, object);
    }
    let written = object.clone();
    prepare_new(platform, resource, object, now);
    if !written.get("status").is_null() {
        object.set("status", written.get("status").clone());
    }
    copy_metadata(&written, object, &["deletionTimestamp", "generation"]);
    if resource.is_builtin() && resource.kind == "Pod" {
        visit(object, "spec", admit_pod);
    }
}

/// What the registry does to an update between mutation and validation.
pub fn prepare_for_update<'v>(platform: Platform, resource: &Resource, object: &mut Value<'v>, stored: &Value<'v>) {
    let keep = |object: &mut Value<'v>, name: &'static str| match stored.get(name) {
        Value::Null => drop(object.remove(name)),
        member => object.set(name, member.clone()),
    };
    if resource.is_builtin() || resource.has_status_subresource {
        keep(object, "status");
    }
    match &*resource.kind {
        "CertificateSigningRequest" | "Namespace" if resource.is_builtin() => keep(object, "spec"),
        "Service" if resource.is_builtin() => {
            visit(object, "spec", |spec| service::prepare_update(spec, stored.get("spec")))
        }
        _ => {}
    }
    remove_at(object, "metadata", "generation");
    copy_metadata(stored, object, &["creationTimestamp", "deletionTimestamp", "generation"]);
    if !is_exported(object) {
        copy_metadata(stored, object, &["uid"]);
    }
    prepare_content(platform, resource, object);
    if let Some(generation) =
        stored.at(&["metadata", "generation"]).as_i64().filter(|_| object.get("spec") != stored.get("spec"))
    {
        visit(object, "metadata", |metadata| metadata.set("generation", generation.saturating_add(1)));
    }
}

fn copy_metadata<'v>(from: &Value<'v>, to: &mut Value<'v>, names: &[&'static str]) {
    for (name, value) in
        names.iter().map(|name| (*name, from.at(&["metadata", name]))).filter(|(_, value)| !value.is_null())
    {
        visit(to, "metadata", |metadata| metadata.set(name, value.clone()));
    }
}

/// What the default admission plugins give a Pod. A later manifest may spell these out.
fn admit_pod(spec: &mut Value<'_>) {
    default(spec, "serviceAccountName", "default");
    default(spec, "serviceAccount", "default");
    if spec.get("priorityClassName").is_null() {
        default(spec, "priority", 0);
        default(spec, "preemptionPolicy", "PreemptLowerPriority");
    }
}

fn prepare_new(platform: Platform, resource: &Resource, object: &mut Value<'_>, now: Timestamp) {
    visit(object, "metadata", |metadata| prepare_metadata(metadata, now));
    if resource.is_builtin() && resource.kind == "LimitRange" {
        visit(object, "metadata", |metadata| default(metadata, "name", UID));
    }
    if has_generation(resource) {
        visit(object, "metadata", |metadata| metadata.set("generation", 1));
    }
    reset_status(resource, object);
    if resource.is_builtin() && resource.kind == "Job" {
        generate_selector(object);
    }
    prepare_content(platform, resource, object);
}

/// What is the same for a creation and an update.
fn prepare_content(platform: Platform, resource: &Resource, object: &mut Value<'_>) {
    if !resource.is_builtin() {
        return;
    }
    let kind = resource.kind.as_ref();
    if let Some(path) = resource.pod_spec_path() {
        visit(object, path, |spec| gated::drop_from_pod_spec(platform, spec));
        visit(object, path, always_written::in_pod_spec);
    }
    always_written::in_object(kind, object);
    match kind {
        "DaemonSet" => {
            ensure(object, "metadata.annotations", |all| default(all, "deprecated.daemonset.template.generation", "1"))
        }
        "Service" => visit(object, "spec", list_cluster_ip),
        "Namespace" => ensure(object, "spec", add_namespace_finalizer),
        "PersistentVolumeClaim" => visit(object, "spec", |spec| reconcile_data_sources(platform, spec)),
        _ => {}
    }
    gated::drop_from_object(platform, kind, object);
}

fn prepare_metadata(metadata: &mut Value<'_>, now: Timestamp) {
    /// The server cuts the prefix so that the name can be a DNS label.
    const LONGEST_PREFIX: usize = 63 - NAME_SUFFIX.len();
    if let Some(prefix) = metadata.get("generateName").as_str() {
        let kept = if metadata.get("generateName").is_unknown() { prefix.len() } else { LONGEST_PREFIX };
        let name = format!("{}{NAME_SUFFIX}", &prefix[..prefix.floor_char_boundary(kept)]);
        default(metadata, "name", name);
    }
    // An object exported from a cluster keeps its uid, so that it is judged as if it were applied there again.
    if label_value(metadata.get("uid").text()).is_err() {
        metadata.remove("uid");
    }
    default(metadata, "uid", UID);
    // CEL has no clock, so policies read this field as the present time.
    default(metadata, "creationTimestamp", format!("{now:.0}"));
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
        // Only some versions have its status.
        "CSINode" => return,
        _ if resource.schema().fields.contains_key("status") => Value::empty_map(),
        _ => return,
    };
    object.set("status", fresh);
}

/// `matchLabelKeys` and `mismatchLabelKeys` become requirements on the values of the Pod's own labels.
fn merge_label_keys(platform: Platform, pod: &mut Value<'_>) {
    // A Pod that came with its own uid was exported from a cluster, and has these requirements already.
    if pod.at(&["metadata", "uid"]).text() != UID {
        return;
    }
    let labels = pod.at(&["metadata", "labels"]).clone();
    let merges_constraints = platform.has(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge);
    let Some(spec) = pod.get_mut("spec") else { return };
    for path in gated::AFFINITY_TERMS.into_iter().chain(merges_constraints.then_some("topologySpreadConstraints")) {
        visit(spec, path, |term| {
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
    if added.is_empty() {
        return;
    }
    let Some(selector) = term.get_mut("labelSelector") else { return };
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
        for (label, value) in labels {
            default(given, label, value);
        }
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
fn reconcile_data_sources(platform: Platform, spec: &mut Value<'_>) {
    if !platform.has(Gate::CrossNamespaceVolumeDataSource) && !spec.at(&["dataSourceRef", "namespace"]).is_null() {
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
    use porteiro_core::testing::NOW;
    use porteiro_input::testing::yaml;

    use super::*;
    use crate::apiserver::testing::{assert_prepared, resource_of};

    #[test]
    fn a_gated_field_stays_only_while_its_gate_is_on() {
        for (gate, object, field) in [
            (Gate::HostnameOverride, "{apiVersion: v1, kind: Pod, spec: {hostnameOverride: a}}", "hostnameOverride"),
            (
                Gate::CoordinatedLeaderElection,
                "{apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {strategy: a}}",
                "strategy",
            ),
        ] {
            let keeps_field = |platform| {
                let mut object = yaml(object);
                prepare_for_create(platform, resource_of(&object), &mut object, NOW);
                !object.at(&["spec", field]).is_null()
            };
            assert!(keeps_field(Platform::default().with_gate(gate)), "{gate:?}");
            assert!(!keeps_field(Platform::default().with_gate(Gate::EnvFiles)), "{gate:?}");
        }
    }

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
        let created = "metadata.creationTimestamp = '2026-01-01T00:00:00Z'";
        assert_prepared("v1", "Service", "{}", &["metadata.generation = null", created]);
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
