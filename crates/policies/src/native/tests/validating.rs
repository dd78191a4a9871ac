//! Verdicts and messages of validating policies.

use porteiro_core::{ObjectSet, Reason};

use super::*;

fn expecting(expression: &str) -> String {
    format!("validations: [{{expression: \"{expression}\"}}]")
}

#[test]
fn failures_have_the_api_servers_messages() {
    let failing = |fields: &str| format!("validations: [{{expression: ' object.spec.replicas < 3 ', {fields}}}]");
    let conditions = |first: &str| {
        let error = "{name: b, expression: object.nothing == 1}";
        format!("{}, matchConditions: [{error}, {{name: a, expression: '{first}'}}]", expecting("false"))
    };
    let variables = "variables: [{name: bad, expression: object.nothing}, {name: nil, expression: 'null'}]";
    let error = "expression 'object.nothing == 1' resulted in error: no such key: nothing";
    for (policy, expected) in [
        (failing(""), "deny failed expression: object.spec.replicas < 3".to_owned()),
        (failing("message: fixed, messageExpression: string(object.spec.replicas)"), "deny 5".into()),
        (failing("message: fixed, messageExpression: string(object.nothing)"), "deny fixed".into()),
        (failing(r#"message: fixed, messageExpression: '"a\nb"'"#), "deny fixed".into()),
        (expecting("object.nothing == 1"), format!("deny {error}")),
        (expecting("object.nothing == 1") + ", failurePolicy: Ignore", format!("audit {error}")),
        (conditions("true"), format!("deny {error}")),
        (conditions("false"), String::new()),
        (format!("{variables}, {}", expecting("has(variables.nil) && !has(variables.nil.a)")), String::new()),
        (
            format!("{variables}, {}", expecting("variables.bad")),
            "deny expression 'variables.bad' resulted in error: composited variable \"bad\" fails to evaluate".into(),
        ),
        (
            expecting("request.kind.kind == 'Deployment' && !has(request.subResource) && oldObject == null"),
            String::new(),
        ),
        (expecting("namespaceObject.metadata.name == request.namespace"), String::new()),
        (expecting("!has(namespaceObject.metadata.labels.env)"), "audit namespaceObject was not checked".into()),
    ] {
        let findings = validate(&policy, "", &create(&deployment()), &Known::default());
        assert_findings(&findings, &[&*expected][..usize::from(!expected.is_empty())], &policy);
    }
}

#[test]
fn actions_reasons_and_annotations_are_reported() {
    let policy = "validations: [{expression: 'false', message: wrong, reason: Forbidden}], auditAnnotations: [
        {key: size, valueExpression: string(object.spec.replicas)}, {key: none, valueExpression: 'null'}]";
    let findings = validate(policy, "validationActions: [Warn, Audit]", &create(&deployment()), &Known::default());
    assert_eq!(described(&findings), ["warn wrong", "audit wrong"]);
    assert_eq!((findings.list()[0].rule.as_str(), findings.list()[0].reason), ("policy/p", Reason::Forbidden));
    assert_eq!(findings.annotations, [("p/size".to_owned(), "5".to_owned())]);
}

#[test]
fn the_validations_of_a_binding_share_a_budget() {
    let costly = "{expression: 'object.metadata.name.trim() == object.kind', message: ran}";
    let mut object = deployment();
    object.set("metadata", [("name", "a".repeat(9_000_000).into())]);
    let policy = format!("validations: [{}]", [costly; 20].join(", "));
    let findings = validate(&policy, "", &Request { origin: Origin::Live, ..create(&object) }, &Known::default());
    assert_findings(&findings, &["deny ran", "deny validation failed due to running out of cost budget"], "");
}

#[test]
fn a_failure_that_rests_on_an_unknown_value_is_a_warning() {
    let (object, image) = (deployment(), "object.spec.template.spec.containers[0].image");
    let undecided = "warn could not be decided: it reads a value that is filled in later";
    for (expression, origin, expected) in [
        ("variables.image.startsWith('registry/')", Origin::File, undecided),
        ("int(variables.image) > 0", Origin::File, undecided),
        ("variables.image.startsWith('registry/')", Origin::Live, "deny failed expression"),
        ("object.spec.replicas < 3", Origin::File, "deny failed expression"),
    ] {
        let policy = format!("variables: [{{name: image, expression: '{image}'}}], {}", expecting(expression));
        let findings = validate(&policy, "", &Request { origin, ..create(&object) }, &Known::default());
        assert_findings(&findings, &[expected], expression);
    }
}

#[test]
fn the_authorizer_needs_a_cluster() {
    struct Cluster(Option<Value<'static>>);
    impl Context for Cluster {
        fn objects(&self, _: &str, _: &str) -> Option<&ObjectSet> {
            None
        }

        fn authorize(&self, spec: &Value<'_>) -> Option<&Value<'static>> {
            let asked = "{verb: scale, version: '*', group: apps, resource: deployments, namespace: shop, name: web}";
            assert_eq!(*spec.get("resourceAttributes"), yaml(asked));
            self.0.as_ref()
        }
    }
    let (object, policy) = (deployment(), expecting("authorizer.requestResource.check('scale').allowed()"));
    for (origin, answer, expected) in [
        (Origin::Live, Some("allowed: true"), &[][..]),
        (Origin::Live, Some("allowed: false"), &["deny failed expression"]),
        (Origin::Live, None, &["deny could not be decided"]),
        (Origin::File, None, &["warn could not be decided"]),
    ] {
        let findings = validate(&policy, "", &Request { origin, ..create(&object) }, &Cluster(answer.map(yaml)));
        assert_findings(&findings, expected, &format!("{origin:?} {answer:?}"));
    }
}

#[test]
fn a_secrets_data_stays_out_of_errors_and_out_of_messages_about_params() {
    let secret =
        yaml("{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shop}, data: {key: aHVudGVyMg==}}");
    let policy = "paramKind: {apiVersion: v1, kind: Secret}, validations: [
        {expression: 'object.metadata[object.data.key.substring(1)] == 1'},
        {expression: 'false', message: fixed, messageExpression: string(params.data.key)}]";
    let findings = validate(policy, "paramRef: {name: s}", &create(&secret), &known(&format!("[{secret}]")));
    assert_findings(&findings, &["deny expression", "deny ***"], policy);
    assert!(!described(&findings).concat().contains("HVudG"));
}
