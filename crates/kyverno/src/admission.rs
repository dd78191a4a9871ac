//! One request on its way through the policies, with what is known beside it.

use std::cell::{Cell, RefCell};

use porteiro_cel::{Arena, Host, Outcome, Val};
use porteiro_core::value::Value;
use porteiro_core::{Context, Request, TypeName};

use crate::Kyverno;
use crate::trial::Givens;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Clone, Copy)]
pub struct Admission<'r> {
    pub request: &'r Request<'r>,
    pub context: &'r dyn Context,
    pub cluster: &'r Kyverno,
    /// What a test supplies in place of a cluster.
    pub givens: Option<&'r Givens>,
    pub notes: &'r Notes,
    /// Whether look-ups note that they read a secret. That is costly, so it is done only to word a failure.
    pub notes_secrets: bool,
}

/// What happened during an evaluation, beside its result.
#[derive(Default)]
pub struct Notes {
    /// Why the latest look-up had no answer, and what to do.
    pub unanswered: RefCell<Option<String>>,
    pub has_read_secret: Cell<bool>,
    pub has_assumed_namespace: Cell<bool>,
}

impl<'r> Admission<'r> {
    pub fn new(request: &'r Request<'r>, context: &'r dyn Context, cluster: &'r Kyverno, notes: &'r Notes) -> Self {
        Admission { request, context, cluster, givens: None, notes, notes_secrets: false }
    }

    /// The object, or for a deletion the old one.
    pub fn subject(self) -> &'r Value<'r> {
        if self.request.object.is_null() { self.request.old_object } else { self.request.object }
    }

    /// The kind of the resource. That of the request is its subresource's, if it has one.
    pub fn kind(self) -> TypeName<'r> {
        let Request { kind, resource, sub_resource, .. } = *self.request;
        let parent = || self.cluster.catalog.versions_of_resource(resource.group, resource.name).next();
        match sub_resource {
            "" => kind,
            _ => TypeName { name: parent().map_or(kind.name, |parent| &parent.kind), ..resource },
        }
    }

    pub fn is_about_namespace(self) -> bool {
        self.request.resource.name == "namespaces" && self.request.resource.group.is_empty()
    }

    /// Tests the labels of the request's Namespace. One that is not known is taken to have only its name.
    pub fn namespace_meets(self, test: impl FnOnce(&Value<'_>) -> bool) -> bool {
        let name = self.request.namespace;
        match self.context.namespace(name) {
            _ if name.is_empty() => test(&Value::Null),
            Some(namespace) => test(namespace.at(&["metadata", "labels"])),
            None => {
                self.notes.has_assumed_namespace.set(true);
                test(&Value::from([(NAME_LABEL, name.into())]))
            }
        }
    }
}

/// Lets JMESPath use CEL's meter, which asks its host whether to stop.
impl Host for Admission<'_> {
    fn input<'a>(&'a self, _: usize, _: &'a Arena) -> Outcome<'a> {
        Ok(Val::Null)
    }

    fn is_cancelled(&self) -> bool {
        self.context.is_cancelled()
    }
}
