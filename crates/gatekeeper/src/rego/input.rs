//! What Rego reads as `input`.

use porteiro_cel::Arena;
use porteiro_core::value::Value;
use porteiro_core::{Origin, TypeName};
use porteiro_rego::Val;

use crate::review::Review;

/// `object` stands for the review's subject. As in JSON, the names of an AdmissionRequest are absent if they are empty.
pub fn build<'a>(
    review: Review<'a>,
    object: &'a Value<'a>,
    parameters: &'a Value<'a>,
    with_namespace: bool,
    arena: &'a Arena,
) -> Val<'a> {
    let request = review.request;
    let or_empty = |value: &'a Value<'a>| if value.is_null() { Val::record(arena, &mut []) } else { value.into() };
    let type_name = |field, TypeName { group, version, name }| {
        Val::record(arena, &mut [("group", Val::Str(group)), (field, Val::Str(name)), ("version", Val::Str(version))])
    };
    // An audit makes no request.
    let is_request = request.origin != Origin::Stored;
    let of_request = |value: Val<'a>| is_request.then_some(value);
    let unless_empty = |name: &'a str| (!name.is_empty()).then_some(Val::Str(name));
    let namespace = if review.is_of_namespace() { "" } else { request.namespace };
    let namespace_object = (with_namespace && !namespace.is_empty()).then(|| review.context.namespace(namespace));
    // In the order of their names, which spares sorting them for each constraint.
    let members = [
        ("dryRun", of_request(Val::Bool(request.dry_run))),
        ("kind", Some(type_name("kind", request.kind))),
        ("name", unless_empty(request.name)),
        ("namespace", unless_empty(namespace)),
        ("namespaceObject", namespace_object.flatten().map(Val::from)),
        ("object", Some(object.into())),
        ("oldObject", Some(request.old_object.into())),
        ("operation", Some(Val::Str(if is_request { request.operation.as_str() } else { "" }))),
        ("options", Some(request.options.into())),
        ("requestKind", of_request(type_name("kind", request.request_kind))),
        ("requestResource", of_request(type_name("resource", request.request_resource))),
        ("requestSubResource", unless_empty(request.sub_resource)),
        ("resource", Some(type_name("resource", if is_request { request.resource } else { TypeName::default() }))),
        ("subResource", unless_empty(request.sub_resource)),
        ("uid", Some(Val::Str(""))),
        ("userInfo", Some(or_empty(request.user))),
    ];
    let mut present = Vec::with_capacity(members.len());
    present.extend(members.into_iter().filter_map(|(name, value)| Some((name, value?))));
    Val::record(arena, &mut [("parameters", or_empty(parameters)), ("review", Val::record(arena, &mut present))])
}
