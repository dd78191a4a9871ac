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
        .gives("deny Fail the policy's message is withheld");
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
