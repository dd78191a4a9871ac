//! What policies read of a cluster. It is answered from the context, so no request waits for the API server.

mod roles;
mod url;

use std::sync::Arc;

use porteiro_cel::{Error, Meter, Outcome, Val};
use porteiro_core::syntax::selector;
use porteiro_core::syntax::text::quote;
use porteiro_core::value::{Field, Value};
use porteiro_core::{KnownObject, Lookup, Operation, Origin, TypeName};
use porteiro_kubernetes::catalog::{Catalog, Resource};

pub use self::roles::{BINDING_KINDS, Roles, is_subject, service_account};
pub use self::url::Url;
use crate::admission::Admission;
use crate::load::Loader;
use crate::values;

/// Objects of one kind: one if there is a name, and otherwise a list.
#[derive(Default)]
pub struct Query<'q> {
    pub api_version: &'q str,
    pub plural: &'q str,
    /// Empty for all.
    pub namespace: &'q str,
    pub name: &'q str,
    /// Both are label selectors. The keys of the second are dotted paths.
    pub labels: Value<'static>,
    pub fields: Value<'static>,
    /// The name or the namespace may have been made from a secret.
    pub may_name_secret: bool,
}

fn find_resource<'c>(catalog: &'c Catalog, api_version: &str, plural: &str) -> Option<&'c Resource> {
    catalog.versions_of_resource(TypeName::new(api_version, "").group, plural).next()
}

impl Loader<'_, '_> {
    /// Records that the policy reads a resource, so that its objects are kept.
    pub fn reads(&mut self, field: Field<'_>, api_version: &str, plural: &str) {
        match find_resource(self.reader.catalog, api_version, plural) {
            Some(resource) => self.lookups.push(Lookup::required(api_version, &resource.kind)),
            None => self.reader.warn(field, not_in_catalog(api_version, plural) + ", or the rule is not checked"),
        }
    }
}

fn not_in_catalog(api_version: &str, plural: &str) -> String {
    format!(
        "it looks up {}, which the catalog lacks; pass that CRD with --crds",
        TypeName::new(api_version, plural).qualified()
    )
}

impl<'a> Admission<'a> {
    /// As the API server would answer.
    pub fn read(self, meter: &mut Meter<'a>, query: &Query<'_>) -> Outcome<'a> {
        self.notes.has_looked_up.set(true);
        let Some(resource) = find_resource(&self.cluster.catalog, query.api_version, query.plural) else {
            return Err(self.undecided(not_in_catalog(query.api_version, query.plural)));
        };
        let namespace = if resource.namespaced { query.namespace } else { "" };
        if query.name.is_empty() {
            return self.list(meter, resource, namespace, query);
        }
        let found = match (&*resource.group, &*resource.kind) {
            ("", "Namespace") => self.context.namespace(query.name),
            (group, kind) => {
                let named = self.context.objects(group, kind).and_then(|set| set.named(namespace, query.name).first());
                named.map(|known| &known.value).filter(|found| !self.is_being_created(found))
            }
        };
        let Some(found) = found else {
            let which = match namespace {
                _ if query.may_name_secret => "of that name".to_owned(),
                "" => quote(query.name),
                _ => format!("{} in the namespace {}", quote(query.name), quote(namespace)),
            };
            return Err(self.absent(meter, &format!("there is no {} {which}", resource.kind)));
        };
        self.note_secrets(found);
        Ok(found.into())
    }

    fn list(self, meter: &mut Meter<'a>, resource: &Resource, namespace: &str, query: &Query<'_>) -> Outcome<'a> {
        let Some(set) = self.context.objects(&resource.group, &resource.kind) else {
            let what = match self.request.origin {
                Origin::Live => format!("no {} is watched; install its CRD, and give serve a cluster", resource.kind),
                _ => format!("no {} is known", resource.kind),
            };
            return Err(self.absent(meter, &what));
        };
        let mut known: Vec<&Arc<KnownObject>> = match namespace {
            "" => set.iter().map(|(_, known)| known).collect(),
            _ => set.in_namespace(namespace).collect(),
        };
        meter.visit(known.len())?;
        known.retain(|known| !self.is_being_created(&known.value));
        if known.is_empty() && set.is_only_inputs {
            let place = if namespace.is_empty() { "" } else { " in that namespace" };
            return Err(self.absent(meter, &format!("no other {} is known{place}", resource.kind)));
        }
        // Files may define one object several times, once for each cluster.
        known.dedup_by(|one, other| is_same_object(&one.value, &other.value));
        let mut items = Vec::new();
        for object in known.into_iter().map(|known| &known.value) {
            let is_selected = selector::matches(&query.labels, object.at(&["metadata", "labels"]));
            if is_selected && has_fields(object, &query.fields) {
                self.note_secrets(object);
                items.push(Val::from(object));
            }
        }
        let list = [
            ("apiVersion", meter.string(query.api_version)?),
            ("kind", meter.string(&format!("{}List", resource.kind))?),
            ("metadata", values::map(meter, [])?),
            ("items", meter.list(items)?),
        ];
        values::map(meter, list)
    }

    /// Answers a SubjectAccessReview.
    pub fn review_access(self, meter: &mut Meter<'a>, review: Val<'a>) -> Outcome<'a> {
        let spec = values::member(review, "spec");
        match self.context.authorize(&values::to_value(meter, spec)?) {
            Some(status) => values::map(meter, [("spec", spec), ("status", status.into())]),
            None if self.request.origin.is_admission() => Err(Error::Failed(
                "a SubjectAccessReview got no answer; run serve with --in-cluster or --kubeconfig, and let it create them",
            )),
            None => Err(self.undecided("a SubjectAccessReview needs a cluster; check this in one".to_owned())),
        }
    }

    /// The inputs of `check`, and the cluster of `audit`, already have the object that is judged as new.
    fn is_being_created(self, known: &Value<'_>) -> bool {
        let request = self.request;
        request.operation == Operation::Create
            && self.givens.is_none()
            && known.get("kind").text() == request.kind.name
            && is_same_object(known, request.object)
    }

    fn note_secrets(self, object: &Value<'_>) {
        if self.notes_secrets {
            self.notes.looked_up_secrets.borrow_mut().add_object(object);
        }
    }

    /// What files lack may well exist, so only a cluster's answer is an error.
    fn absent(self, meter: &mut Meter<'a>, what: &str) -> Error<'a> {
        if self.request.origin.is_file() || self.givens.is_some() {
            self.undecided(format!("{what}; give what the rule looks up with --context"))
        } else {
            meter.failure(format_args!("{what}"))
        }
    }

    fn undecided(self, why: String) -> Error<'a> {
        self.notes.unanswered.replace(Some(why));
        Error::Undecided
    }
}

fn is_same_object(one: &Value<'_>, other: &Value<'_>) -> bool {
    ["name", "namespace"]
        .iter()
        .all(|name| one.get("metadata").get(name).text() == other.get("metadata").get(name).text())
}

fn has_fields(object: &Value<'_>, fields: &Value<'_>) -> bool {
    let mut found = Value::empty_map();
    for path in fields.get("matchExpressions").items().iter().map(|requirement| requirement.get("key").text()) {
        let field = path.split('.').fold(object, |value, name| value.get(name));
        found.set(
            path,
            if field.as_str().is_some() || field.is_null() { field.text().to_owned() } else { field.to_string() },
        );
    }
    selector::matches(fields, &found)
}
