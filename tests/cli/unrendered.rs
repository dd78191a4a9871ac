//! With no `--render`, what Kustomize or Flux would put right is no finding.

use crate::support::{CONFIG_MAP, GIT, NONE, run};

const PATCH: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}";
const POD: &str =
    "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostPID: true, containers: [{name: a, image: a}]}}";

fn findings(arguments: &str, files: &[(&str, &str)]) -> Vec<String> {
    run(&format!("check -o json {arguments}"), &[files, &[GIT, ("ok.yaml", CONFIG_MAP)]].concat()).places()
}

#[test]
fn a_patch_is_known_when_it_is_named_alone() {
    let overlay = ("overlays/prod/kustomization.yaml", "patches: [{path: ../../shared/scale.yaml}]");
    assert_eq!(findings("shared/scale.yaml", &[("shared/scale.yaml", PATCH), overlay]), NONE);
    assert_ne!(findings("shared/scale.yaml", &[("shared/scale.yaml", PATCH)]), NONE);
}

#[test]
fn an_unused_patch_is_skipped_unless_it_could_be_applied() {
    let kustomization = ("app/kustomization.yaml", "patches:\n# - path: scale.yaml\n");
    for name in ["app/scale.yaml", "app/patches/replicas.yaml"] {
        assert_eq!(findings(".", &[kustomization, (name, PATCH)]), NONE);
        assert_ne!(findings("--pod-security baseline .", &[kustomization, (name, POD)]), NONE);
    }
    assert_eq!(findings(".", &[kustomization, ("app/override.yaml", PATCH)]), NONE);
    assert_ne!(findings(".", &[kustomization, ("app/dispatcher.yaml", &POD.replace(", image: a", ""))]), NONE);
}

#[test]
fn an_object_is_in_its_kustomizations_namespace() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}";
    let in_namespace = |name: &str| {
        let kustomization = format!("{{namespace: {name}, resources: [pod.yaml]}}");
        findings(".", &[("ns.yaml", namespace), ("app/pod.yaml", POD), ("app/kustomization.yaml", &kustomization)])
    };
    assert_eq!(in_namespace("shop"), ["./app/pod.yaml:1 pod-security/host-namespaces"]);
    assert_eq!(in_namespace("other"), NONE);
}

#[test]
fn a_field_that_kustomize_sets_is_not_checked() {
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, \
                   roleRef: {kind: ClusterRole, name: a}, subjects: [{kind: ServiceAccount, name: a}]}";
    let image = r#"patches: [{target: {kind: Pod}, patch: '[{"op": "add", "path": "/spec/containers/0/image", "value": "a"}]'}]"#;
    for (object, setting) in [
        (binding, "namespace: shop"),
        (&POD.replace(", image: a", ""), image),
        (&CONFIG_MAP.replace("web", "$(NAME)"), "vars: [{name: NAME}]"),
    ] {
        let kustomization = format!("resources: [a.yaml]\n{setting}");
        assert_eq!(findings(".", &[("app/a.yaml", object), ("app/kustomization.yaml", &kustomization)]), NONE);
        assert_ne!(findings(".", &[("app/a.yaml", object)]), NONE);
    }
}

#[test]
fn a_field_that_a_flux_patch_sets_is_not_checked() {
    let head = "apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization";
    let source = "sourceRef: {kind: OCIRepository, name: flux-system}, prune: true";
    let child = format!("{{{head}, metadata: {{name: web, namespace: flux-system}}, spec: {{{source}}}}}");
    let with_parent = |arguments: &str, path: &str, field: &str| {
        let patch = format!(
            "{{target: {{kind: Kustomization}}, patch: '{{{head}, metadata: {{name: any}}, spec: {{{field}: 1h}}}}'}}"
        );
        let spec = format!("{{{source}, interval: 1h, path: {path}, patches: [{patch}]}}");
        let parent = format!("{{{head}, metadata: {{name: apps, namespace: flux-system}}, spec: {spec}}}");
        findings(arguments, &[("fleet/cluster.yaml", &parent), ("fleet/apps/web.yaml", &child)])
    };
    let denied = ["./fleet/apps/web.yaml:1 schema/required"];
    for arguments in [".", "--render ."] {
        assert_eq!(with_parent(arguments, "./apps", "interval"), NONE);
        assert_eq!(with_parent(arguments, "./apps", "timeout"), denied);
        assert_eq!(with_parent(arguments, "./elsewhere", "interval"), denied);
    }
}

#[test]
fn an_object_twice_in_a_file_is_a_warning_and_in_a_kustomization_a_denial() {
    run("check .", &[("a.yaml", &format!("{CONFIG_MAP}---\n{CONFIG_MAP}"))])
        .exits(0)
        .says("warn[schema/duplicate-object]");
    let files = [("a.yaml", CONFIG_MAP), ("b.yaml", CONFIG_MAP), ("kustomization.yaml", "resources: [a.yaml, b.yaml]")];
    run("check .", &files).exits(1).says("deny[schema/duplicate-object]");
    run("check .", &files[..2]).exits(0).says("0 warned");
}

#[test]
fn a_patch_that_selects_other_objects_withdraws_nothing() {
    let patch = r#"'[{"op": "remove", "path": "/spec/hostPID"}]'"#;
    for (target, is_selected) in [
        ("labelSelector: 'tier=web,!old'", true),
        ("labelSelector: tier!=web", false),
        ("labelSelector: absent", false),
        ("annotationSelector: tier=web", false),
        ("group: apps", false),
    ] {
        let kustomization = "{resources: [a.yaml], commonLabels: {tier: web}}";
        let overlay = format!("{{resources: [../app], patches: [{{target: {{{target}}}, patch: {patch}}}]}}");
        let files =
            [("app/a.yaml", POD), ("app/kustomization.yaml", kustomization), ("prod/kustomization.yaml", &overlay)];
        assert_eq!(findings("--pod-security baseline .", &files).is_empty(), is_selected, "{target}");
    }
}

#[test]
fn a_patch_with_a_target_needs_no_api_version() {
    let kustomization = ("kustomization.yaml", "patches: [{path: a.yaml, target: {kind: Deployment}}]");
    run(
        "check .",
        &[kustomization, ("a.yaml", "{kind: Deployment, metadata: {name: any}, spec: {}}"), ("b.yaml", CONFIG_MAP)],
    )
    .exits(0);
}
