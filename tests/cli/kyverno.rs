//! Kyverno's policies and suites, through the commands.

use crate::support::{CONFIG_MAP, run};

const OWNER: &str = "apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owner}
spec:
  rules:
    - name: known-owner
      match: {any: [{resources: {kinds: [Service]}}]}
      context: [{name: owners, configMap: {name: owners, namespace: default}}]
      validate:
        failureAction: Enforce
        message: '{{ request.object.metadata.labels.owner }} is no owner'
        deny:
          conditions:
            all: [{key: '{{ request.object.metadata.labels.owner }}', operator: AnyNotIn, value: '{{ owners.data.all }}'}]
    - name: add-tier
      match: {any: [{resources: {kinds: [Service]}}]}
      mutate: {patchStrategicMerge: {metadata: {labels: {+(tier): front}}}}
";

const GENERATOR: &str = "apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: quota}
spec:
  rules:
    - {name: add, match: {any: [{resources: {kinds: [Namespace]}}]}, generate: {kind: ResourceQuota}}
";

const SERVICE: &str = "apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    owner: rui
spec: {ports: [{port: 80}]}
";

const OWNERS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: owners}, data: {all: '[\"ana\"]'}}";

#[test]
fn a_look_up_is_answered_from_the_inputs_or_the_context() {
    let files = [("p.yaml", OWNER), ("app/web.yaml", SERVICE), ("app/owners.yaml", OWNERS)];
    for inputs in ["app", "app/web.yaml --context app/owners.yaml"] {
        let run = run(&format!("check {inputs} --policies p.yaml -o json"), &files).exits(1).says("rui is no owner");
        assert_eq!(run.places(), ["app/web.yaml:6 kyverno/owner"]);
    }
    run("check app/web.yaml --policies p.yaml", &files).exits(0).says("not checked: there is no ConfigMap \"owners\"");
    run("mutate app/web.yaml --policies p.yaml", &files).exits(0).says("tier: front");
}

#[test]
fn an_empty_list_is_believed_only_if_the_context_has_that_kind() {
    let policy = "{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: needs-settings}, spec: {
        matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [services]}]},
        validations: [{expression: \"size(resource.List('v1', 'configmaps', 'shop').items) > 0\", message: no settings}]}}";
    let files = [("p.yaml", policy), ("app/web.yaml", SERVICE), ("app/owners.yaml", OWNERS)];
    run("check app --policies p.yaml", &files).exits(0).says("no other ConfigMap is known in that namespace");
    run("check app/web.yaml --context app/owners.yaml --policies p.yaml", &files).exits(1).says("no settings");
}

#[test]
fn a_broken_exception_fails_its_suite() {
    let suite = "{apiVersion: cli.kyverno.io/v1alpha1, kind: Test, policies: [p.yaml], resources: [web.yaml],
        exceptions: [e.yaml], results: [{policy: owner, rule: add-tier, resources: [web], result: pass}]}";
    let exception = "{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {name: owner}, spec: {}}";
    let files = [("kyverno-test.yaml", suite), ("p.yaml", OWNER), ("web.yaml", SERVICE), ("e.yaml", exception)];
    run("test kyverno-test.yaml", &files).exits(2).says("e.yaml:1").says("is required").says("1 passed");
}

#[test]
fn modes_and_exceptions_name_the_family() {
    for config in [
        "modes: [{rules: [kyverno], mode: warn}]",
        "exceptions: [{rules: [kyverno/owner], namespaces: [default], reason: old}]",
    ] {
        let config = format!("{{version: 1, policies: [p.yaml], {config}}}");
        let files = [("p.yaml", OWNER), ("app/web.yaml", SERVICE), ("app/owners.yaml", OWNERS), ("c.yaml", &config)];
        run("check app --config c.yaml -o json", &files).exits(0).says("rui is no owner");
    }
}

#[test]
fn an_unsupported_policy_stops_the_load_unless_it_is_skipped() {
    let ready = "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: owner}, status: {}}";
    let files = [
        ("p/owner.yaml", OWNER),
        ("p/quota.yaml", GENERATOR),
        ("p/.chainsaw-test/ready.yaml", ready),
        ("a.yaml", CONFIG_MAP),
        ("c.yaml", "{version: 1, skipUnsupported: true}"),
    ];
    let cause = "the ClusterPolicy \"quota\" needs generation of objects";
    run("check a.yaml --policies p", &files).exits(2).says("p/quota.yaml:6:").says(cause).says("--skip-unsupported");
    for flag in ["--skip-unsupported", "--config c.yaml"] {
        run(&format!("check a.yaml --policies p {flag}"), &files).exits(0).says(&format!("left out: {cause}"));
    }
    let installed = run("manifests --image a --policies p --skip-unsupported", &files).exits(0);
    installed.says("skipUnsupported: true").says("- configmaps").says("- services");

    run("policies p", &files)
        .exits(0)
        .says("generation of objects")
        .says("2 documents: 1 can run, 1 unsupported, 0 invalid");
    let listed = run("policies p -o json", &files).json();
    assert_eq!(listed["policies"][0]["status"], "runs");
    assert_eq!(listed["policies"][1]["reasons"][0], "generation of objects");
}

#[test]
fn a_suite_runs_with_its_values_and_patched_resources() {
    let suite = |rows: &str| {
        format!(
            "{{apiVersion: cli.kyverno.io/v1alpha1, kind: Test, policies: [../owner.yaml, ../quota.yaml], resources: [web.yaml],
            Variables: values.yaml, results: [{rows}]}}"
        )
    };
    let values = "policies: [{name: owner, rules: [{name: known-owner, values: {owners.data.all: '[\"ana\"]'}}]}]";
    let patched = SERVICE.replace("owner: rui", "owner: rui\n    tier: front");
    let test = |rows: &str, flags: &str| {
        let files = [
            ("p/owner.yaml", OWNER),
            ("p/quota.yaml", GENERATOR),
            ("p/.kyverno-test/kyverno-test.yaml", &suite(rows)),
            ("p/.kyverno-test/web.yaml", SERVICE),
            ("p/.kyverno-test/patched.yaml", &patched),
            ("p/.kyverno-test/values.yaml", values),
        ];
        run(&format!("test p{flags}"), &files)
    };
    let refused = "{policy: owner, rule: known-owner, kind: Service, resources: [web], result: fail}";
    let mutated = "{policy: owner, rule: add-tier, kind: Service, resources: [default/web], result: pass, patchedResources: patched.yaml}";
    test(&format!("{refused}, {mutated}"), "").exits(0).says("2 passed, 0 failed\n");
    test(&refused.replace("fail", "pass"), "").exits(1).says("expected pass, got fail").says("rui is no owner");
    test(&mutated.replace("patched.yaml", "web.yaml"), "").exits(1).says("differs at /metadata/labels/tier");
    let specified =
        |name| refused.replace("resources: [web]", &format!("resourceSpecs: [{{kind: Service, name: {name}}}]"));
    test(&specified("web"), "").exits(0).says("1 passed");
    test(&specified("db"), "").exits(2).says("no resource \"db\"");
    test(&mutated.replace("add-tier", "add-teir"), "").exits(2).says("no rule \"add-teir\"");

    let generated = format!("{refused}, {{policy: quota, rule: add, resources: [web], result: pass}}");
    test(&generated, "").exits(2).says("1 passed, 0 failed, 1 not run").says("generation of objects");
    test(&generated, " --skip-unsupported").exits(0).says("1 not run");
}
