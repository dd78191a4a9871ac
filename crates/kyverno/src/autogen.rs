//! Rules for Pods also cover the workloads that make Pods.
//!
//! Kyverno rewrites the text of such a rule for each workload. Here the rule stays as it is, and reads the template.

use porteiro_core::value::{FieldPath, Value, is_identity};
use porteiro_core::{MatchedResource, Request, TypeName};

/// The group, the kind and the resource of each.
pub const WORKLOADS: [(&str, &str, &str); 7] = [
    ("apps", "DaemonSet", "daemonsets"),
    ("apps", "Deployment", "deployments"),
    ("apps", "ReplicaSet", "replicasets"),
    ("apps", "StatefulSet", "statefulsets"),
    ("batch", "CronJob", "cronjobs"),
    ("batch", "Job", "jobs"),
    ("", "ReplicationController", "replicationcontrollers"),
];

pub const POD: TypeName<'static> = TypeName { group: "", version: "v1", name: "Pod" };

/// A template has neither, so rules read the workload's.
const INHERITED: [&str; 2] = ["name", "namespace"];

/// Where a rule finds its Pod in the request's object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Object,
    Template,
    JobTemplate,
}

/// A request's objects, each as its [`Target::pod_view`].
pub struct PodViews<'v> {
    pub object: Value<'v>,
    pub old_object: Value<'v>,
}

impl Target {
    /// `None` unless the request is about one of the `workloads`, which are kinds.
    pub fn of_workload(request: &Request<'_>, workloads: &[String]) -> Option<Target> {
        let TypeName { group, name, .. } = request.kind;
        if !request.sub_resource.is_empty() || !workloads.iter().any(|kind| kind == name) {
            return None;
        }
        // Other projects have a Job or a Deployment too, and those have no Pod template.
        let is_namesake =
            group != "extensions" && WORKLOADS.iter().any(|(own_group, kind, _)| *kind == name && *own_group != group);
        // A Deployment whose ReplicaSet is changed does not recognise it, and makes new ones without end.
        let is_copy = name == "ReplicaSet" && !request.object.at(&["metadata", "ownerReferences"]).items().is_empty();
        (!is_namesake && !is_copy).then_some(if name == "CronJob" { Target::JobTemplate } else { Target::Template })
    }

    pub fn steps(self) -> &'static [&'static str] {
        match self {
            Target::Object => &[],
            Target::Template => &["spec", "template"],
            Target::JobTemplate => &["spec", "jobTemplate", "spec", "template"],
        }
    }

    pub fn path(self) -> FieldPath {
        FieldPath::of(self.steps())
    }

    /// Where a field of the [`Self::pod_view`] is in the workload.
    pub fn path_of(self, in_view: &FieldPath) -> FieldPath {
        if is_identity(in_view) && !in_view.is_empty() { in_view.clone() } else { self.path().join(in_view) }
    }

    pub fn find_mut<'o, 'v>(self, object: &'o mut Value<'v>) -> Option<&'o mut Value<'v>> {
        self.steps().iter().try_fold(object, |value, name| value.get_mut(name))
    }

    /// As exceptions and tests name a classic rule here.
    pub fn rule_name(self, rule: &str) -> String {
        const LONGEST: usize = 63;
        let mut name = match self {
            Target::Object => return rule.to_owned(),
            Target::Template => format!("autogen-{rule}"),
            Target::JobTemplate => format!("autogen-cronjob-{rule}"),
        };
        name.truncate(name.floor_char_boundary(LONGEST));
        name
    }

    pub fn pod_views<'v>(self, request: &Request<'v>) -> PodViews<'v> {
        PodViews { object: self.pod_view(request.object), old_object: self.pod_view(request.old_object) }
    }

    /// The workload with its template's `metadata` and `spec` in place of its own.
    pub fn pod_view<'v>(self, workload: &Value<'v>) -> Value<'v> {
        if workload.is_null() {
            return Value::Null;
        }
        let template = workload.at(self.steps());
        let mut view = Value::from(["apiVersion", "kind"].map(|name| (name, workload.get(name).clone())));
        for name in ["metadata", "spec"] {
            // A template that is unknown as a whole has unknown parts.
            view.set(name, if template.is_unknown() { template } else { template.get(name) }.clone());
        }
        if let Some(metadata) = view.or_insert("metadata", Value::empty_map) {
            let inherited = INHERITED.map(|name| (name, workload.get("metadata").get(name)));
            for (name, value) in inherited.into_iter().filter(|(_, value)| !value.is_null()) {
                metadata.or_insert(name, || value.clone());
            }
        }
        view
    }

    /// The workload with the changes that were made to its [`Self::pod_view`].
    pub fn with_view<'v>(self, workload: &Value<'v>, mut view: Value<'v>) -> Value<'v> {
        let mut changed = workload.clone();
        let Some(template) = self.find_mut(&mut changed) else { return changed };
        let mut metadata = view.remove("metadata").unwrap_or_default();
        for name in INHERITED.into_iter().filter(|name| template.get("metadata").get(name).is_null()) {
            metadata.remove(name);
        }
        if metadata.children().next().is_some() || !template.get("metadata").is_null() {
            template.set("metadata", metadata);
        }
        template.set("spec", view.remove("spec").unwrap_or_default());
        changed
    }
}

/// The same requests about the `workloads`, for each of `matched` that is about Pods.
pub fn with_workloads(mut matched: Vec<MatchedResource>, workloads: &[String]) -> Vec<MatchedResource> {
    let of_pods: Vec<_> = matched.iter().filter(|matched| matched.resource == "pods").cloned().collect();
    for kind in workloads {
        let known = WORKLOADS.iter().find(|(_, known, _)| known == kind);
        let guessed = porteiro_kubernetes::catalog::guess_plural(kind);
        let (group, resource) = known.map_or(("*", guessed.as_str()), |(group, _, resource)| (group, resource));
        matched.extend(of_pods.iter().map(|pods| MatchedResource::new(group, "*", resource, pods.operations.clone())));
    }
    matched
}
