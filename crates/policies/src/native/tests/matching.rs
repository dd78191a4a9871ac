//! Which requests a policy runs on, and with which params.

use super::*;

const REFUSE: &str = "validations: [{expression: 'false', message: refused}]";
const REFUSED: [&str; 1] = ["deny refused"];

#[test]
fn rules_select_by_resource_name_scope_and_labels() {
    let object = deployment();
    let scale = Request { sub_resource: "scale", ..create(&object) };
    let deletion =
        Request { operation: Operation::Delete, old_object: &object, ..create(&object) }.with_object(&Value::Null);
    let narrowed = |fields: &str| rules("'*'").replace("}]", &format!(", {fields}}}]"));
    for (constraints, request, matches) in [
        (rules("pods, deployments"), create(&object), true),
        (rules("pods"), create(&object), false),
        (rules("'*'"), scale, false),
        (rules("'*/scale'"), scale, true),
        (rules("deployments/*"), create(&object), true),
        (rules("'*'").replace("operations: ['*']", "operations: [UPDATE]"), create(&object), false),
        (narrowed("resourceNames: [db]"), create(&object), false),
        (narrowed("scope: Cluster"), create(&object), false),
        (format!("{}, {}", rules("'*'"), rules("deployments").replacen('r', "excludeR", 1)), create(&object), false),
        (format!("{}, objectSelector: {{matchLabels: {{team: a}}}}", rules("'*'")), deletion, true),
        (format!("{}, objectSelector: {{matchLabels: {{team: b}}}}", rules("'*'")), create(&object), false),
    ] {
        let findings =
            validate(&format!("{REFUSE}, matchConstraints: {{{constraints}}}"), "", &request, &Known::default());
        assert_findings(&findings, &REFUSED[..usize::from(matches)], &constraints);
    }
}

#[test]
fn policies_and_reviews_are_never_matched() {
    for object in
        [bound(VALIDATING, "p", "", "")[0].clone(), yaml("{apiVersion: authentication.k8s.io/v1, kind: TokenReview}")]
    {
        assert_findings(&validate(REFUSE, "", &create(&object), &Known::default()), &[], object.get("kind").text());
    }
}

#[test]
fn another_version_does_not_escape() {
    let object = yaml("{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {namespace: shop}}");
    let as_v2 = porteiro_core::TypeName { version: "v2", ..create(&object).resource };
    let live = Request { origin: Origin::Live, ..create(&object) };
    let converted = Request { resource: as_v2, ..create(&object) };
    for (version, match_policy, failure_policy, request, expected) in [
        ("v2", "Equivalent", "Fail", live, &["deny not checked"][..]),
        ("v2", "Equivalent", "Ignore", live, &["audit not checked"]),
        ("v2", "Equivalent", "Fail", create(&object), &["warn could not be decided"]),
        ("v2", "Equivalent", "Fail", converted, &REFUSED),
        ("v2", "Exact", "Fail", converted, &[]),
        ("v2beta1", "Equivalent", "Fail", create(&object), &[]),
    ] {
        let rules = rules("'*'").replace("apiVersions: ['*']", &format!("apiVersions: [{version}]"));
        let policy = format!(
            "{REFUSE}, failurePolicy: {failure_policy}, matchConstraints: {{matchPolicy: {match_policy}, {rules}}}"
        );
        assert_findings(&validate(&policy, "", &request, &Known::default()), expected, &policy);
    }
}

#[test]
fn a_custom_resource_is_read_in_the_policys_version_if_it_fits() {
    let mut catalog = Catalog::embedded();
    let schema = yaml("{type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}");
    let kind = porteiro_core::TypeName::new("example.com/v2", "Widget");
    catalog.insert(porteiro_kubernetes::catalog::Resource::custom(kind, "widgets", true, &schema));
    let rules = rules("widgets").replace("apiVersions: ['*']", "apiVersions: [v2]");
    let policy = format!(
        r#"matchConstraints: {{{rules}}}, validations: [{{message: big, expression: "object.spec.size < 5"}},
           {{expression: "object.apiVersion == 'example.com/v2' && oldObject == null"}},
           {{expression: "request.kind.version == 'v2' && request.requestKind.version == 'v1'"}},
           {{expression: "request.options.kind == 'CreateOptions'"}}]"#
    );
    let native = Native::new(Platform::default(), catalog.into());
    let policies = native.load(&bound(VALIDATING, "p", &policy, "").each_ref()).policies;
    for (spec, expected) in
        [("size: 1", &[][..]), ("size: 9", &["deny big"]), ("length: 9", &["warn could not be decided"])]
    {
        let widget = yaml(&format!("{{apiVersion: example.com/v1, kind: Widget, spec: {{{spec}}}}}"));
        let mut findings = Findings::default();
        policies.validate(&create(&widget), &Known::default(), &mut findings);
        assert_findings(&findings, expected, spec);
    }
}

#[test]
fn a_namespace_that_is_not_known_has_only_its_name() {
    let namespace = yaml("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}");
    let (object, node) = (deployment(), yaml("{apiVersion: v1, kind: Node}"));
    let (with, without) = (known(&format!("[{namespace}]")), Known::default());
    let (production, unchecked) = ("matchLabels: {env: prod}", "audit namespaceSelector was not checked");
    for (selector, object, context, expected) in [
        (production, &object, &with, &REFUSED[..]),
        ("matchLabels: {env: test}", &object, &with, &[]),
        (production, &object, &without, &[unchecked]),
        ("matchExpressions: [{key: env, operator: DoesNotExist}]", &object, &without, &[unchecked, REFUSED[0]]),
        ("matchLabels: {kubernetes.io/metadata.name: shop}", &object, &without, &REFUSED),
        ("matchLabels: {kubernetes.io/metadata.name: other, env: prod}", &object, &without, &[]),
        (production, &namespace, &without, &REFUSED),
        (production, &node, &without, &REFUSED),
    ] {
        let binding = format!("matchResources: {{namespaceSelector: {{{selector}}}}}");
        assert_findings(&validate(REFUSE, &binding, &create(object), context), expected, selector);
    }
}

#[test]
fn the_policy_runs_once_for_each_param() {
    let context = known(
        "[{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop, labels: {use: it}}},
          {apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: shop}},
          {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: other}},
          {apiVersion: v1, kind: Node, metadata: {name: d}},
          {apiVersion: v1, kind: Unlisted, metadata: {name: e}}]",
    );
    let missing = "deny failed to configure binding: no params found";
    for (kind, reference, expected) in [
        ("ConfigMap", "name: b", &["warn b"][..]),
        ("ConfigMap", "name: c, namespace: other", &["warn c"]),
        ("ConfigMap", "selector: {}", &["warn a", "warn b"]),
        ("ConfigMap", "selector: {matchLabels: {use: it}}", &["warn a"]),
        ("ConfigMap", "name: c, parameterNotFoundAction: Deny", &[missing]),
        ("ConfigMap", "name: c, parameterNotFoundAction: Allow", &["audit not checked: there is no ConfigMap \"c\""]),
        ("Node", "name: d", &["warn d"]),
        ("Node", "name: d, namespace: shop", &["deny failed to configure binding: paramRef.namespace"]),
        ("Unlisted", "name: e", &["warn e"]),
        ("Absent", "name: e", &[missing]),
    ] {
        let policy = format!(
            "paramKind: {{apiVersion: v1, kind: {kind}}},
             validations: [{{expression: 'false', messageExpression: string(params.metadata.name)}}]"
        );
        let binding = format!("validationActions: [Warn], paramRef: {{{reference}}}");
        assert_findings(&validate(&policy, &binding, &create(&deployment()), &context), expected, reference);
    }
}

#[test]
fn only_policies_for_the_resource_are_looked_at() {
    let for_resources =
        |name, resources| bound(VALIDATING, name, &format!("{REFUSE}, matchConstraints: {{{}}}", rules(resources)), "");
    let documents =
        [for_resources("c", "deployments"), for_resources("b", "pods"), for_resources("a", "'*', deployments")];
    let documents: Vec<_> = documents.iter().flatten().collect();
    let native = Native::new(Platform::default(), CATALOG.clone());
    let policies = Policies::<Validating>::new(load::policies(&native, &documents, &mut Vec::new()));
    let object = deployment();
    let names: Vec<_> = policies.candidates(create(&object).resource, None).map(|policy| &policy.common.name).collect();
    assert_eq!(names, ["a", "c"]);
}

#[test]
fn policies_for_other_namespaces_are_not_looked_at() {
    let by_name = |operator: &str, names: &str| {
        format!(
            "namespaceSelector: {{matchExpressions: [{{key: kubernetes.io/metadata.name, operator: {operator}, values: [{names}]}}]}}"
        )
    };
    let bound_to = |name, selector: &str| bound(VALIDATING, name, REFUSE, &format!("matchResources: {{{selector}}}"));
    let constrained = format!("{REFUSE}, matchConstraints: {{{}, {}}}", rules("'*'"), by_name("In", "bank"));
    let mut documents = [
        bound_to("a", "namespaceSelector: {matchLabels: {env: prod, kubernetes.io/metadata.name: bank}}"),
        bound_to("b", &by_name("NotIn", "bank")),
        bound_to("c", &by_name("In", "bank, shop")),
        bound(VALIDATING, "d", &constrained, ""),
        bound_to("e", &by_name("In", "bank")),
    ]
    .concat();
    let [_, mut second_binding] = bound_to("e", "namespaceSelector: {matchLabels: {env: prod}}");
    second_binding.set("metadata", yaml("{name: second}"));
    documents.push(second_binding);

    let native = Native::new(Platform::default(), CATALOG.clone());
    let documents: Vec<_> = documents.iter().collect();
    let policies = Policies::<Validating>::new(load::policies(&native, &documents, &mut Vec::new()));
    let object = deployment();
    let names = |namespace| -> String {
        policies.candidates(create(&object).resource, namespace).map(|policy| policy.common.name.as_str()).collect()
    };
    assert_eq!([Some("shop"), Some("bank"), Some("other"), None].map(names), ["bce", "abcde", "be", "abcde"]);
}
