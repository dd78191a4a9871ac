//! The fields that the server drops, unchecked, while their feature gate is off.

use porteiro_core::value::Value;

use super::edit::{remove_at, remove_path, visit, visit_containers};
use crate::{Gate, Platform};

/// The kind, and the dotted path of the field.
const IN_OBJECTS: [(Gate, &str, &str); 17] = [
    (Gate::CoordinatedLeaderElection, "Lease", "spec.preferredHolder"),
    (Gate::CoordinatedLeaderElection, "Lease", "spec.strategy"),
    (Gate::CustomResourceFieldSelectors, "CustomResourceDefinition", "spec.versions.selectableFields"),
    (Gate::DRAConsumableCapacity, "ResourceClaim", "spec.devices.requests.exactly.capacity"),
    (Gate::DRAConsumableCapacity, "ResourceClaim", "spec.devices.requests.firstAvailable.capacity"),
    (Gate::DRAConsumableCapacity, "ResourceClaimTemplate", "spec.spec.devices.requests.exactly.capacity"),
    (Gate::DRAConsumableCapacity, "ResourceClaimTemplate", "spec.spec.devices.requests.firstAvailable.capacity"),
    (Gate::HPAConfigurableTolerance, "HorizontalPodAutoscaler", "spec.behavior.scaleDown.tolerance"),
    (Gate::HPAConfigurableTolerance, "HorizontalPodAutoscaler", "spec.behavior.scaleUp.tolerance"),
    (Gate::JobManagedBy, "Job", "spec.managedBy"),
    (Gate::JobSuccessPolicy, "Job", "spec.successPolicy"),
    (Gate::MaxUnavailableStatefulSet, "StatefulSet", "spec.updateStrategy.rollingUpdate.maxUnavailable"),
    (Gate::MutableCSINodeAllocatableCount, "CSIDriver", "spec.nodeAllocatableUpdatePeriodSeconds"),
    (Gate::PreferSameTrafficDistribution, "EndpointSlice", "endpoints.hints.forNodes"),
    (Gate::ServiceTrafficDistribution, "Service", "spec.trafficDistribution"),
    (Gate::VolumeAttributesClass, "PersistentVolume", "spec.volumeAttributesClassName"),
    (Gate::VolumeAttributesClass, "PersistentVolumeClaim", "spec.volumeAttributesClassName"),
];

const IN_POD_SPECS: [(Gate, &str); 8] = [
    (Gate::ClusterTrustBundleProjection, "volumes.projected.sources.clusterTrustBundle"),
    (Gate::DynamicResourceAllocation, "resourceClaims"),
    (Gate::HostnameOverride, "hostnameOverride"),
    (Gate::PodCertificateRequest, "volumes.projected.sources.podCertificate"),
    (Gate::PodLevelResources, "resources"),
    (Gate::SELinuxChangePolicy, "securityContext.seLinuxChangePolicy"),
    (Gate::SupplementalGroupsPolicy, "securityContext.supplementalGroupsPolicy"),
    (Gate::UserNamespacesSupport, "hostUsers"),
];

const IN_CONTAINERS: [(Gate, &str); 5] = [
    (Gate::ContainerRestartRules, "restartPolicyRules"),
    (Gate::DynamicResourceAllocation, "resources.claims"),
    (Gate::EnvFiles, "env.valueFrom.fileKeyRef"),
    (Gate::InPlacePodVerticalScaling, "resizePolicy"),
    (Gate::RecursiveReadOnlyMounts, "volumeMounts.recursiveReadOnly"),
];

/// The paths in a Pod's spec.
pub const AFFINITY_TERMS: [&str; 4] = [
    "affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution",
    "affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm",
    "affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution",
    "affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.podAffinityTerm",
];

pub fn drop_from_object(platform: Platform, kind: &str, object: &mut Value<'_>) {
    drop_disabled(
        platform,
        object,
        IN_OBJECTS.iter().filter(|row| row.1 == kind).map(|(gate, _, path)| (*gate, *path)),
    );
}

/// Image volumes stay even when their gate is off, since dropping them would renumber the lists that findings point
/// into. Validation skips them instead.
pub fn drop_from_pod_spec(platform: Platform, spec: &mut Value<'_>) {
    drop_disabled(platform, spec, IN_POD_SPECS);
    visit_containers(spec, |container| {
        drop_disabled(platform, container, IN_CONTAINERS);
        if !platform.has(Gate::ContainerStopSignals) {
            drop_stop_signal(container);
        }
        if !platform.has(Gate::ProcMountType) {
            visit(container, "securityContext.procMount", |mount| *mount = "Default".into());
        }
    });
    if !platform.has(Gate::MatchLabelKeysInPodAffinity) {
        for terms in AFFINITY_TERMS {
            ["matchLabelKeys", "mismatchLabelKeys"].iter().for_each(|keys| remove_at(spec, terms, keys));
        }
    }
    // Earlier versions refuse these instead.
    if !platform.has(Gate::ContainerRestartRules) && platform.minor() >= 34 {
        drop_restart_policies(spec);
    }
}

fn drop_disabled(platform: Platform, value: &mut Value<'_>, fields: impl IntoIterator<Item = (Gate, &'static str)>) {
    for (_, path) in fields.into_iter().filter(|(gate, _)| !platform.has(*gate)) {
        remove_path(value, path);
    }
}

/// Only a sidecar keeps its own.
fn drop_restart_policies(spec: &mut Value<'_>) {
    remove_at(spec, "containers", "restartPolicy");
    visit(spec, "initContainers", |container| {
        let policy = container.get("restartPolicy");
        if policy.text() != "Always" && !policy.is_unknown() {
            container.remove("restartPolicy");
        }
    });
}

fn drop_stop_signal(container: &mut Value<'_>) {
    let Some(lifecycle) = container.get_mut("lifecycle") else { return };
    if lifecycle.remove("stopSignal").is_some() && lifecycle.entries().next().is_none() {
        container.remove("lifecycle");
    }
}
