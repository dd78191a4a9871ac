//! One request on its way through the policies, with what is known beside it.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};

use porteiro_cel::Host;
use porteiro_core::secrets::{SecretTexts, SharedSecrets};
use porteiro_core::syntax::text::quote;
use porteiro_core::value::Value;
use porteiro_core::{Context, Request, TypeName};
use porteiro_policies::native::extension::NAME_LABEL;

use crate::Kyverno;
use crate::autogen::PodViews;
use crate::trial::Givens;

#[derive(Clone, Copy)]
pub struct Admission<'r> {
    pub request: &'r Request<'r>,
    pub context: &'r dyn Context,
    pub cluster: &'r Kyverno,
    /// What a test supplies in place of a cluster.
    pub givens: Option<&'r Givens>,
    pub notes: &'r Notes,
    pub secrets: &'r SharedSecrets<'r>,
    /// Those of the request as it came, if it is about a workload that a policy with CEL covers.
    pub pod_views: Option<&'r PodViews<'r>>,
    /// Whether look-ups note the secrets that they read. That is costly, so it is done only to word a failure, or for a trace.
    pub notes_secrets: bool,
}

/// What happened during an evaluation, beside its result.
#[derive(Default)]
pub struct Notes {
    /// Why the latest look-up had no answer, and what to do.
    pub unanswered: RefCell<Option<String>>,
    pub has_looked_up: Cell<bool>,
    pub looked_up_secrets: RefCell<SecretTexts>,
    /// What was assumed in place of something that is not known.
    pub assumptions: RefCell<Vec<String>>,
}

impl<'r> Admission<'r> {
    pub fn new(request: &'r Request<'r>, context: &'r dyn Context, cluster: &'r Kyverno, notes: &'r Notes) -> Self {
        Admission {
            request,
            context,
            cluster,
            givens: None,
            notes,
            secrets: SharedSecrets::NONE,
            pod_views: None,
            notes_secrets: context.trace().is_some(),
        }
    }

    /// The object, or for a deletion the old one.
    pub fn subject(self) -> &'r Value<'r> {
        self.request.subject()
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

    /// The labels of the request's Namespace, for `selector`. One that is not known is taken to have only its name.
    pub fn namespace_labels(self, selector: &Value<'_>) -> Cow<'r, Value<'r>> {
        let name = self.request.namespace;
        match self.context.namespace(name) {
            _ if name.is_empty() => Cow::Owned(Value::Null),
            Some(namespace) => Cow::Borrowed(namespace.at(&["metadata", "labels"])),
            None => {
                let expressions = selector.get("matchExpressions").items().iter().map(|each| each.get("key").text());
                let mut keys = selector.get("matchLabels").entries().map(|(key, _)| key).chain(expressions);
                if keys.any(|key| key != NAME_LABEL) {
                    self.assume([format!(
                        "namespaceSelector was not checked against the Namespace {}, which is not known and was taken \
                         to have no labels; give it with --context",
                        quote(name)
                    )]);
                }
                Cow::Owned(Value::from([(NAME_LABEL, name.into())]))
            }
        }
    }

    pub fn assume(self, assumptions: impl IntoIterator<Item = String>) {
        self.notes.assumptions.borrow_mut().extend(assumptions);
    }

    /// Also gives what `run` assumed, which then counts only if it is passed to [`Admission::assume`].
    pub fn taking_assumptions<T>(self, run: impl FnOnce() -> T) -> (T, Vec<String>) {
        let earlier = self.notes.assumptions.take();
        let result = run();
        (result, self.notes.assumptions.replace(earlier))
    }
}

/// Lets JMESPath use CEL's meter, which asks its host whether to stop.
impl Host for Admission<'_> {
    fn is_cancelled(&self) -> bool {
        self.context.is_cancelled()
    }
}
