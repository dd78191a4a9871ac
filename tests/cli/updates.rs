//! `--base` and `--since`, and updates in `test`.

use std::path::Path;
use std::process::Command;

use crate::support::{folder, run, run_in, write};

const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}";

const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";

fn deployment(label: &str, replicas: i64) -> String {
    format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {{replicas: {replicas},
        selector: {{matchLabels: {{app: {label}}}}},
        template: {{metadata: {{labels: {{app: {label}}}}}, spec: {{containers: [{{name: a, image: a}}]}}}}}}}}"
    )
}

fn git(folder: &Path, arguments: &str) {
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"];
    let output = Command::new("git").args(identity).args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_change_is_judged_against_the_base() {
    let change =
        |old: &str, new: &str| run("check new.yaml --base old.yaml -o json", &[("old.yaml", old), ("new.yaml", new)]);
    let scaled = change(&deployment("web", 1), &deployment("web", 2)).exits(0).json();
    assert_eq!((&scaled["results"][0]["operation"], &scaled["summary"]["updated"]), (&"UPDATE".into(), &1.into()));
    change(&deployment("web", 1), &deployment("shop", 1)).exits(1).says(r#"from \"web\" to \"shop\""#);
    // The server cuts these to 1 and to a negative number.
    change(&deployment("web", 1), &deployment("web", (1 << 32) + 1)).exits(0).says("32 bits");
    change(&deployment("web", 1), &deployment("web", 1 << 31)).exits(1);
    change(CLAIM, &CLAIM.replace("2Gi", "1Gi")).exits(1).says("apiserver/immutable");
    change(CLAIM, &CLAIM.replace("2Gi", "3Gi")).exits(0).says("apiserver/depends-on-state");
}

#[test]
fn an_unchanged_object_passes_in_both_versions_of_an_upgrade() {
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {managedBy: example.com/queue,
        template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
    run("check a.yaml --base a.yaml --kubernetes-version 1.31 --kubernetes-version 1.34", &[("a.yaml", job)]).exits(0);
}

#[test]
fn what_has_no_sure_counterpart_is_not_denied_and_says_so() {
    let (web, shop) = (deployment("web", 1), deployment("shop", 1));
    let files = [
        ("old/a/web.yaml", web.as_str()),
        ("old/b/web.yaml", &web),
        ("new/b/web.yaml", &web),
        ("new/c/web.yaml", &shop),
    ];
    run("check new --base old -o json", &files).exits(0).says("change/not-compared");
    run("check new/c --base old/a -n shop", &files).exits(1);
    run("check new/c --base old/a/other.yaml", &[files[3], ("old/a/other.yaml", SETTINGS)])
        .exits(0)
        .says("no object was found in the base");
}

#[test]
fn a_secret_that_may_not_change_shows_neither_value() {
    let secret = |value: &str| {
        format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, immutable: true, stringData: {{key: {value}}}}}"
        )
    };
    let run =
        run("check new.yaml --base old.yaml", &[("old.yaml", &secret("hunter2")), ("new.yaml", &secret("letmein"))])
            .exits(1);
    assert!(
        ["hunter2", "aHVudGVy", "letmein", "bGV0bWVp"].iter().all(|value| !run.stdout.contains(value)),
        "{}",
        run.stdout
    );
}

#[test]
fn a_revision_is_the_base_and_what_it_alone_has_is_removed() {
    let repository = folder(&[
        ("apps/web.yaml", &deployment("web", 1)),
        ("apps/data.yaml", CLAIM),
        ("apps/settings.yaml", SETTINGS),
    ]);
    let root = repository.path();
    ["init -q", "add .", "commit -q -m first", "rm -q apps/data.yaml apps/settings.yaml"]
        .iter()
        .for_each(|step| git(root, step));
    let removal = run_in(root, "check apps --since HEAD -o json", "").exits(0);
    assert_eq!(removal.places(), ["HEAD:apps/data.yaml:1 change/data-loss"]);
    assert_eq!(removal.json()["summary"]["removed"], 2);

    // A manifest that moves is still the same object.
    git(root, "mv apps/web.yaml apps/shop.yaml");
    write(root, "apps/shop.yaml", &deployment("shop", 1));
    run_in(&root.join("apps"), "check . --since HEAD", "").exits(1).says("apiserver/immutable");
    run_in(root, "check apps --since nowhere", "").exits(2).says("--since nowhere");
}

fn policy(operation: &str, resource: &str, expression: &str) -> String {
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {{name: own}}, spec: {{
        matchConstraints: {{resourceRules: [{{apiGroups: ['*'], apiVersions: ['*'], operations: [{operation}], resources: [{resource}]}}]}},
        validations: [{{expression: '{expression}'}}]}}}}\n---
{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {{name: own}},
        spec: {{policyName: own, validationActions: [Deny]}}}}"
    )
}

#[test]
fn policies_see_the_old_object_and_deletions() {
    let (old, new) = (format!("{}\n---\n{SETTINGS}", deployment("web", 3)), deployment("web", 1));
    for policy in [
        policy("UPDATE", "deployments", "object.spec.replicas >= oldObject.spec.replicas"),
        policy("DELETE", "configmaps", "false"),
    ] {
        let files = [("old.yaml", old.as_str()), ("new.yaml", &new), ("policy.yaml", &policy)];
        run("check new.yaml --policies policy.yaml", &files).exits(0);
        run("check new.yaml --policies policy.yaml --base old.yaml", &files).exits(1).says("policy/own");
    }
}

#[test]
fn policy_tests_take_updates_and_subresources() {
    let tests = "version: 1\npolicies: [policy.yaml]\ntests:
- {name: invalid, operation: UPDATE, oldObject: old.yaml, object: new.yaml, expect: {verdict: deny, rule: apiserver/invalid}}
- name: scale
  operation: UPDATE
  subResource: {name: scale, of: deployments.apps}
  oldObject: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web}, spec: {replicas: 1}}
  object: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web}, spec: {replicas: 9}}
  expect: {verdict: deny, rule: policy/own}";
    let policy = policy("UPDATE", "deployments/scale", "object.spec.replicas < 5");
    let files = [
        ("a.test.yaml", tests),
        ("policy.yaml", &policy),
        ("old.yaml", &deployment("web", 1)),
        ("new.yaml", &deployment("web", -5)),
    ];
    run("test .", &files).exits(0).says("2 passed");
}
