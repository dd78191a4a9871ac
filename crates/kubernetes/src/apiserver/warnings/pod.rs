//! Warnings about Pods and their templates.

use hashbrown::HashMap;
use porteiro_core::syntax::names::label_value;
use porteiro_core::syntax::text::quote;
use porteiro_core::value::Field;

use super::{Warner, network, storage};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

const ANNOTATIONS: [(&str, &str); 3] = [
    ("scheduler.alpha.kubernetes.io/critical-pod", "it has no effect, so use priorityClassName"),
    ("security.alpha.kubernetes.io/sysctls", "it has no effect, so use securityContext.sysctls"),
    ("security.alpha.kubernetes.io/unsafe-sysctls", "it has no effect, so use securityContext.sysctls"),
];

/// `template` is a Pod, or has a Pod's `metadata` and `spec`.
pub(super) fn template(warner: &mut Warner<'_>, template: Field<'_>) {
    let spec = template.field("spec");
    let containers = spec.field("initContainers").items().chain(spec.field("containers").items());
    annotations(warner, template, containers.clone());
    scheduling(warner, spec);
    ports(warner, containers.clone());
    for port in containers.clone().flat_map(|container| container.field("ports").items()) {
        if port.field("hostIP").is_set() && !port.field("hostPort").is_set() {
            warner.ineffective(port.field("hostIP"), "has no effect without hostPort; set that, or remove this");
        }
    }
    spec.field("volumes").items().for_each(|volume| storage::pod_volume(warner, volume));

    let resources =
        containers.flat_map(|container| ["limits", "requests"].map(|list| container.field("resources").field(list)));
    for list in resources.chain([spec.field("overhead")]) {
        ["memory", "ephemeral-storage"].iter().for_each(|name| warner.whole_bytes(list.field(name)));
    }
    for secret in spec.field("imagePullSecrets").items().filter(|secret| secret.field("name").text().is_empty()) {
        warner.ineffective(secret, "names no Secret; give it a name, or remove it");
    }
    let grace = spec.field("terminationGracePeriodSeconds");
    if grace.as_i64().is_some_and(i64::is_negative) {
        warner.ambiguous(grace, "a negative period is taken as 1; write 0 or more");
    }
    let aliases = spec.field("hostAliases").items().map(|alias| alias.field("ip"));
    aliases.chain(spec.field("dnsConfig").field("nameservers").items()).for_each(|ip| network::address(warner, ip));
}

fn annotations<'v>(warner: &mut Warner<'_>, template: Field<'v>, containers: impl Iterator<Item = Field<'v>> + Clone) {
    ANNOTATIONS.iter().for_each(|(key, advice)| warner.annotation(template, key, advice));
    let has = |owner: Field<'v>, profile: &'v str| owner.field("securityContext").field(profile).is_set();
    let lacks = |name: &str, profile: &'v str| {
        containers.clone().any(|container| container.field("name").text() == name && !has(container, profile))
    };
    let spec = template.field("spec");
    for (key, value) in template.field("metadata").field("annotations").entries() {
        let (prefix, name) = key.split_once('/').unwrap_or_default();
        let advice = match prefix {
            "seccomp.security.alpha.kubernetes.io" if name == "pod" && !has(spec, "seccompProfile") => {
                "it has no effect, so use securityContext.seccompProfile"
            }
            "container.seccomp.security.alpha.kubernetes.io" if lacks(name, "seccompProfile") => {
                "it has no effect, so use securityContext.seccompProfile"
            }
            "container.apparmor.security.beta.kubernetes.io"
                if lacks(name, "appArmorProfile") && !has(spec, "appArmorProfile") =>
            {
                "use securityContext.appArmorProfile"
            }
            _ => continue,
        };
        warner.deprecated(value, advice);
    }
}

fn scheduling(warner: &mut Warner<'_>, spec: Field<'_>) {
    warner.node_label_keys(spec.field("nodeSelector"));
    let affinity = spec.field("affinity");
    let nodes = affinity.field("nodeAffinity");
    let preferences = nodes.field(PREFERRED).items().map(|weighted| weighted.field("preference"));
    for term in nodes.field(REQUIRED).field("nodeSelectorTerms").items().chain(preferences) {
        warner.node_labels(term.field("matchExpressions"));
        let values = term.field("matchExpressions").items().flat_map(|requirement| requirement.field("values").items());
        for value in values.filter(|value| label_value(value.text()).is_err()) {
            warner.ineffective(
                value,
                format!("{} cannot be a label's value, so no node matches it; correct it", quote(value.text())),
            );
        }
    }
    let constraints = spec.field("topologySpreadConstraints").items();
    constraints
        .clone()
        .map(|constraint| constraint.field("topologyKey"))
        .for_each(|key| warner.node_label(key, key.text()));
    let terms = [affinity.field("podAffinity"), affinity.field("podAntiAffinity")].into_iter().flat_map(|pods| {
        pods.field(REQUIRED)
            .items()
            .chain(pods.field(PREFERRED).items().map(|weighted| weighted.field("podAffinityTerm")))
    });
    for term in terms.chain(constraints).filter(|term| !term.field("labelSelector").is_set() && !term.is_unknown()) {
        warner.ineffective(term.field("labelSelector"), "is missing, so this matches no Pod; add one");
    }
}

/// A Pod's containers share their ports. Two items of one container with the same key are left to `duplicate_keys`.
fn ports<'v>(warner: &mut Warner<'_>, containers: impl Iterator<Item = Field<'v>>) {
    let (mut numbers, mut names) = (HashMap::new(), HashMap::new());
    for container in containers {
        let own = container.field("name").text();
        for port in container.field("ports").items() {
            let key = (port.field("containerPort").as_i64(), port.field("protocol").text());
            let host_port = port.field("hostPort").as_i64();
            let (first, first_host_port) = *numbers.entry(key).or_insert((own, host_port));
            let maps_another_host_port = host_port.zip(first_host_port).is_some_and(|(one, other)| one != other);
            if first != own && key.0.is_some() && !maps_another_host_port {
                warner.ineffective(
                    port,
                    format!(
                        "the container {} has this port too, and a Pod's containers share their ports; change or remove one",
                        quote(first)
                    ),
                );
            }
            let name = port.field("name");
            let first = *names.entry(name.text()).or_insert(own);
            if first != own && name.is_set() {
                warner.ineffective(
                    name,
                    format!(
                        "the container {} has a port of this name too, and Services use that one; rename one",
                        quote(first)
                    ),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_warnings;

    #[test]
    fn pods() {
        assert_warnings("ReplicaSet", "spec.template.spec", "
            containers[0].resources = {limits: {memory: 256m}} => containers[0].resources.limits.memory
            containers[0].resources = {limits: {memory: 1.1Gi}} => containers[0].resources.limits.memory
            containers[0].resources = {limits: {memory: 1.5Gi}} => ok
            containers[0].env = [{name: A}, {name: B}, {name: A}] => containers[0].env[2]
            containers = [{name: a, image: a, ports: [{containerPort: 1}]}, {name: b, image: a, ports: [{containerPort: 1}]}] => containers[1].ports[0]
            initContainers = [{name: a, image: a, ports: [{containerPort: 1}]}, {name: b, image: a, ports: [{containerPort: 1}]}] => initContainers[1].ports[0]
            initContainers = [{name: a, image: a, ports: [{containerPort: 1, hostPort: 1}]}, {name: b, image: a, ports: [{containerPort: 1, hostPort: 2}]}] => ok
            nodeSelector[beta.kubernetes.io/os] = linux
            imagePullSecrets[0] = {}
            topologySpreadConstraints = [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule}] => topologySpreadConstraints[0].labelSelector
            /spec.template.metadata.annotations[seccomp.security.alpha.kubernetes.io/pod] = runtime/default
            volumes = [{name: a, gitRepo: {repository: a}}] => volumes[0].gitRepo
            volumes = [{name: a, configMap: {name: a, items: [{key: a, path: a}, {key: b, path: a/b}]}}] => volumes[0].configMap.items[1].path");
    }
}
