use porteiro_core::Lookup;

use super::cel::validating;
use super::{Case, POD, classic, denying, load};

const SETTINGS: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: shop}, data: {open: 'no'}}";

#[test]
fn a_missing_object_is_an_error_in_a_cluster_and_not_checked_in_files() {
    let context = "context: [{name: settings, configMap: {name: settings, namespace: '{{ request.namespace }}'}}]";
    for policy in [
        classic("Pod", &format!("{context}, {}", denying("{{ settings.data.open || 'no' }}", "'no'", "closed"))),
        validating("resource.Get('v1', 'configmaps', request.namespace, 'settings').data.open != 'no'"),
    ] {
        assert_eq!(load(&policy).policies.lookups(), [Lookup::required("v1", "ConfigMap")]);
        Case::new(&policy, POD).beside(SETTINGS).gives("deny Fail");
        Case::new(&policy, POD).beside(&SETTINGS.replace("'no'", "'yes'")).passes();
        Case::new(&policy, POD).gives("deny Error");
        Case::new(&policy, POD)
            .offline()
            .gives("warn NotChecked not checked: there is no ConfigMap \"settings\" in the namespace \"shop\"");
    }
}

#[test]
fn a_list_is_selected_and_leaves_out_the_object_that_is_created() {
    let counting = |url: &str| {
        let context = format!("context: [{{name: count, apiCall: {{urlPath: '{url}', jmesPath: length(items)}}}}]");
        classic("Pod", &format!("{context}, {}", denying("{{ count }}", "'{{ count }}'", "{{ count }}")))
    };
    let others = [POD.to_owned(), POD.replace("web", "db"), POD.replace("shop", "bank")].join("\n---\n");
    for (url, count) in [
        ("/api/v1/pods", 2),
        ("/api/v1/namespaces/{{ request.namespace }}/pods", 1),
        ("/api/v1/pods?labelSelector=app%3Dweb", 1),
        ("/api/v1/pods?labelSelector=app in (web, db),!tier", 2),
        ("/api/v1/pods?fieldSelector=metadata.name!=db&limit=5", 1),
    ] {
        Case::new(&counting(url), POD).beside(&others).offline().gives(&format!("deny Fail {count} "));
    }
    Case::new(&counting("/api/v1/pods"), POD).offline().gives("warn NotChecked");
}

#[test]
fn a_default_stands_in_for_a_failed_call_but_not_for_an_unknown_answer() {
    let context = "context: [{name: open, apiCall: {urlPath: /api/v1/namespaces/a/configmaps/b, default: {open: false}, jmesPath: open}}]";
    let policy = classic("Pod", &format!("{context}, {}", denying("{{ open }}", "false", "closed")));
    Case::new(&policy, POD).gives("deny Fail closed");
    Case::new(&policy, POD).offline().gives("warn NotChecked");
}

#[test]
fn a_secret_that_is_looked_up_stays_out_of_messages() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}, data: {password: aHVudGVyMg==}}";
    let context = "context: [{name: found, apiCall: {urlPath: /api/v1/namespaces/shop/secrets/a}}]";
    let policy =
        classic("Pod", &format!("{context}, {}", denying("{{ request.name }}", "web", "{{ found.data.password }}")));
    Case::new(&policy, POD).beside(secret).gives("deny Fail ***");
    let message = "messageExpression: \"resource.Get('v1', 'secrets', 'shop', 'a').data.password\"";
    Case::new(&validating("false").replace("message: refused", message), POD)
        .beside(secret)
        .gives("deny Fail failed expression");
}

#[test]
fn what_is_beside_a_secret_in_a_looked_up_object_is_shown() {
    let applied =
        SETTINGS.replace("shop}", "shop, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}}");
    let context = "context: [{name: found, configMap: {name: settings, namespace: shop}}]";
    let policy = classic("Pod", &format!("{context}, {}", denying("a", "a", "open: {{ found.data.open }}")));
    Case::new(&policy, POD).beside(&applied).gives("deny Fail open: no");
    let message = "messageExpression: \"'open: ' + resource.Get('v1', 'configmaps', 'shop', 'settings').data.open\"";
    Case::new(&validating("false").replace("message: refused", message), POD)
        .beside(&applied)
        .gives("deny Fail open: no");
}

#[test]
fn a_secret_is_shown_neither_as_a_missing_name_nor_as_a_path() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}, data: {password: hunter2}}";
    let found = "{name: found, apiCall: {urlPath: /api/v1/namespaces/shop/secrets/a}}";
    let other = "{name: other, configMap: {name: '{{ found.data.password }}'}}";
    for policy in [
        classic("Pod", &format!("context: [{found}, {other}], {}", denying("{{ other.data.a }}", "a", ""))),
        classic(
            "Pod",
            &format!("context: [{found}], validate: {{pattern: {{spec: {{'{{{{ found.data.password }}}}': a}}}}}}"),
        ),
        validating(
            "has(resource.Get('v1', 'configmaps', 'a', resource.Get('v1', 'secrets', 'shop', 'a').data.password).data)",
        ),
    ] {
        for case in [Case::new(&policy, POD).beside(secret), Case::new(&policy, POD).beside(secret).offline()] {
            let found = case.run().1;
            assert!(!found.is_empty() && !found.contains("hunter2"), "{found}");
        }
    }
}

#[test]
fn in_files_a_failure_that_rests_on_an_assumption_is_a_warning() {
    let unless = |filter: &str| classic("Pod", &format!("exclude: {{any: [{filter}]}}, validate: {{deny: {{}}}}"));
    let labelled = |key: &str| unless(&format!("{{resources: {{namespaceSelector: {{matchLabels: {{{key}: a}}}}}}}}"));
    let excepted = classic("Pod", "context: [{name: found, configMap: {name: a}}], validate: {deny: {}}")
        + "\n---\n{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, spec: {
            exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod]}}]},
            conditions: {all: [{key: '{{ found.data.a }}', operator: Equals, value: a}]}}}";
    for policy in [labelled("team"), unless("{clusterRoles: [admin]}"), excepted] {
        let found = Case::new(&policy, POD).offline().run().1;
        assert!(found.starts_with("audit NotChecked") && found.contains("\nwarn Fail"), "{found}");
    }
    Case::new(&labelled("kubernetes.io/metadata.name"), POD).offline().gives("deny Fail");
}

#[test]
fn roles_come_from_bindings() {
    let policy = classic("Pod", "exclude: {any: [{clusterRoles: [admin]}]}, validate: {deny: {}}");
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a},
        roleRef: {kind: ClusterRole, name: admin}, subjects: [{kind: Group, name: developers}]}";
    assert_eq!(load(&policy).policies.lookups().len(), 2);
    Case::new(&policy, POD).beside(binding).passes();
    Case::new(&policy, POD).beside(&binding.replace("developers", "operators")).gives("deny Fail");
}
