//! `porteiro init`, on repositories that need neither Kustomize nor Helm.

use std::fs;

use crate::support::{CONFIG_MAP, GIT, MISSPELT, folder, run_in, write};

const WIDGET: &str = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}";
const SCALER: &str = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {minReplicas: 0, \
                      maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, metrics: [{type: External, \
                      external: {metric: {name: queue}, target: {type: Value, value: 1}}}]}}";

#[test]
fn what_is_in_use_is_accepted_and_what_is_not_deployed_is_excluded() {
    let folder = folder(&[
        GIT,
        ("apps/widget.yaml", WIDGET),
        ("apps/scaler.yaml", SCALER),
        ("talos/control plane.j2", "feature-gates: HPAScaleToZero=true\n"),
        ("tools [old]/settings.yaml", "{apiVersion: tool.example.com/v1, kind: Settings}"),
        (".archive/a.yaml", MISSPELT),
        (".github/workflows/ci.yaml", "jobs: {}"),
    ]);
    let root = folder.path();
    run_in(root, "check .", "").exits(1);
    run_in(root, "init", "").exits(0).says("2 objects found, 1 more kind accepted");
    insta::assert_snapshot!("init.config", fs::read_to_string(root.join(".porteiro.yaml")).unwrap());
    run_in(root, "check .", "").exits(0).says("No schema for Widget (1)");

    write(root, "apps/gadget.yaml", &WIDGET.replace("Widget", "Gadget"));
    run_in(root, "check .", "").exits(1).says("catalog/unlisted");
}

#[test]
fn it_hides_no_fault() {
    for fault in [
        MISSPELT,
        SCALER,
        &CONFIG_MAP.replace("ConfigMap", "ConfigMapp"),
        "{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: [\n",
    ] {
        let folder = folder(&[(".deploy/a.yaml", fault), ("b.yaml", CONFIG_MAP)]);
        run_in(folder.path(), "init", "").exits(0);
        assert_ne!(run_in(folder.path(), "check .", "").exit, 0, "{fault}");
    }
}

#[test]
fn it_never_overwrites() {
    let folder = folder(&[("fleet/.porteiro.yaml", "# mine\n"), ("fleet/a.yaml", CONFIG_MAP)]);
    run_in(folder.path(), "init fleet", "").exits(2).says("exists already");
    assert_eq!(fs::read_to_string(folder.path().join("fleet/.porteiro.yaml")).unwrap(), "# mine\n");
    run_in(folder.path(), "init absent", "").exits(2).says("is not a folder");
}

#[test]
fn an_object_with_a_misspelt_name_is_not_taken_for_a_tools_file() {
    let folder = folder(&[("apps/a.yaml", &WIDGET.replace("name", "nmae"))]);
    run_in(folder.path(), "init", "").exits(0).says("0 paths excluded");
}

#[test]
fn a_kind_with_crds_in_the_repository_gets_the_fullest_and_is_accepted_without_them() {
    let crd = |fields: &str| {
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: widgets.example.com}}, \
             spec: {{group: example.com, scope: Cluster, names: {{kind: Widget, plural: widgets}}, versions: [{{name: v1, \
             served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, properties: {{{fields}}}}}}}}}]}}}}"
        )
    };
    let (new, old) = (crd("size: {type: integer}"), crd(""));
    let folder =
        folder(&[("a.yaml", &WIDGET.replace("}}", "}, size: 1}")), ("crd.yaml", &new), ("releases/old.yaml", &old)]);
    run_in(folder.path(), "init", "").exits(0);
    run_in(folder.path(), "check .", "").exits(0).says("3 objects: 0 denied, 0 warned;");
    run_in(folder.path(), "check a.yaml", "").exits(0).says("1 not checked");
    run_in(folder.path(), "check a.yaml releases", "").exits(1);
}
