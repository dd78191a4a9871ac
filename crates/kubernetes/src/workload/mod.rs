//! Objects that the API server stores, but that cannot work.
//!
//! Objects are often made elsewhere, so a rule speaks only when the objects in the [`Index`] show the mistake.

mod image;
mod index;
mod references;

use porteiro_core::syntax::text::{quote, suggest};
use porteiro_core::value::Field;
use porteiro_core::{Concern, Findings, Request, Rule, Severity, Traits};

pub use self::image::{ImageReference, parse_image};
pub use self::index::{Entry, INDEXED_KINDS, Index};
use crate::catalog::Resource;

const TRAITS: Traits = Traits {
    concern: Concern::Validity,
    is_ratcheted: false,
    is_promotable: true,
    has_user_written_messages: false,
    tracks_unknown_values: false,
    yields_to_shape_faults: true,
};

pub const RULES: &[&Rule] = &[
    &IMAGE,
    &UNKNOWN_PORT,
    &LONG_NAME,
    &references::MISSING_KEY,
    &references::SELECTS_NOTHING,
    &references::MISSING_TARGET,
];

const IMAGE: Rule = Rule {
    id: "workload/image",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "An image reference that is malformed, such as `nginx::1.27` or one with capitals in its path.",
    why: "The Pod is created, and stays in `InvalidImageName`.",
    fix: "Write `[HOST/]PATH[:TAG][@DIGEST]`.",
};

const UNKNOWN_PORT: Rule = Rule {
    id: "workload/unknown-port",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A probe or Service that names a port which its containers do not have, or an Ingress that names one which its Service does not have.",
    why: "The probe never succeeds, or the traffic reaches nothing.",
    fix: "Correct the name or number, or add the port.",
};

const LONG_NAME: Rule = Rule {
    id: "workload/long-name",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A StatefulSet whose name has more than 52 characters.",
    why: "Its Pods get a label with that name and a hash, and a label's value has at most 63 characters. No Pod is created.",
    fix: "Shorten the name.",
};

/// 63 for a label's value, less a dash and a hash of ten characters.
const LONGEST_STATEFUL_SET_NAME: usize = 52;

/// `request`'s object has been defaulted.
pub fn check(resource: &Resource, request: &Request<'_>, index: &Index, findings: &mut Findings) {
    if !resource.is_builtin() {
        return;
    }
    let (object, neighbours) = (request.root(), index.in_namespace(request.namespace));
    if let Some(path) = resource.pod_spec_path() {
        let spec = path.split('.').fold(object, Field::field);
        for container in containers(spec) {
            image::check(container.field("image"), findings);
            probe_ports(container, findings);
        }
        references::keys(spec, neighbours, findings);
    }
    let name = object.field("metadata").field("name");
    match &*resource.kind {
        "StatefulSet" if name.text().len() > LONGEST_STATEFUL_SET_NAME => {
            let message = format!(
                "is too long for the labels of its Pods, so none can be created; use at most {LONGEST_STATEFUL_SET_NAME} characters"
            );
            findings.add(&LONG_NAME, name, message);
        }
        "Service" => references::service(object, neighbours, findings),
        "Ingress" => references::ingress(object.field("spec"), neighbours, findings),
        "HorizontalPodAutoscaler" => {
            references::autoscaler(object.field("spec").field("scaleTargetRef"), neighbours, findings)
        }
        _ => {}
    }
}

fn containers(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    spec.field("containers").items().chain(spec.field("initContainers").items())
}

/// The kubelet looks a name up only in the container's own ports.
fn probe_ports(container: Field<'_>, findings: &mut Findings) {
    let ports = container.field("ports");
    let names = || ports.items().filter_map(|port| port.field("name").as_str());
    let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|name| container.field(name));
    let hooks = ["postStart", "preStop"].map(|name| container.field("lifecycle").field(name));
    for port in probes
        .into_iter()
        .chain(hooks)
        .flat_map(|owner| ["httpGet", "tcpSocket"].map(|action| owner.field(action).field("port")))
    {
        if let Some(name) = port.as_str().filter(|name| names().all(|known| known != *name) && !ports.holds_unknown()) {
            let advice = suggest(name, names(), "give one of its ports that name, or write the number");
            findings.add(&UNKNOWN_PORT, port, format!("this container has no port named {}; {advice}", quote(name)));
        }
    }
}

#[cfg(test)]
mod tests {
    use porteiro_input::parse_yaml;

    use super::*;
    use crate::apiserver::testing::{assert_findings, resource_of};

    const NEIGHBOURS: &str = "
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, data: {a: b}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: twice}, binaryData: {c: ZA==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: filled-in-later}}
---
{apiVersion: v1, kind: Service, metadata: {name: store}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: store}, spec: {template: {metadata: {labels: {app: store, tier: front}},
  spec: {containers: [{ports: [{name: http}]}]}}}}";

    fn assert_cases(kind: &str, base: &str, cases: &str) {
        let mut index = Index::default();
        for object in parse_yaml(NEIGHBOURS).unwrap() {
            index.extend(Entry::of(resource_of(&object), "default", &object));
        }
        assert_findings(kind, base, cases, |resource, request, findings| check(resource, request, &index, findings));
    }

    #[test]
    fn pods() {
        let cases = "
            image = 'nginx::1.27'
            ports = [{name: http, containerPort: 80}] & readinessProbe = {tcpSocket: {port: htpp}} => readinessProbe.tcpSocket.port
            env = [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: mood}}}] => env[0].valueFrom.configMapKeyRef.key
            env = [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: mood, optional: true}}}] => ok
            env = [{name: A, valueFrom: {configMapKeyRef: {name: twice, key: c}}}] => ok
            env = [{name: A, valueFrom: {configMapKeyRef: {name: elsewhere, key: a}}}] => ok
            env = [{name: A, valueFrom: {secretKeyRef: {name: filled-in-later, key: a}}}] => ok
            /spec.template.spec.volumes = [{name: a, configMap: {name: settings, items: [{key: z, path: a}]}}] => /spec.template.spec.volumes[0].configMap.items[0].key";
        assert_cases("Deployment", "spec.template.spec.containers[0]", cases);
        assert_cases("StatefulSet", "metadata", &format!("name = {} => ok\nname = {}", "a".repeat(52), "a".repeat(53)));
    }

    #[test]
    fn services() {
        assert_cases(
            "Service",
            "spec",
            "
            ports = [{port: 80, targetPort: http}] & selector = {app: store} => ok
            ports = [{port: 80, targetPort: web}] & selector = {app: store} => ports[0].targetPort
            selector = {app: stroe}
            /metadata.name = store & selector = {app: shop, tier: front}
            selector = {app: database} => ok",
        );
    }

    #[test]
    fn ingresses_and_autoscalers() {
        assert_cases(
            "Ingress",
            "spec.defaultBackend",
            "
            service = {name: store, port: {number: 80}} => ok
            service = {name: store, port: {number: 8080}} => service.port.number
            service = {name: store, port: {name: htp}} => service.port.name
            service = {name: elsewhere, port: {number: 8080}} => ok",
        );
        assert_cases(
            "HorizontalPodAutoscaler",
            "spec.scaleTargetRef",
            "
            name = store => ok
            name = stor
            name = store & kind = StatefulSet
            name = elsewhere => ok",
        );
    }
}
