//! Which requests a policy's `matchConstraints` or a binding's `matchResources` select.

use porteiro_core::syntax::selector;
use porteiro_core::value::Value;
use porteiro_core::{Operation, Request, TypeName};
use porteiro_kubernetes::catalog::{Catalog, Resource};

pub const ANY: &str = "*";

/// The label that the API server gives every Namespace.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Whether a resource is exempt from all policies: the policies themselves, so that none can
/// prevent its own repair, and the reviews, which `authorizer` sends.
pub fn is_exempt(group: &str, resource: &str) -> bool {
    match resource {
        "validatingadmissionpolicies"
        | "validatingadmissionpolicybindings"
        | "mutatingadmissionpolicies"
        | "mutatingadmissionpolicybindings" => group == "admissionregistration.k8s.io",
        "tokenreviews" | "selfsubjectreviews" => group == "authentication.k8s.io",
        "subjectaccessreviews"
        | "localsubjectaccessreviews"
        | "selfsubjectaccessreviews"
        | "selfsubjectrulesreviews" => group == "authorization.k8s.io",
        _ => false,
    }
}

/// The other group in which the same objects are served.
pub fn twin_group(resource: TypeName<'_>) -> Option<&'static str> {
    match (resource.name, resource.group) {
        ("events", "") => Some("events.k8s.io"),
        ("events", "events.k8s.io") => Some(""),
        _ => None,
    }
}

#[derive(Default)]
pub struct Criteria {
    /// With none, every resource matches.
    pub rules: Vec<ResourceRule>,
    pub exclusions: Vec<ResourceRule>,
    /// `matchPolicy: Exact`.
    pub is_exact: bool,
    pub namespaces: Selector,
    pub objects: Selector,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Match<'m> {
    /// With the name of the field that rules the request out.
    No(&'static str),
    Yes,
    /// The rules name this version of the resource, and the request has another.
    As(TypeName<'m>),
}

impl Criteria {
    /// Everything but the namespace selector.
    pub fn matches<'m>(&'m self, request: &Request<'m>, catalog: &Catalog) -> Match<'m> {
        let selects = |object: &Value<'_>| {
            !object.get("metadata").is_null() && self.objects.matches(object.at(&["metadata", "labels"]))
        };
        let is_selected = self.objects.is_empty() || selects(request.object) || selects(request.old_object);
        if !is_selected {
            return Match::No("objectSelector");
        }
        if !self.exclusions.is_empty() && !matches!(self.find(&self.exclusions, request, catalog), Match::No(_)) {
            return Match::No("excludeResourceRules");
        }
        if self.rules.is_empty() { Match::Yes } else { self.find(&self.rules, request, catalog) }
    }

    fn find<'m>(&self, rules: &'m [ResourceRule], request: &Request<'m>, catalog: &Catalog) -> Match<'m> {
        let mut covering = rules.iter().filter(|rule| rule.covers(request));
        let is_named = |resource| covering.clone().any(|rule| rule.has_version_of(resource));
        if self.is_exact && !is_named(request.request_resource) {
            return Match::No("resourceRules");
        }
        if is_named(request.resource) {
            return Match::Yes;
        }
        covering
            .find_map(|rule| rule.other_version(request.resource, catalog))
            .map_or(Match::No("resourceRules"), Match::As)
    }
}

pub struct ResourceRule {
    pub groups: Vec<String>,
    pub versions: Vec<String>,
    pub operations: Vec<Operation>,
    /// Each resource with its subresource, which is empty for the resource itself.
    pub resources: Vec<(String, String)>,
    /// With none, every name matches.
    pub names: Vec<String>,
    /// `Cluster`, `Namespaced` or [`ANY`].
    pub scope: &'static str,
}

fn lists(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, name))
}

fn fits(pattern: &str, name: &str) -> bool {
    pattern == name || pattern == ANY
}

impl ResourceRule {
    /// Each group with each resource.
    pub fn targets(&self) -> impl Iterator<Item = (&str, &str)> {
        self.groups.iter().flat_map(|group| self.resources.iter().map(move |(resource, _)| (&**group, &**resource)))
    }

    /// Everything but the group and the version.
    fn covers(&self, request: &Request<'_>) -> bool {
        let is_namespaced = || !request.namespace.is_empty() && !request.is_about_namespace();
        self.resources.iter().any(|(name, part)| fits(name, request.resource.name) && fits(part, request.sub_resource))
            && self.operations.contains(&request.operation)
            && (self.names.is_empty() || self.names.iter().any(|name| name == request.name))
            && (self.scope == ANY || (self.scope == "Namespaced") == is_namespaced())
    }

    fn has_version_of(&self, resource: TypeName<'_>) -> bool {
        lists(&self.groups, resource.group) && lists(&self.versions, resource.version)
    }

    /// A version that this rule names and that a cluster may serve the resource in.
    fn other_version<'m>(&'m self, resource: TypeName<'m>, catalog: &Catalog) -> Option<TypeName<'m>> {
        let group =
            std::iter::once(resource.group).chain(twin_group(resource)).find(|group| lists(&self.groups, group))?;
        let known = || catalog.versions_of_resource(group, resource.name);
        // The catalog has every version of a built-in resource, but perhaps only one of a custom one.
        let may_be_served = |version: &&String| {
            !known().any(Resource::is_builtin) || known().any(|known| fits(version, &known.version))
        };
        self.versions.iter().find(may_be_served).map(|version| TypeName { group, version, ..resource })
    }
}

/// A label selector, split into one selector per requirement, each with its label key.
#[derive(Default)]
pub struct Selector(Vec<(String, Value<'static>)>);

impl Selector {
    pub fn new(selector: &Value<'_>) -> Self {
        let labels = selector.get("matchLabels").entries().map(|(key, value)| {
            (key.to_owned(), Value::from([("matchLabels", [(key, value.clone())].into())]).to_static())
        });
        let expressions = selector.get("matchExpressions").items().iter().map(|requirement| {
            let alone = Value::from([("matchExpressions", vec![requirement.clone()].into())]);
            (requirement.get("key").text().to_owned(), alone.to_static())
        });
        Selector(labels.chain(expressions).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &Value<'_>) -> bool {
        self.0.iter().all(|(_, requirement)| selector::matches(requirement, labels))
    }

    /// Whether a Namespace's name, which `labels` holds, rules it out whatever its other labels are.
    pub fn refuses_name(&self, labels: &Value<'_>) -> bool {
        self.0.iter().any(|(key, requirement)| key == NAME_LABEL && !selector::matches(requirement, labels))
    }

    /// The names of which a Namespace must have one, if the selector lists them.
    pub fn required_names(&self) -> Option<Vec<&str>> {
        self.0.iter().filter(|(key, _)| key == NAME_LABEL).find_map(|(_, requirement)| {
            match requirement.get("matchExpressions").items() {
                [] => Some(vec![requirement.at(&["matchLabels", NAME_LABEL]).text()]),
                [expression, ..] if expression.get("operator").text() == "In" => {
                    Some(expression.get("values").items().iter().map(Value::text).collect())
                }
                _ => None,
            }
        })
    }

    pub fn needs_more_than_name(&self) -> bool {
        self.0.iter().any(|(key, _)| key != NAME_LABEL)
    }
}
