//! What the rules need to know of other objects: names, keys, labels and ports, and no values.

use std::sync::LazyLock;

use hashbrown::HashMap;
use porteiro_core::value::{Field, Value, is_unknown_text};

use super::containers;
use crate::catalog::Resource;

pub const INDEXED_KINDS: [&str; 11] = [
    "ConfigMap",
    "Secret",
    "Service",
    "Pod",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "CronJob",
];

#[derive(Default)]
pub struct Index(HashMap<String, Namespace>);

/// Several overlays or clusters may each have an object of one name. A reference holds if it holds for any of them.
#[derive(Default)]
pub struct Namespace {
    pub(super) entries: Vec<Entry>,
    by_name: HashMap<String, Vec<usize>>,
    by_label: HashMap<(String, String), Vec<usize>>,
    /// A workload's labels are not known, so any selector may match it.
    pub(super) has_unknown_labels: bool,
}

pub struct Entry {
    namespace: String,
    pub(super) kind: &'static str,
    pub(super) name: String,
    /// A ConfigMap's or Secret's keys, a Service's port names and numbers, or a workload's port names.
    pub(super) members: Vec<String>,
    /// Those of a workload's Pods.
    pub(super) labels: Vec<(String, String)>,
    /// Something may add to it, so nothing can be called missing.
    pub is_open: bool,
}

impl Entry {
    /// `None` for a kind that no rule refers to.
    pub fn of(resource: &Resource, namespace: &str, object: &Value<'_>) -> Option<Entry> {
        let kind = INDEXED_KINDS.into_iter().find(|kind| resource.is_builtin() && resource.kind == *kind)?;
        let object = Field::root(object);
        let text = |field: Field<'_>| field.as_str().map(str::to_owned).or_else(|| Some(field.as_i64()?.to_string()));
        let (mut members, mut labels) = (Vec::new(), Vec::new());
        let is_open;
        if let Some(template) = resource.pod_template(object) {
            let ports = containers(template.field("spec")).flat_map(|container| container.field("ports").items());
            members.extend(ports.filter_map(|port| text(port.field("name"))));
            let written = template.field("metadata").field("labels");
            labels.extend(written.entries().map(|(key, value)| (key.to_owned(), value.text().to_owned())));
            is_open = written.holds_unknown();
        } else if kind == "Service" {
            let ports = object.field("spec").field("ports").items();
            members.extend(ports.flat_map(|port| [port.field("name"), port.field("port")]).filter_map(text));
            is_open = object.field("spec").field("type").text() == "ExternalName";
        } else {
            let maps = ["data", "binaryData", "stringData"].map(|name| object.field(name));
            members.extend(maps.into_iter().flat_map(Field::entries).map(|(key, _)| key.to_owned()));
            // A controller fills in an empty one, and a token.
            is_open = members.is_empty() || object.field("type").text() == "kubernetes.io/service-account-token";
        }
        let is_open = is_open || members.iter().any(|member| is_unknown_text(member));
        members.sort_unstable();
        let name = object.field("metadata").field("name").text().to_owned();
        Some(Entry { namespace: namespace.to_owned(), kind, name, members, labels, is_open })
    }

    pub(super) fn is_workload(&self) -> bool {
        !matches!(self.kind, "ConfigMap" | "Secret" | "Service")
    }

    pub(super) fn may_have(&self, member: &str) -> bool {
        self.is_open || self.members.binary_search_by(|own| own.as_str().cmp(member)).is_ok()
    }

    pub(super) fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }
}

impl Extend<Entry> for Index {
    fn extend<I: IntoIterator<Item = Entry>>(&mut self, entries: I) {
        for mut entry in entries {
            let namespace = self.0.entry(std::mem::take(&mut entry.namespace)).or_default();
            let at = namespace.entries.len();
            namespace.by_name.entry_ref(&entry.name).or_default().push(at);
            entry.labels.iter().for_each(|label| namespace.by_label.entry(label.clone()).or_default().push(at));
            namespace.has_unknown_labels |= entry.is_workload() && entry.is_open;
            namespace.entries.push(entry);
        }
    }
}

impl Index {
    pub(super) fn in_namespace(&self, name: &str) -> &Namespace {
        static EMPTY: LazyLock<Namespace> = LazyLock::new(Namespace::default);
        self.0.get(name).unwrap_or(&EMPTY)
    }
}

impl Namespace {
    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Entry> + Clone + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|at| &self.entries[*at])
    }

    /// The workloads whose Pods have all of these labels.
    pub(super) fn selected<'n>(&'n self, selector: &'n [(&str, &str)]) -> impl Iterator<Item = &'n Entry> + Clone {
        let with_label = |(key, value): &(&str, &str)| {
            self.by_label.get(&((*key).to_owned(), (*value).to_owned())).map_or(&[][..], Vec::as_slice)
        };
        let rarest = selector.iter().map(with_label).min_by_key(|positions| positions.len()).unwrap_or_default();
        let candidates = rarest.iter().map(|at| &self.entries[*at]);
        candidates.filter(|entry| selector.iter().all(|(key, value)| entry.label(key) == Some(value)))
    }
}
