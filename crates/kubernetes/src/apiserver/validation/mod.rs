//! The API server's validation of an object being created or updated.
//!
//! Each family of kinds has a file, with a function for each kind that takes the whole object. The
//! object has been defaulted, so the zero values that Go cannot tell from an absent field have been removed.

mod admission;
mod autoscaling;
mod batch;
mod checker;
mod cluster;
mod config;
mod crd;
mod custom;
mod devices;
mod endpoints;
mod events;
mod expressions;
mod flow_control;
mod forms;
mod ingress;
mod metadata;
mod network_policy;
mod pod;
mod quota;
mod rbac;
mod selectors;
mod service;
mod storage;
mod update;
mod volume_sources;
mod webhooks;
mod workloads;

pub(super) use checker::INVALID;
use checker::{Checker, Form, UNSUPPORTED};
use hashbrown::HashSet;
use porteiro_core::syntax::names::{dns_label, dns_subdomain};
use porteiro_core::value::{Field, FieldPath, Value};
use porteiro_core::{Basis, Concern, Findings, Operation, Origin, Request, Rule, RuleId};
pub use update::{IMMUTABLE, fixed_fields};

use super::is_exported;
use crate::Platform;
use crate::catalog::Resource;

type Validator = fn(&mut Checker<'_>, Field<'_>);

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [checker::RULES, update::RULES].into_iter().flatten().copied()
}

/// Whether the rule is about the object itself, and not about a change to it.
pub fn is_rule_of_creation(id: &RuleId) -> bool {
    checker::RULES.iter().any(|rule| id.is(rule))
}

/// Reports everything that the API server would refuse in `request`'s object.
///
/// For a partial object, reports only faults in the values that are present.
pub fn validate(platform: Platform, resource: &Resource, request: &Request<'_>, findings: &mut Findings) {
    let check = &mut Checker::new(platform, findings);
    if resource.is_builtin() {
        builtin(check, resource, request.root());
    } else {
        custom::resource(check, resource, request.root(), request.old_object);
    }
    if request.operation == Operation::Update {
        // A stored object has its name, so the prefix is of no more interest.
        let prefix = FieldPath::of(&["metadata", "generateName"]);
        check
            .findings
            .list_mut()
            .retain(|finding| finding.path != prefix || finding.rule.traits().concern == Concern::Shape);
        if is_exported(request.old_object) {
            drop_faults_of_stored(check, resource, request.old_object);
        }
        update::check(check, resource, request.root(), request.old_object);
    }
    super::warn_only_of_unvalidated(platform, resource, findings.list_mut());
    if request.origin == Origin::Partial {
        findings.list_mut().retain(|finding| {
            let is_about_value = finding.rule.is(&INVALID) || finding.rule.is(&UNSUPPORTED);
            // A patch has not been decoded, so it still has the zero values that Go would take for absent.
            is_about_value && !(resource.is_builtin() && is_zero(finding.path.select(request.object)))
        });
    }
}

fn builtin(check: &mut Checker<'_>, resource: &Resource, object: Field<'_>) {
    let Some((name_form, validator)) = rules_of(check.platform, resource) else { return };
    metadata::object(check, object.field("metadata"), name_form);
    if has_strict_finalizers(resource) {
        check.items_form(object.field("metadata").field("finalizers"), metadata::standard_finalizer);
    }
    validator(check, object);
}

/// A cluster holds this object. So what its creation would be refused for was added later, as an ephemeral container is,
/// or dates from an older server, and newer ones let such values stay.
fn drop_faults_of_stored(check: &mut Checker<'_>, resource: &Resource, stored: &Value<'_>) {
    // The cluster knows a field that it holds, whatever the schema here says.
    check
        .findings
        .list_mut()
        .retain(|finding| finding.basis != Basis::Presence || finding.path.select(stored).is_null());
    let mut old = Findings::default();
    if resource.is_builtin() {
        builtin(&mut Checker::new(check.platform, &mut old), resource, Field::root(stored));
    }
    let old: HashSet<_> = old.list().iter().map(|finding| (&finding.path.0, &finding.message)).collect();
    check.findings.list_mut().retain(|finding| !old.contains(&(&finding.path.0, &finding.message)));
}

fn is_zero(value: &Value<'_>) -> bool {
    matches!(value, Value::Bool(false) | Value::Int(0)) || value.as_str() == Some("")
}

/// The form of a kind's names, and its other rules. Kinds that are never stored, such as reviews, have none.
fn rules_of(platform: Platform, resource: &Resource) -> Option<(Form, Validator)> {
    let nothing_more: Validator = |_, _| {};
    Some(match resource.kind.as_ref() {
        "Pod" => (dns_subdomain, pod::pod),
        "PodTemplate" => (dns_subdomain, workloads::pod_template),
        "Deployment" => (dns_subdomain, workloads::deployment),
        "StatefulSet" => (dns_label, workloads::stateful_set),
        "DaemonSet" => (dns_subdomain, workloads::daemon_set),
        "ReplicaSet" => (dns_subdomain, workloads::replica_set),
        "ReplicationController" => (dns_subdomain, workloads::replication_controller),
        "ControllerRevision" => (dns_subdomain, workloads::controller_revision),
        "Job" => (dns_subdomain, batch::job),
        "CronJob" => (dns_subdomain, batch::cron_job),
        "HorizontalPodAutoscaler" => (dns_subdomain, autoscaling::autoscaler),
        "PodDisruptionBudget" => (forms::path_segment, autoscaling::disruption_budget),
        "Service" => (service::name_form(platform), service::service),
        "Endpoints" => (dns_subdomain, endpoints::endpoints),
        "EndpointSlice" => (dns_subdomain, endpoints::endpoint_slice),
        "ServiceCIDR" => (dns_subdomain, endpoints::service_cidr),
        "IPAddress" => (forms::canonical_ip, endpoints::ip_address),
        "Ingress" => (dns_subdomain, ingress::ingress),
        "IngressClass" => (dns_subdomain, ingress::ingress_class),
        "NetworkPolicy" => (dns_subdomain, network_policy::network_policy),
        "ConfigMap" => (dns_subdomain, config::config_map),
        "Secret" => (dns_subdomain, config::secret),
        "ResourceQuota" => (dns_subdomain, quota::resource_quota),
        "LimitRange" => (dns_subdomain, quota::limit_range),
        "PersistentVolume" => (dns_subdomain, storage::volume),
        "PersistentVolumeClaim" => (dns_subdomain, storage::claim),
        "StorageClass" => (dns_subdomain, storage::storage_class),
        "VolumeAttributesClass" => (dns_subdomain, storage::attributes_class),
        "VolumeAttachment" => (dns_subdomain, storage::attachment),
        "CSIDriver" => (dns_subdomain, storage::csi_driver),
        "CSINode" => (dns_subdomain, storage::csi_node),
        "CSIStorageCapacity" => (dns_subdomain, storage::capacity),
        "Role" => (forms::path_segment, rbac::role),
        "ClusterRole" => (forms::path_segment, rbac::cluster_role),
        "RoleBinding" => (forms::path_segment, rbac::role_binding),
        "ClusterRoleBinding" => (forms::path_segment, rbac::cluster_role_binding),
        "Namespace" => (dns_label, cluster::namespace),
        "Node" => (dns_subdomain, cluster::node),
        "Lease" => (dns_subdomain, cluster::lease),
        "PriorityClass" => (dns_subdomain, cluster::priority_class),
        "RuntimeClass" => (dns_subdomain, cluster::runtime_class),
        "APIService" => (forms::path_segment, cluster::api_service),
        "CertificateSigningRequest" => (forms::path_segment, cluster::signing_request),
        "FlowSchema" => (dns_subdomain, flow_control::flow_schema),
        "PriorityLevelConfiguration" => (dns_subdomain, flow_control::priority_level),
        "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" => (dns_subdomain, webhooks::configuration),
        "ValidatingAdmissionPolicy" => (dns_subdomain, admission::validating_policy),
        "ValidatingAdmissionPolicyBinding" => (dns_subdomain, admission::validating_binding),
        "MutatingAdmissionPolicy" => (dns_subdomain, admission::mutating_policy),
        "MutatingAdmissionPolicyBinding" => (dns_subdomain, admission::binding),
        "CustomResourceDefinition" => (dns_subdomain, crd::definition),
        "DeviceClass" => (dns_subdomain, devices::device_class),
        "ResourceClaim" => (dns_subdomain, devices::claim),
        "ResourceClaimTemplate" => (dns_subdomain, devices::claim_template),
        "Binding" => (forms::path_segment, cluster::binding),
        "ComponentStatus" => (forms::path_segment, cluster::component_status),
        "ServiceAccount" | "ResourceSlice" => (dns_subdomain, nothing_more),
        "Event" if resource.group.is_empty() => (forms::path_segment, events::core_event),
        "Event" => (dns_subdomain, events::event),
        _ => return None,
    })
}

/// The kinds of these groups refuse a finalizer that has no domain; the others only warn.
fn has_strict_finalizers(resource: &Resource) -> bool {
    let group = resource.group.strip_suffix(".k8s.io").unwrap_or(&resource.group);
    let is_strict = matches!(
        group,
        "" | "apps"
            | "autoscaling"
            | "batch"
            | "discovery"
            | "flowcontrol.apiserver"
            | "networking"
            | "rbac.authorization"
            | "resource"
            | "scheduling"
            | "storage"
    );
    is_strict && resource.kind != "Event"
}

#[cfg(test)]
mod tests {
    use porteiro_core::testing::NOW;
    use porteiro_core::value::{FieldPath, Value};
    use porteiro_core::{Findings, Origin, Request};
    use porteiro_input::testing::yaml;

    use crate::Platform;
    use crate::apiserver::apply_defaults;
    use crate::apiserver::testing::{EXAMPLES, judge, resource_of, slot};

    fn paths_inside(value: &Value<'_>, path: &FieldPath) -> Vec<FieldPath> {
        let members = value.entries().map(|(name, member)| (path.clone().field(name), member));
        let items = value.items().iter().enumerate().map(|(at, item)| (path.clone().index(at), item));
        members.chain(items).flat_map(|(path, child)| [paths_inside(child, &path), vec![path]].concat()).collect()
    }

    #[test]
    fn every_example_is_accepted() {
        assert!(EXAMPLES.len() >= 30);
        for example in EXAMPLES.iter() {
            let findings = judge(resource_of(example), example.clone());
            assert!(findings.is_empty(), "{}: {findings:#?}", example.get("kind"));
        }
    }

    #[test]
    fn a_patch_may_clear_a_field_with_its_zero_value() {
        let patch = yaml(
            "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: '', ports: [{port: 70000, nodePort: 0}]}}",
        );
        let mut findings = Findings::default();
        super::validate(
            Platform::default(),
            resource_of(&patch),
            &Request::create(Origin::Partial, &patch, "", "", NOW),
            &mut findings,
        );
        let paths: Vec<_> = findings.list().iter().map(|finding| finding.path.to_string()).collect();
        assert_eq!(paths, ["spec.ports[0].port"]);
    }

    #[test]
    fn any_value_anywhere_is_defaulted_once_and_judged() {
        let oddities = yaml("[null, '', é/é, -1, 9223372036854775807, true, {}, [null]]");
        for example in EXAMPLES.iter() {
            let resource = resource_of(example);
            for path in paths_inside(example, &FieldPath::default()) {
                for oddity in oddities.items() {
                    let mut once = example.clone();
                    *slot(&mut once, &path) = oddity.clone();
                    apply_defaults(resource, &mut once);
                    let mut twice = once.clone();
                    apply_defaults(resource, &mut twice);
                    assert_eq!(once, twice, "{}: {path} = {oddity}", resource.kind);
                    assert!(
                        judge(resource, once).iter().all(|finding| finding.rule.as_str().starts_with("apiserver/"))
                    );
                }
            }
        }
    }

    /// The engine withdraws a finding that rests on an unknown value, so each must say that it does.
    #[test]
    fn a_finding_caused_by_an_unknown_value_names_it() {
        let mut failures = Vec::new();
        for example in EXAMPLES.iter() {
            let is_scalar = |path: &FieldPath| !matches!(path.select(example), Value::Map(_) | Value::List(_));
            for path in paths_inside(example, &FieldPath::default()).into_iter().filter(is_scalar) {
                let (resource, mut object) = (resource_of(example), example.clone());
                *slot(&mut object, &path) = Value::unknown();
                let findings = judge(resource, object.clone());
                apply_defaults(resource, &mut object);
                crate::apiserver::prepare_for_create(Platform::default(), resource, &mut object, NOW);
                let standing = findings.iter().filter(|finding| {
                    !finding.related.iter().chain([&finding.path]).any(|path| path.select(&object).holds_unknown())
                });
                failures.extend(standing.map(|finding| format!("{} {path}: {}", resource.kind, finding.path)));
            }
        }
        assert!(failures.is_empty(), "{failures:#?}");
    }
}
