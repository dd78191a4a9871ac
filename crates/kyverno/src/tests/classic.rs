use porteiro_core::Origin;
use porteiro_input::testing::yaml;

use super::{Case, POD, classic, denying, workload};

const PINNED: &str = "validate: {message: pin it, pattern: {spec: {containers: [{image: '!*:latest'}]}}}";
const TEMPLATE: &str = "{spec: {containers: [{name: a, image: 'a:latest'}]}}";

#[test]
fn a_loop_gets_deletions_only_if_it_is_written_for_them() {
    let looping = |conditions: &str| {
        classic(
            "Pod",
            &format!("validate: {{foreach: [{{list: request.oldObject.spec.containers, deny: {{{conditions}}}}}]}}"),
        )
    };
    let on_deletion = "conditions: [{key: '{{ request.operation }}', operator: Equals, value: DELETE}]";
    Case::new(&looping(on_deletion), POD).deleting().gives("deny Fail");
    Case::new(&looping(""), POD).deleting().passes();
}

#[test]
fn an_image_has_its_place_in_a_workload_too() {
    let policy = classic("Pod", &denying("a", "a", "{{ images.containers.b.jsonPointer }}"));
    Case::new(&policy, &workload("Deployment", POD))
        .gives("deny Fail spec.template: /spec/template/spec/containers/1/image");
}

#[test]
fn a_finding_points_at_the_field_in_a_pod_or_its_workload() {
    let policy = classic("Pod", PINNED);
    Case::new(&policy, POD).gives("deny Fail spec.containers[1].image: pin it (rule r)");
    Case::new(&policy, &workload("Deployment", TEMPLATE))
        .gives("deny Fail spec.template.spec.containers[0].image: pin it (rule autogen-r)");
    Case::new(&policy, &workload("CronJob", TEMPLATE))
        .gives("deny Fail spec.jobTemplate.spec.template.spec.containers[0].image");

    let each = "validate: {message: '{{ element.name }} of {{ request.object.metadata.name }}', foreach: [{list: request.object.spec.containers,
        deny: {conditions: [{key: '{{ element.image }}', operator: Equals, value: '*:latest'}]}}]}";
    Case::new(&classic("Pod", each), &workload("Deployment", TEMPLATE))
        .gives("deny Fail spec.template.spec.containers[0].image: a of web");
}

#[test]
fn a_deployments_replica_set_and_a_namesake_are_not_covered() {
    let policy = classic("Pod", PINNED);
    let set = workload("ReplicaSet", TEMPLATE);
    Case::new(&policy, &set).gives("deny");
    Case::new(&policy, &set.replace("name: web", "name: web, ownerReferences: [{kind: Deployment}]")).passes();
    Case::new(&policy, &workload("Job", TEMPLATE).replace("apps/", "batch.volcano.sh/")).passes();
}

#[test]
fn the_action_follows_the_rule_its_overrides_and_the_policy() {
    let with = |settings: &str| classic("Pod", &PINNED.replace("message:", &format!("{settings}, message:")));
    Case::new(&with("failureAction: Audit"), POD).gives("audit Fail");
    Case::new(&with("failureAction: Audit").replace("rules:", "emitWarning: true, rules:"), POD).gives("warn Fail");
    Case::new(&with("failureActionOverrides: [{action: Audit, namespaces: ['sh*']}]"), POD).gives("audit Fail");
    Case::new(&with("failureActionOverrides: [{action: Audit, namespaces: [bank]}]"), POD).gives("deny Fail");
    let selected =
        Case::new(&with("failureActionOverrides: [{action: Audit, namespaceSelector: {matchLabels: {a: b}}}]"), POD);
    selected.beside("{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {a: b}}}").gives("audit Fail");
}

#[test]
fn admission_and_background_choose_where_a_policy_runs() {
    let with =
        |setting: &str| Case::new(&classic("Pod", PINNED).replace("rules:", &format!("{setting}: false, rules:")), POD);
    with("admission").passes();
    with("admission").offline().gives("audit Fail");
    Case { origin: Origin::Stored, ..with("admission") }.gives("audit Fail");
    Case { origin: Origin::Stored, ..with("background") }.passes();
}

#[test]
fn an_update_may_keep_a_violation_but_not_add_one() {
    let policy = classic("Pod", PINNED);
    Case::new(&policy, POD).updating(POD).gives("audit Excepted");
    Case::new(&policy, POD).updating(&POD.replace("latest", "2")).gives("deny Fail");
    Case::new(&policy.replace("message:", "allowExistingViolations: false, message:"), POD)
        .updating(POD)
        .gives("deny Fail");
    Case::new(&classic("Pod", &denying("{{ request.operation }}", "UPDATE", "no")), POD)
        .updating(POD)
        .gives("deny Fail");
}

#[test]
fn only_conditions_refuse_a_deletion_and_they_read_the_old_object() {
    Case::new(&classic("Pod", PINNED), POD).deleting().passes();
    let policy = classic("Pod", &denying("{{ request.object.metadata.labels.app }}", "web", "keep it"));
    Case::new(&policy, POD).deleting().gives("deny Fail metadata.labels.app: keep it");
}

#[test]
fn an_error_follows_the_failure_policy() {
    let policy = classic("Pod", &denying("{{ request.object.spec.nodeName }}", "a", ""));
    Case::new(&policy, POD).gives("deny Error a variable cannot be resolved: no such key: nodeName");
    Case::new(&policy.replace("rules:", "failurePolicy: Ignore, rules:"), POD).gives("audit Error");
}

#[test]
fn a_users_braces_stay_text() {
    let policy = classic(
        "Pod",
        &denying("{{ request.name }}", "web", "got {{ request.object.metadata.labels.app }}, \\\\{{ x }}"),
    );
    let pod = POD.replace("app: web", "app: '{{ request.userInfo.username }}'");
    Case::new(&policy, &pod).gives("deny Fail got {{ request.userInfo.username }}, {{ x }} (rule r)");
}

#[test]
fn secrets_are_masked_however_they_get_into_a_message() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {password: aHVudGVyMg==}}";
    let context = "context: [{name: plain, variable: {jmesPath: base64_decode(request.object.data.password)}}]";
    for variable in
        ["request.object.data.password", "request.object.data", "plain", "to_upper(plain)", "'x{{ plain }}'"]
    {
        let rule = denying("{{ plain }}", "hunter2", &format!("{{{{ request.name }}}} has {{{{ {variable} }}}}"));
        Case::new(&classic("Secret", &format!("{context}, {rule}")), secret).gives("deny Fail a has *** (rule r)");
    }
    let rule = denying("{{ request.object.{{ plain }} }}", "a", "");
    Case::new(&classic("Secret", &format!("{context}, {rule}")), secret)
        .gives("deny Error the rule gave an error that may show a secret");
}

#[test]
fn a_value_that_is_filled_in_later_is_not_checked() {
    let policy = classic("Pod", "validate: {pattern: {spec: {containers: [{image: 'a:*'}]}}}");
    let pod = POD.replace("b:latest", "${IMAGE}");
    Case::new(&policy, &pod).offline().gives("warn NotChecked");
    Case::new(&policy, &pod).gives("deny Fail");
    Case::new(&policy, &POD.replace("app: web", "app: '${APP}'")).offline().gives("deny Fail");
}

#[test]
fn what_a_cluster_adds_can_satisfy_a_rule() {
    let policy = classic("Pod", "validate: {pattern: {spec: {serviceAccountName: '?*'}}}");
    Case::new(&policy, POD).offline().passes();
    Case::new(&policy, POD).gives("deny Fail spec.serviceAccountName");
}

#[test]
fn an_exception_covers_the_rules_and_objects_that_it_names() {
    let with = |rules: &str, more: &str| {
        format!(
            "{}\n---\n{{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {{name: e, namespace: other}}, spec: {{{more}
            exceptions: [{{policyName: p, ruleNames: [{rules}]}}], match: {{any: [{{resources: {{namespaces: [shop]}}}}]}}}}}}",
            classic("Pod", PINNED)
        )
    };
    Case::new(&with("r", ""), POD)
        .gives("audit Excepted spec.containers[1].image: pin it (rule r) (excepted: PolicyException other/e)");
    Case::new(&with("r", ""), &POD.replace("shop", "bank")).gives("deny");
    Case::new(&with("r", ""), &workload("Deployment", TEMPLATE)).gives("deny");
    Case::new(&with("'*'", ""), &workload("Deployment", TEMPLATE)).gives("audit Excepted");
    let conditions =
        "conditions: {all: [{key: '{{ request.object.metadata.labels.app }}', operator: Equals, value: db}]},";
    Case::new(&with("r", conditions), POD).gives("deny");
}

#[test]
fn an_exception_can_lift_one_control_of_pod_security() {
    let policies = classic("Pod", "validate: {podSecurity: {level: baseline}}")
        + "\n---\n{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: e}, spec: {podSecurity: [{controlName: Host Namespaces}],
        exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod]}}]}}}";
    let pod = POD.replace("spec: {", "spec: {hostPID: true, ");
    Case::new(&policies, &pod).gives("audit Excepted spec.hostPID");
    let privileged = pod.replace("name: a,", "name: a, securityContext: {privileged: true},");
    Case::new(&policies, &privileged).gives("deny Fail spec.containers[0].securityContext.privileged");
}

#[test]
fn a_mutation_reaches_the_template_and_an_error_changes_nothing() {
    let policy = classic(
        "Pod",
        "mutate: {patchStrategicMerge: {spec: {containers: [{(image): '*:latest', image: '{{ @ }}-x'}]}}}",
    );
    let (mutated, _) = Case::new(&policy, &workload("CronJob", TEMPLATE)).run();
    assert_eq!(mutated, yaml(&workload("CronJob", &TEMPLATE.replace("latest", "latest-x"))));

    let patch =
        "mutate: {patchesJson6902: '[{op: add, path: /a, value: 1}, {op: add, path: /spec/containers/9, value: 1}]'}";
    let (mutated, found) = Case::new(&classic("Pod", patch), POD).run();
    assert_eq!(mutated, yaml(POD));
    assert!(found.starts_with("deny Error") && found.contains("outside the list"), "{found}");
}
