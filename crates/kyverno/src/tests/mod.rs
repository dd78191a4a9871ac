//! Policies through the interface that the engine uses. `tests/tooling/kyverno` compares them with Kyverno itself.

mod cel;
mod classic;
mod limits;
mod loading;
mod lookups;

use std::sync::{Arc, LazyLock};

use porteiro_core::testing::NOW;
use porteiro_core::value::{NULL, Value};
use porteiro_core::{
    Findings, Known, KnownObject, LoadedPolicies, Operation, Origin, PolicyLanguage, Request, TypeName,
};
use porteiro_input::parse_yaml;
use porteiro_input::testing::yaml;
use porteiro_kubernetes::Platform;
use porteiro_kubernetes::catalog::{Catalog, guess_plural};

use crate::Kyverno;

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop, labels: {app: web}},
    spec: {containers: [{name: a, image: 'a:1'}, {name: b, image: 'b:latest'}]}}";

fn workload(kind: &str, template: &str) -> String {
    let (group, spec) = match kind {
        "CronJob" => ("batch", format!("{{jobTemplate: {{spec: {{template: {template}}}}}}}")),
        _ => ("apps", format!("{{template: {template}}}")),
    };
    format!("{{apiVersion: {group}/v1, kind: {kind}, metadata: {{name: web, namespace: shop}}, spec: {spec}}}")
}

/// An enforcing ClusterPolicy `p`, whose one rule `r` is for `kind` and has the members `rule`.
fn classic(kind: &str, rule: &str) -> String {
    format!(
        "{{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {{name: p}}, spec: {{validationFailureAction: Enforce,
        rules: [{{name: r, match: {{any: [{{resources: {{kinds: ['{kind}']}}}}]}}, {rule}}}]}}}}"
    )
}

/// The members of a rule that denies if `key` equals `value`.
fn denying(key: &str, value: &str, message: &str) -> String {
    format!(
        "validate: {{message: \"{message}\", deny: {{conditions: [{{key: \"{key}\", operator: Equals, value: {value}}}]}}}}"
    )
}

fn load(documents: &str) -> LoadedPolicies {
    static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| Arc::new(Catalog::embedded()));
    let documents = parse_yaml(documents).unwrap();
    Kyverno { platform: Platform::default(), catalog: CATALOG.clone() }.load(&documents.iter().collect::<Vec<_>>())
}

struct Case {
    policies: String,
    object: Value<'static>,
    old_object: Value<'static>,
    operation: Operation,
    origin: Origin,
    user: Value<'static>,
    context: String,
}

impl Case {
    fn new(policies: &str, object: &str) -> Case {
        Case {
            policies: policies.to_owned(),
            object: yaml(object),
            old_object: Value::Null,
            operation: Operation::Create,
            origin: Origin::Live,
            user: yaml("{username: ana, groups: [developers]}"),
            context: String::new(),
        }
    }

    fn offline(self) -> Case {
        Case { origin: Origin::File, ..self }
    }

    fn beside(self, context: &str) -> Case {
        Case { context: context.to_owned(), ..self }
    }

    fn updating(self, old_object: &str) -> Case {
        Case { operation: Operation::Update, old_object: yaml(old_object), ..self }
    }

    fn deleting(self) -> Case {
        Case { operation: Operation::Delete, old_object: self.object, object: NULL.clone(), ..self }
    }

    /// The mutated object, and a line for each finding.
    fn run(&self) -> (Value<'static>, String) {
        let loaded = load(&self.policies);
        assert!(loaded.problems.is_empty(), "{:?}", loaded.problems);
        let known = |value: Value<'static>| {
            (value.at(&["metadata", "namespace"]).text().to_owned(), KnownObject { value, place: String::new() })
        };
        let context: Known = parse_yaml(&self.context).unwrap().into_iter().map(known).collect();
        let subject = if self.object.is_null() { &self.old_object } else { &self.object };
        let plural = guess_plural(TypeName::of(subject).name);
        let request = Request {
            operation: self.operation,
            object: &self.object,
            old_object: &self.old_object,
            user: &self.user,
            ..Request::create(self.origin, subject, &plural, subject.at(&["metadata", "namespace"]).text(), NOW)
        };
        let mut findings = Findings::default();
        let mutated =
            loaded.policies.mutate(&request, &self.object, &context, &mut findings).unwrap_or(self.object.clone());
        loaded.policies.validate(&request.with_object(&mutated), &context, &mut findings);
        let lines = findings
            .list()
            .iter()
            .map(|finding| format!("{} {:?} {finding}", finding.severity.as_str(), finding.result));
        (mutated, lines.collect::<Vec<_>>().join("\n"))
    }

    #[track_caller]
    fn gives(&self, start: &str) {
        let found = self.run().1;
        assert!(found.starts_with(start) && !start.is_empty(), "{found:?} does not start with {start:?}");
    }

    #[track_caller]
    fn passes(&self) {
        assert_eq!(self.run().1, "");
    }
}
