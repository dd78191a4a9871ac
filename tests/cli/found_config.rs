//! The `.porteiro.yaml` that commands find by themselves.

use crate::support::{CONFIG_MAP, GIT, MISSPELT, folder, run, run_in};

const LENIENT: &str = "{version: 1, mode: warn}";

#[test]
fn it_is_found_above_the_working_folder_up_to_the_git_root() {
    let folder = folder(&[
        GIT,
        (".porteiro.yaml", LENIENT),
        ("apps/a.yaml", MISSPELT),
        ("vendor/.git/HEAD", GIT.1),
        ("vendor/a.yaml", MISSPELT),
    ]);
    let apps = folder.path().join("apps");
    run_in(&apps, "check .", "").exits(0).says("using ../.porteiro.yaml");
    run_in(&apps, "mutate .", "").exits(0).says("using ../.porteiro.yaml");
    run_in(&apps, "check --no-config .", "").exits(1);
    run_in(&apps, "check --mode deny .", "").exits(1);
    run_in(&folder.path().join("vendor"), "check .", "").exits(1);
}

#[test]
fn each_key_does_what_its_flag_does() {
    let widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}}";
    let duplicate_key = format!("{CONFIG_MAP}data: {{a: b, a: c}}\n");
    let scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {minReplicas: 0, \
                  maxReplicas: 1, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, metrics: [{type: External, \
                  external: {metric: {name: queue}, target: {type: Value, value: 1}}}]}}";
    let exception = "exceptions: [{rules: [schema], reason: old, ";
    for (text, flag, key, rest) in [
        (widget, "--unknown-kinds=warn", "catalog: {unknownKinds: warn}", String::new()),
        (MISSPELT, "--exclude=a.yaml", "check: {exclude: [a.yaml]}", String::new()),
        (&duplicate_key, "--strict", "check: {strict: true}", String::new()),
        (scaler, "--feature-gates=HPAScaleToZero=true", "featureGates: {HPAScaleToZero: true}", String::new()),
        (MISSPELT, "--namespace=shop", "check: {namespace: shop}", format!("{exception}namespaces: [shop]}}]")),
        (MISSPELT, "--as=ci", "check: {as: ci}", format!("{exception}users: [ci]}}]")),
        (MISSPELT, "--as-group=ops", "check: {asGroups: [ops]}", format!("{exception}groups: [ops]}}]")),
    ] {
        let exit = |arguments: &str, key: &str| {
            let config = format!("version: 1\n{key}\n{rest}");
            run(arguments, &[("a.yaml", text), ("b.yaml", CONFIG_MAP), (".porteiro.yaml", &config)]).exit
        };
        let plain = exit("check .", "");
        assert_eq!([exit(&format!("check {flag} ."), ""), exit("check .", key)], [1 - plain; 2], "{flag}");
    }
}

#[test]
fn a_feature_gate_that_is_not_followed_gets_a_warning() {
    let files = [("a.yaml", CONFIG_MAP)];
    run("check --feature-gates HPAScaleToZer=true .", &files).exits(0).says("did you mean \"HPAScaleToZero\"");
    run("check --feature-gates HPAScaleToZero .", &files).exits(2).says("NAME=true");
}

#[test]
fn it_may_not_grant_downloads_name_programs_or_read_outside_the_repository() {
    let config = "{version: 1, check: {allowDownloads: true, helm: ./helm, kustomize: ./kustomize}}";
    let files = [(".porteiro.yaml", config), ("a.yaml", CONFIG_MAP)];
    let found = run("check .", &files).exits(0);
    assert_eq!(found.stderr.matches("is ignored").count(), 3, "{}", found.stderr);
    assert_eq!(run("check --config .porteiro.yaml .", &files).exits(0).stderr, "");

    for key in [
        "context: [../known.yaml]",
        "check: {baseline: ../new.json}",
        "check: {chartCache: ..}",
        "check: {baseline: .git/hooks/a}",
    ] {
        let config = format!("version: 1\n{key}");
        let folder =
            folder(&[("known.yaml", CONFIG_MAP), ("inner/.porteiro.yaml", &config), ("inner/a.yaml", CONFIG_MAP)]);
        run_in(&folder.path().join("inner"), "check .", "").exits(2).says("outside the repository");
    }
}

#[test]
fn an_exception_can_name_files() {
    let config = "{version: 1, exceptions: [{rules: [schema], files: [legacy/], reason: it is being replaced}]}";
    let folder = folder(&[GIT, (".porteiro.yaml", config), ("legacy/a.yaml", MISSPELT), ("new/a.yaml", MISSPELT)]);
    assert_eq!(run_in(folder.path(), "check -o json .", "").places(), ["./new/a.yaml:5 schema/unknown-field"]);
    run_in(&folder.path().join("legacy"), "check a.yaml", "").exits(0).says("it is being replaced");
    run_in(folder.path(), "check -", MISSPELT).exits(1);
}
