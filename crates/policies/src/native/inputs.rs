//! What a policy's expressions can read: `object`, `oldObject`, `request`, `params`,
//! `namespaceObject` and `authorizer`.

use std::cell::Cell;

use porteiro_cel::{Arena, Authorizer, Dict, Error, Host, Meter, Outcome, Val};
use porteiro_core::value::Value;
use porteiro_core::{Operation, Request, TypeName};

use super::invocation::Invocation;
use super::matching::NAME_LABEL;

pub const OBJECT: usize = 0;
pub const OLD_OBJECT: usize = 1;
const REQUEST: usize = 2;
pub const PARAMS: usize = 3;
pub const NAMESPACE: usize = 4;
/// An input of its own, because it is known even when the Namespace is not.
const NAMESPACE_NAME: usize = 5;
/// The API server gives match conditions a `namespaceObject` that is always null.
pub const NULL_NAMESPACE: usize = 6;
const AUTHORIZER: usize = 7;
const REQUEST_RESOURCE: usize = 8;
/// The one input that another language may add.
pub const EXTENSION: usize = 9;

/// The place of an expression in a policy, which decides what it can read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    MatchCondition,
    Message,
    Other,
}

pub fn declared(place: Place, has_params: bool) -> Vec<(&'static str, usize)> {
    let mut inputs = vec![("object", OBJECT), ("oldObject", OLD_OBJECT), ("request", REQUEST)];
    inputs.extend(has_params.then_some(("params", PARAMS)));
    if place == Place::MatchCondition {
        inputs.push(("namespaceObject", NULL_NAMESPACE));
    } else {
        inputs.extend([("namespaceObject", NAMESPACE), ("namespaceObject.metadata.name", NAMESPACE_NAME)]);
    }
    if place != Place::Message {
        inputs.extend([("authorizer", AUTHORIZER), ("authorizer.requestResource", REQUEST_RESOURCE)]);
    }
    inputs
}

pub struct Inputs<'r> {
    pub invocation: Invocation<'r>,
    /// The request's object, as mutations have left it.
    pub object: &'r Value<'r>,
    /// The object as it was, if `object` has a cluster's [`super::additions`].
    pub without_additions: Option<&'r Value<'r>>,
    /// Whether an expression read a Namespace that is not known.
    pub assumed_namespace: Cell<bool>,
}

impl<'r> Inputs<'r> {
    pub fn new(invocation: Invocation<'r>, object: &'r Value<'r>) -> Self {
        Inputs { invocation, object, without_additions: None, assumed_namespace: Cell::new(false) }
    }

    /// An object of the request, in the version that the policy names.
    fn converted<'a>(&self, object: &'a Value<'a>, arena: &'a Arena) -> Val<'a> {
        let Some(version) = self.invocation.other_version.filter(|_| !object.is_null()) else { return object.into() };
        let api_version =
            arena.alloc_str(&TypeName { version, ..self.invocation.evaluation.request.kind }.api_version());
        let others = object.entries().filter(|(name, _)| *name != "apiVersion");
        map(arena, others.map(|(name, value)| (name, value.into())).chain([("apiVersion", Val::Str(api_version))]))
    }

    fn namespace<'a>(&'a self, name: &'a str, arena: &'a Arena) -> Val<'a> {
        self.invocation.evaluation.context.namespace(name).map(Val::from).unwrap_or_else(|| {
            self.assumed_namespace.set(true);
            let labels = map(arena, [(NAME_LABEL, Val::Str(name))]);
            map(
                arena,
                [
                    ("metadata", map(arena, [("name", Val::Str(name)), ("labels", labels)])),
                    ("spec", map(arena, [])),
                    ("status", map(arena, [("phase", Val::Str("Active"))])),
                ],
            )
        })
    }
}

impl Host for Inputs<'_> {
    fn input<'a>(&'a self, input: usize, arena: &'a Arena) -> Outcome<'a> {
        let request = self.invocation.evaluation.request;
        let namespace = || Some(request.namespace).filter(|name| !name.is_empty() && !request.is_about_namespace());
        Ok(match input {
            OBJECT => self.converted(self.object, arena),
            OLD_OBJECT => self.converted(request.old_object, arena),
            REQUEST => {
                describe(self.invocation.evaluation.as_sent.unwrap_or(request), self.invocation.other_version, arena)
            }
            PARAMS => self.invocation.params.into(),
            NAMESPACE => namespace().map_or(Val::Null, |name| self.namespace(name, arena)),
            NAMESPACE_NAME => Val::Str(namespace().ok_or(Error::NoSuchKey("metadata"))?),
            AUTHORIZER => Val::Authorizer(arena.alloc(Authorizer::of(request))),
            REQUEST_RESOURCE => Val::Authorizer(arena.alloc(Authorizer::for_resource_of(request))),
            EXTENSION if let Some(extension) = self.invocation.evaluation.extension => extension.input(input, arena)?,
            _ => Val::Null,
        })
    }

    fn call<'a>(&'a self, function: &str, arguments: &[Val<'a>], meter: &mut Meter<'a>) -> Outcome<'a> {
        self.invocation.evaluation.extension.ok_or(Error::NoOverload)?.call(function, arguments, meter)
    }

    fn is_cancelled(&self) -> bool {
        self.invocation.evaluation.context.is_cancelled()
    }

    fn authorize(&self, spec: &Value<'_>) -> Option<&Value<'static>> {
        self.invocation.evaluation.context.authorize(spec)
    }
}

fn map<'a>(arena: &'a Arena, fields: impl IntoIterator<Item = (&'a str, Val<'a>)>) -> Val<'a> {
    Val::Map(Dict::of(arena, fields))
}

/// `request`: an AdmissionRequest without its objects. As in JSON, names that are empty are absent.
pub fn describe<'a>(request: &Request<'a>, other_version: Option<&'a str>, arena: &'a Arena) -> Val<'a> {
    let converted = |name: TypeName<'a>| TypeName { version: other_version.unwrap_or(name.version), ..name };
    let type_name = |field, TypeName { group, version, name }| {
        map(arena, [("group", Val::Str(group)), ("version", Val::Str(version)), (field, Val::Str(name))])
    };
    let always = [
        ("uid", Val::Str("")),
        ("kind", type_name("kind", converted(request.kind))),
        ("resource", type_name("resource", converted(request.resource))),
        ("requestKind", type_name("kind", request.request_kind)),
        ("requestResource", type_name("resource", request.request_resource)),
        ("operation", Val::Str(request.operation.as_str())),
        ("userInfo", if request.user.is_null() { map(arena, []) } else { request.user.into() }),
        ("dryRun", Val::Bool(request.dry_run)),
        ("options", options(request, arena)),
    ];
    let names = [
        ("name", request.name),
        ("namespace", request.namespace),
        ("subResource", request.sub_resource),
        ("requestSubResource", request.sub_resource),
    ];
    let given = names.into_iter().filter(|(_, name)| !name.is_empty()).map(|(field, name)| (field, Val::Str(name)));
    map(arena, always.into_iter().chain(given))
}

/// A request that no API server sent has the options of a plain one.
fn options<'a>(request: &Request<'a>, arena: &'a Arena) -> Val<'a> {
    let kind = match request.operation {
        _ if request.origin.is_admission() => return request.options.into(),
        Operation::Create => "CreateOptions",
        Operation::Update => "UpdateOptions",
        Operation::Delete => "DeleteOptions",
        Operation::Connect => return Val::Null,
    };
    map(arena, [("apiVersion", Val::Str("meta.k8s.io/v1")), ("kind", Val::Str(kind))])
}
