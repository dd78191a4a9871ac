//! Reads policies and bindings from documents, and reports what the API server would refuse in them.

pub mod bodies;
pub mod criteria;
pub mod fields;
mod reader;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use porteiro_cel::{Program, Variable};
use porteiro_core::syntax::text::{quote, suggest};
use porteiro_core::value::{Field, Value};
use porteiro_core::{Problem, RuleId, Severity, Traits, TypeName};

pub use self::bodies::Body;
use self::bodies::Scope;
use self::fields::{InputShapes, matched_shapes};
pub use self::reader::Reader;
use super::inputs::{NULL_NAMESPACE, PARAMS, Place};
use super::matching::Selector;
use super::model::{Binding, Common, ParamKind, ParamRef, Policy};
use super::{FAMILY, Native};

/// The policies of one kind with their bindings, both in the order of their names. A policy or a binding that has an
/// error is left out.
pub fn policies<B: Body>(native: &Native, documents: &[&Value<'_>], problems: &mut Vec<Problem>) -> Vec<Policy<B>> {
    let mut reader = Reader { platform: native.platform, catalog: &native.catalog, document: 0, problems };
    let mut broken = Vec::new();
    let mut policies = BTreeMap::new();
    let policy_documents = named(documents, B::KIND, &mut reader);
    for (name, &(document, root)) in &policy_documents {
        reader.document = document;
        if reader.check_shape(root, B::KIND) {
            policies.insert(*name, policy::<B>(name, root.field("spec"), &mut reader));
        }
        if reader.has_error() {
            broken.push(*name);
        }
    }

    let binding_kind = format!("{}Binding", B::KIND);
    let mut bound = Vec::new();
    for (name, (document, root)) in named(documents, &binding_kind, &mut reader) {
        reader.document = document;
        let policy_name = root.field("spec").field("policyName");
        bound.push(policy_name.text());
        if !reader.check_shape(root, &binding_kind) {
            continue;
        }
        if let Some(policy) = policies.get_mut(policy_name.text()) {
            let binding = binding::<B>(name, root.field("spec"), &policy.common, &mut reader);
            if !reader.has_error() {
                policy.common.bindings.push(binding);
            }
        } else if !policy_documents.contains_key(policy_name.text()) {
            let advice = suggest(policy_name.text(), policy_documents.keys().copied(), "load its file too");
            reader.error(policy_name, format!("no {} is named {}; {advice}", B::KIND, quote(policy_name.text())));
        }
    }

    bound.sort_unstable();
    for (name, &(document, root)) in policy_documents.iter().filter(|(name, _)| bound.binary_search(name).is_err()) {
        reader.document = document;
        let advice = match (native.default_binding, policies.get_mut(name)) {
            (None, _) => ", or pass --default-binding",
            (_, None) => continue,
            (Some(action), Some(policy)) => match default_binding(policy, action, &reader) {
                Some(binding) => {
                    policy.common.bindings.push(binding);
                    continue;
                }
                None => ", since only a binding can say which objects of a built-in kind are its params",
            },
        };
        let message =
            format!("has no binding, so it does nothing; add a {binding_kind} with policyName: {name}{advice}");
        reader.warn(root.field("metadata").field("name"), message);
    }
    // Broken policies are removed last, so that their bindings are checked too.
    for name in broken {
        policies.remove(name);
    }
    policies.into_values().collect()
}

/// The documents of a kind by their names, each with its position.
fn named<'d>(
    documents: &[&'d Value<'d>],
    kind: &str,
    reader: &mut Reader<'_>,
) -> BTreeMap<&'d str, (usize, Field<'d>)> {
    let mut by_name = BTreeMap::new();
    for (document, value) in documents.iter().enumerate().filter(|(_, value)| value.get("kind").text() == kind) {
        reader.document = document;
        let name = Field::root(value).field("metadata").field("name");
        match by_name.entry(name.text()) {
            _ if name.text().is_empty() => reader.error(name, "is required; give it a name"),
            Entry::Vacant(place) => {
                place.insert((document, Field::root(value)));
            }
            // The same file may be reached twice, or a library policy be copied unchanged.
            Entry::Occupied(first) if first.get().1.get("spec") == value.get("spec") => {}
            Entry::Occupied(_) => reader.error(name, format!("another {kind} has this name; rename or remove one")),
        }
    }
    by_name
}

fn policy<B: Body>(name: &str, spec: Field<'_>, reader: &mut Reader<'_>) -> Policy<B> {
    let constraints = spec.field("matchConstraints");
    if constraints.get("resourceRules").items().is_empty() {
        reader.error(constraints.field("resourceRules"), "is required; list the resources that the policy is for");
    }
    let param_kind = param_kind(spec.field("paramKind"), reader);
    let constraints = criteria::read(constraints, B::MUTATES, reader);
    let shapes =
        InputShapes::new(matched_shapes(&constraints.rules, reader.catalog), param_kind.as_ref(), reader.catalog);
    let mut scope = Scope::new(shapes, param_kind.is_some(), B::MUTATES);
    let conditions = conditions(spec.field("matchConditions"), &scope, reader);
    define_variables(spec.field("variables"), &mut scope, reader);
    let body = B::read(spec, &scope, reader);
    let common = Common {
        name: name.to_owned(),
        rule: RuleId::user(FAMILY, name, Traits::POLICY),
        constraints,
        param_kind,
        conditions,
        variables: scope.variables,
        predefined_variables: 0,
        ignores_failures: reader.choice(spec.field("failurePolicy"), &[("Fail", false), ("Ignore", true)]),
        bindings: Vec::new(),
    };
    Policy { common, body }
}

pub fn param_kind(kind: Field<'_>, reader: &mut Reader<'_>) -> Option<ParamKind> {
    kind.is_set().then(|| ParamKind {
        api_version: reader.required(kind.field("apiVersion")).to_owned(),
        kind: reader.required(kind.field("kind")).to_owned(),
    })
}

pub fn conditions(list: Field<'_>, scope: &Scope<'_>, reader: &mut Reader<'_>) -> Vec<Program> {
    reader.check_names(list, "name");
    let expressions = list.items().map(|condition| condition.field("expression"));
    let compiled = expressions.filter_map(|expression| {
        let program = scope.test(expression, Place::MatchCondition, reader)?;
        if program.names_input(NULL_NAMESPACE) {
            reader.warn(expression, "namespaceObject is always null in a match condition; use a namespaceSelector");
        }
        Some(program)
    });
    compiled.collect()
}

pub fn define_variables(list: Field<'_>, scope: &mut Scope<'_>, reader: &mut Reader<'_>) {
    reader.check_names(list, "name");
    for variable in list.items() {
        let name = variable.field("name");
        let is_word = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_word(name.text()) || name.text().starts_with(|first: char| first.is_ascii_digit()) {
            reader.error(name, "is not a CEL identifier; use letters, digits and '_', as in maxReplicas");
        }
        // A variable that does not compile is still defined, so that its readers give no further errors.
        let program = scope.compile(variable.field("expression"), Place::Other, &[], reader).unwrap_or_default();
        scope.variables.push(Variable { name: name.text().to_owned(), program });
    }
}

fn binding<B: Body>(name: &str, spec: Field<'_>, policy: &Common, reader: &mut Reader<'_>) -> Binding {
    let reference = spec.field("paramRef");
    if policy.param_kind.is_some() && !reference.is_set() {
        reader.warn(reference, "is not set, so the policy's params are null; name them here");
    }
    Binding {
        name: name.to_owned(),
        criteria: criteria::read(spec.field("matchResources"), B::MUTATES, reader),
        param_ref: reference.is_set().then(|| param_ref(reference, reader)),
        actions: B::actions(spec, reader),
    }
}

/// For every request that the policy matches, with every object of its params' kind. `None` if that kind is built in,
/// since most ConfigMaps are no policy's params.
fn default_binding<B: Body>(policy: &Policy<B>, action: Severity, reader: &Reader<'_>) -> Option<Binding> {
    let Policy { common, body } = policy;
    let reads_params = common.names_input(PARAMS) || body.programs().any(|program| program.names_input(PARAMS));
    let param_kind = common.param_kind.as_ref().filter(|_| reads_params);
    if param_kind.is_some_and(|kind| reader.catalog.is_builtin_group(TypeName::new(&kind.api_version, "").group)) {
        return None;
    }
    let every_object =
        ParamRef { name: String::new(), selector: Selector::default(), namespace: String::new(), is_required: false };
    Some(Binding {
        name: "--default-binding".to_owned(),
        param_ref: param_kind.map(|_| every_object),
        actions: vec![action],
        ..Binding::default()
    })
}

pub fn param_ref(reference: Field<'_>, reader: &mut Reader<'_>) -> ParamRef {
    let name = reference.field("name").text();
    let selector = reference.field("selector");
    if name.is_empty() != selector.is_set() {
        reader.error(reference, "must have exactly one of name and selector");
    }
    ParamRef {
        name: name.to_owned(),
        selector: criteria::selector(selector, reader),
        namespace: reference.field("namespace").text().to_owned(),
        is_required: reader.choice(reference.field("parameterNotFoundAction"), &[("Deny", true), ("Allow", false)]),
    }
}
