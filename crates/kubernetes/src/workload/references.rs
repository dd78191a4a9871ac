//! References from one object to another in its namespace.

use porteiro_core::syntax::text::{nearest, one_of, quote, suggest};
use porteiro_core::value::Field;
use porteiro_core::{Findings, Rule, Severity};

use super::index::{Entry, Namespace};
use super::{TRAITS, UNKNOWN_PORT, containers};

pub const MISSING_KEY: Rule = Rule {
    id: "workload/missing-key",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A variable or a volume that needs a key which its ConfigMap or Secret, among the inputs, does not have.",
    why: "The container does not start.",
    fix: "Correct the key, add it, or set `optional: true`.",
};

pub const SELECTS_NOTHING: Rule = Rule {
    id: "workload/selects-nothing",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A Service that selects no known workload, where one has the Service's name or nearly its labels.",
    why: "The Service has no endpoints.",
    fix: "Make the selector and the labels of the Pod template agree.",
};

pub const MISSING_TARGET: Rule = Rule {
    id: "workload/missing-target",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "An autoscaler whose target is not among the inputs, where a workload has nearly that name, or that name and another kind.",
    why: "Nothing is scaled.",
    fix: "Correct `scaleTargetRef`.",
};

/// No more objects or keys than this are compared for a near name, so that time stays linear.
const MAX_CANDIDATES: usize = 200;

/// Labels that a controller gives each Pod, and that no template has.
const ADDED_LABELS: [&str; 6] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
    "pod-template-hash",
    "job-name",
    "batch.kubernetes.io/job-name",
];

/// The members of `entries`, if there are some and none of them has `member`.
fn lacking<'e>(entries: impl Iterator<Item = &'e Entry> + Clone, member: &str) -> Option<Vec<&'e str>> {
    let is_missing = entries.clone().next().is_some() && !entries.clone().any(|entry| entry.may_have(member));
    is_missing.then(|| entries.flat_map(|entry| &entry.members).map(String::as_str).take(MAX_CANDIDATES).collect())
}

pub fn keys(spec: Field<'_>, neighbours: &Namespace, findings: &mut Findings) {
    let mut need = |kind: &str, reference: Field<'_>, name: &str, key: Field<'_>| {
        let objects = neighbours.named(name).filter(|entry| entry.kind == kind);
        let is_needed = key.is_set() && reference.field("optional").as_bool() != Some(true);
        if let Some(known) = lacking(objects, key.text()).filter(|_| is_needed) {
            let advice = suggest(key.text(), known, "add it there, or set optional: true");
            findings.add(
                &MISSING_KEY,
                key,
                format!("the {kind} {} has no key {}; {advice}", quote(name), quote(key.text())),
            );
        }
    };
    for variable in containers(spec).flat_map(|container| container.field("env").items()) {
        for (kind, field) in [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")] {
            let reference = variable.field("valueFrom").field(field);
            need(kind, reference, reference.field("name").text(), reference.field("key"));
        }
    }
    let volumes = spec.field("volumes").items();
    for source in
        volumes.flat_map(|volume| std::iter::once(volume).chain(volume.field("projected").field("sources").items()))
    {
        for (kind, reference) in [("ConfigMap", source.field("configMap")), ("Secret", source.field("secret"))] {
            let name = reference.field("secretName").as_str().unwrap_or(reference.field("name").text());
            reference.field("items").items().for_each(|item| need(kind, reference, name, item.field("key")));
        }
    }
}

pub fn service(service: Field<'_>, neighbours: &Namespace, findings: &mut Findings) {
    let spec = service.field("spec");
    let written = spec.field("selector");
    let labels = written.entries().map(|(key, value)| (key, value.text()));
    let selector: Vec<(&str, &str)> = labels.filter(|(key, _)| !ADDED_LABELS.contains(key)).collect();
    if selector.is_empty()
        || written.holds_unknown()
        || neighbours.has_unknown_labels
        || spec.field("type").text() == "ExternalName"
    {
        return;
    }
    let selected = neighbours.selected(&selector);
    if selected.clone().next().is_none() {
        if let Some(difference) = near_miss(service.field("metadata").field("name").text(), &selector, neighbours) {
            findings.add(
                &SELECTS_NOTHING,
                written,
                format!("selects no known Pod; {difference}, so correct one of the two"),
            );
        }
        return;
    }
    for target in spec.field("ports").items().map(|port| port.field("targetPort")) {
        if let Some(known) = target.as_str().and_then(|name| lacking(selected.clone(), name)) {
            let advice = suggest(target.text(), known, "give a container's port that name, or write the number");
            findings.add(
                &UNKNOWN_PORT,
                target,
                format!("the selected Pods have no port named {}; {advice}", quote(target.text())),
            );
        }
    }
}

/// How the workload that a Service was surely meant for differs from its selector.
fn near_miss(name: &str, selector: &[(&str, &str)], neighbours: &Namespace) -> Option<String> {
    let describe = |workload: &Entry| {
        let mut differing = selector.iter().filter(|(key, value)| workload.label(key) != Some(value));
        let (key, value) = differing.next()?;
        let near_key =
            || nearest(key, workload.labels.iter().filter(|(_, own)| own == value).map(|(key, _)| key.as_str()));
        let is_typo = |own: &&str| nearest(value, [*own]).is_some() && !are_siblings(own, value);
        let is_near =
            differing.next().is_none() && (workload.label(key).filter(is_typo).is_some() || near_key().is_some());
        let owner = format!("the Pods of the {} {}", workload.kind, quote(&workload.name));
        match (workload.label(key), near_key()) {
            _ if !is_near && workload.name != name => None,
            (Some(own), _) => Some(format!("{owner} have {key}: {}", quote(own))),
            (None, Some(near)) => Some(format!("{owner} have the label {near}, and not {key}")),
            // An operator or the program itself may add this one, as for a leader.
            (None, None) if selector.iter().any(|(key, value)| workload.label(key) == Some(value)) => None,
            (None, None) => Some(format!("{owner} have no label {key}")),
        }
    };
    let is_serving = |entry: &&Entry| entry.is_workload() && !matches!(entry.kind, "Job" | "CronJob");
    neighbours.named(name).chain(neighbours.entries.iter().take(MAX_CANDIDATES)).filter(is_serving).find_map(describe)
}

/// Names such as `worker-a` and `worker-eu`, or `db1` and `db2`, are near each other with no typo.
fn are_siblings(one: &str, other: &str) -> bool {
    let stem = |name: &str| {
        let without_suffix =
            name.rsplit_once('-').filter(|(_, suffix)| suffix.len() <= 2).map_or(name, |(stem, _)| stem);
        without_suffix.replace(|letter: char| letter.is_ascii_digit(), "")
    };
    stem(one) == stem(other)
}

pub fn ingress(spec: Field<'_>, neighbours: &Namespace, findings: &mut Findings) {
    let paths = spec.field("rules").items().flat_map(|rule| rule.field("http").field("paths").items());
    for service in paths
        .map(|path| path.field("backend"))
        .chain([spec.field("defaultBackend")])
        .map(|backend| backend.field("service"))
    {
        let name = service.field("name").text();
        for (_, port) in service.field("port").entries() {
            let wanted = port.as_str().map_or_else(|| port.to_string(), str::to_owned);
            let services = neighbours.named(name).filter(|entry| entry.kind == "Service");
            // The AWS Load Balancer Controller reads this name as an instruction.
            if let Some(mut known) = lacking(services, &wanted).filter(|_| wanted != "use-annotation") {
                known.retain(|known| known.parse::<u16>().is_ok() == port.as_i64().is_some());
                known.dedup();
                let advice = if known.is_empty() {
                    "add that port to it".to_owned()
                } else {
                    format!("use {}", one_of(known.into_iter().take(10)))
                };
                findings.add(
                    &UNKNOWN_PORT,
                    port,
                    format!("the Service {} has no port {wanted}; {advice}", quote(name)),
                );
            }
        }
    }
}

pub fn autoscaler(target: Field<'_>, neighbours: &Namespace, findings: &mut Findings) {
    let (kind, name) = (target.field("kind"), target.field("name"));
    let scalable = |entry: &&Entry| matches!(entry.kind, "Deployment" | "StatefulSet" | "ReplicaSet");
    if !target.field("apiVersion").text().starts_with("apps/")
        || neighbours.named(name.text()).any(|entry| entry.kind == kind.text())
    {
        return;
    }
    let missing = format!("there is no {} {}", kind.text(), quote(name.text()));
    let others = neighbours
        .entries
        .iter()
        .filter(|entry| entry.kind == kind.text())
        .take(MAX_CANDIDATES)
        .map(|entry| entry.name.as_str());
    if let Some(other) = neighbours.named(name.text()).find(scalable) {
        findings.add(&MISSING_TARGET, kind, format!("{missing}; did you mean the {} of that name?", other.kind));
    } else if let Some(near) = nearest(name.text(), others).filter(|near| !are_siblings(near, name.text())) {
        findings.add(&MISSING_TARGET, name, format!("{missing}; did you mean {}?", quote(near)));
    }
}
