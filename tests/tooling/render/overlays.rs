//! Kustomizations, and the lines that their findings point at.

use super::{CONFIG_MAP, DEPLOYMENT, NONE, Report, check, rendered, repository};
use crate::process::{assert_has, parse_yaml};

const BASE: [(&str, &str); 2] = [("base/kustomization.yaml", "resources: [web.yaml]"), ("base/web.yaml", DEPLOYMENT)];

const FAULTY_PATCH: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
      - name: app
        resources:
          requests: {memory: 2Gi}
        securityContext:
          privileged: true
";

#[test]
#[ignore = "needs kustomize"]
fn faults_in_a_patch_point_at_the_patch_in_every_format() {
    let overlay = "{resources: [../base], namePrefix: prod-, patches: [{path: patch.yaml}]}";
    let sandbox =
        repository(&[&BASE[..], &[("prod/kustomization.yaml", overlay), ("prod/patch.yaml", FAULTY_PATCH)]].concat());
    let report = Report::of(&sandbox, "--pod-security baseline", 1);
    assert_eq!(
        report.places(),
        ["./prod/patch.yaml:11 apiserver/invalid", "./prod/patch.yaml:13 pod-security/privileged"]
    );
    assert_eq!(report.objects("Deployment"), ["/prod-web"]);
    for (format, place) in [
        ("text", "./prod/patch.yaml:11:"),
        ("github", "prod/patch.yaml,line=11"),
        ("sarif", "prod/patch.yaml"),
        ("html", "prod/patch.yaml:11"),
    ] {
        let shown = check(&sandbox, &format!("-o {format}")).exits(1).stdout;
        assert_has(&shown, place);
        assert_has(&shown, "via ./prod");
    }
    // As pre-commit names it.
    assert_has(&sandbox.run("check --render prod/patch.yaml").exits(1).stdout, "prod/patch.yaml:11:");
}

#[test]
#[ignore = "needs kustomize"]
fn inline_patches_components_and_settings_are_pointed_at() {
    let json_patch = "patches:\n- target: {kind: Deployment}\n  patch: |\n    - op: add\n      path: /spec/replicas\n      value: -1\n";
    let component = format!("apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n{json_patch}");
    for (setting, place) in [
        (json_patch, "./prod/kustomization.yaml:7 apiserver/invalid"),
        ("components: [../scale]", "./scale/kustomization.yaml:8 apiserver/invalid"),
        ("namespace: Shop", "./prod/kustomization.yaml:2 apiserver/invalid"),
        ("replicas:\n- {name: web, count: -1}", "./prod/kustomization.yaml:3 apiserver/invalid"),
        ("configMapGenerator:\n- name: Not_Valid\n  literals: [a=b]", "./prod/kustomization.yaml:3 apiserver/invalid"),
    ] {
        let overlay = format!("resources: [../base]\n{setting}");
        let files = [("prod/kustomization.yaml", overlay.as_str()), ("scale/kustomization.yaml", &component)];
        assert_eq!(Report::of(&repository(&[&BASE[..], &files].concat()), "", 1).places(), [place], "{setting}");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_fault_in_a_base_that_ten_overlays_share_is_shown_once() {
    let sandbox = repository(&BASE);
    sandbox.write("base/web.yaml", &DEPLOYMENT.replace("image:", "imagePullPolicy: Sometimes\n        image:"));
    for at in 0..10 {
        sandbox.write(
            &format!("o{at}/kustomization.yaml"),
            &format!("{{resources: [../base], namespace: n{at}, nameSuffix: -{at}x}}"),
        );
    }
    for format in ["text", "github", "sarif", "html"] {
        let shown = check(&sandbox, &format!("-o {format}")).exits(1).stdout;
        assert_eq!(shown.matches("base/web.yaml").count(), 1, "{shown}");
        assert_has(&shown, "via ./o0, ./o1, ./o2, ./o3, ./o4 and 5 more");
    }
    assert_eq!(Report::of(&sandbox, "", 1).0["summary"]["denied"], 10);
}

#[test]
#[ignore = "needs kustomize"]
fn a_base_is_judged_only_through_its_overlay() {
    let image = r#"patches: [{target: {kind: Deployment}, patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/image", "value": "a"}]'}]"#;
    let sandbox = repository(&[
        BASE[0],
        ("prod/kustomization.yaml", &format!("resources: [../base]\n{image}")),
        ("loose.yaml", CONFIG_MAP),
    ]);
    sandbox.write("base/web.yaml", &DEPLOYMENT.replace("        image: app:1\n", ""));
    let report = Report::of(&sandbox, "", 0);
    assert_eq!((report.places(), &report.0["summary"]["objects"]), (Vec::new(), &2.into()));
}

#[test]
#[ignore = "needs kustomize and kubectl"]
fn the_objects_are_those_of_a_plain_build_with_either_program() {
    let overlay = "\
resources: [../base]
namespace: shop
labels: [{pairs: {tier: 'on'}, includeSelectors: true}]
images: [{name: app, newTag: '1.10'}]
patches: [{path: patch.yaml}]
configMapGenerator: [{name: settings, files: [main=app.conf], envs: [app.env], literals: ['port=0755']}]
replacements: [{path: replacement.yaml}]
transformers: [annotate.yaml]
";
    let sandbox = repository(&[
        BASE[0],
        BASE[1],
        ("prod/kustomization.yaml", overlay),
        ("prod/patch.yaml", FAULTY_PATCH),
        ("prod/app.conf", "a\r\nb"),
        ("prod/app.env", "A=b\n"),
        (
            "prod/replacement.yaml",
            "{source: {kind: ConfigMap, fieldPath: data.A}, targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.hostname], options: {create: true}}]}",
        ),
        (
            "prod/annotate.yaml",
            "{apiVersion: builtin, kind: AnnotationsTransformer, metadata: {name: a}, annotations: {a: b}, fieldSpecs: [{path: metadata/annotations, create: true}]}",
        ),
    ]);
    let built = parse_yaml(&sandbox.spawn("kustomize", &["build", "prod"]).finish().exits(0).stdout);
    assert_eq!((built.len(), rendered(&sandbox)), (2, built));
    assert_eq!(Report::of(&sandbox, "--kustomize kubectl", 1).places(), ["./prod/patch.yaml:11 apiserver/invalid"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_failed_build_is_an_error_in_kustomizes_words_and_the_rest_is_judged() {
    let sandbox = repository(&[
        BASE[0],
        BASE[1],
        ("broken/kustomization.yaml", "{resources: [../middle]}"),
        ("middle/kustomization.yaml", "{resources: [../base], patches: [{path: patch.yaml}]}"),
        ("middle/patch.yaml", &CONFIG_MAP.replace("settings", "absent")),
        ("prod/kustomization.yaml", "{resources: [../base], namespace: shop}"),
    ]);
    let report = Report::of(&sandbox, "", 2);
    assert_eq!(report.0["errors"][0]["file"], "./middle/kustomization.yaml");
    assert_has(&report.0["errors"].to_string(), "./broken does not build; kustomize says: no ");
    assert_eq!(report.objects("Deployment"), ["shop/web"]);
    assert_eq!(report.places(), NONE);
}

#[test]
#[ignore = "needs kustomize"]
fn a_secret_never_reaches_a_programs_message() {
    for kustomization in [
        "secretGenerator: [{name: a, literals: [hunter2hunter2]}]",
        "secretGenerator: [{name: a, literals: [key=hunter2hunter2, key=hunter2hunter2]}]",
        "resources: [secret.yaml]",
    ] {
        let nameless = "{apiVersion: v1, kind: Secret, stringData: {key: hunter2hunter2}}";
        let failed =
            check(&repository(&[("kustomization.yaml", kustomization), ("secret.yaml", nameless)]), "").exits(2);
        assert_has(&failed.stderr, "kustomize says");
        assert!(!(failed.stdout + &failed.stderr).contains("hunter2"), "{}", failed.stderr);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn excluding_or_excepting_a_base_does_not_hide_an_overlays_fault() {
    let sandbox =
        repository(&[BASE[0], ("prod/kustomization.yaml", "resources: [../base]"), ("prod/patch.yaml", FAULTY_PATCH)]);
    sandbox.write("base/web.yaml", &DEPLOYMENT.replace("image:", "imagePullPolicy: Sometimes\n        image:"));
    sandbox.write("prod/kustomization.yaml", "{resources: [../base], patches: [{path: patch.yaml}]}");
    let of_overlay = ["./prod/patch.yaml:11 apiserver/invalid"];
    assert_eq!(Report::of(&sandbox, "--exclude base", 1).places(), of_overlay);
    sandbox
        .write(".porteiro.yaml", "{version: 1, exceptions: [{rules: [apiserver], files: [base/], reason: vendored}]}");
    assert_eq!(Report::of(&sandbox, "", 1).places(), of_overlay);
}

#[test]
#[ignore = "needs kustomize"]
fn a_missing_remote_base_excuses_a_failed_patch_but_no_typo() {
    let with = |setting: &str| {
        repository(&[
            ("kustomization.yaml", &format!("resources: ['https://example.com/a.yaml']\n{setting}")),
            ("patch.yaml", FAULTY_PATCH),
        ])
    };
    assert_eq!(Report::of(&with("patches: [{path: patch.yaml}]"), "", 0).gaps().len(), 2);
    assert_has(&check(&with("namespce: shop"), "").exits(2).stderr, "namespce");
}

#[test]
#[ignore = "needs kustomize"]
fn a_baselines_entry_outlasts_the_hash_in_a_generated_name() {
    let generator = "configMapGenerator: [{name: settings, literals: [a=1], options: {labels: {a: 'not valid'}}}]";
    let sandbox = repository(&[("kustomization.yaml", generator)]);
    assert_has(&check(&sandbox, "--baseline known.json").exits(0).stderr, "recorded 1 finding");
    sandbox.write("kustomization.yaml", &generator.replace("a=1", "a=2"));
    check(&sandbox, "--baseline known.json").exits(0);
}

#[test]
#[ignore = "needs kustomize"]
fn mutate_renders_only_with_its_flag() {
    let overlay = ("prod/kustomization.yaml", "{resources: [../base], namePrefix: prod-}");
    let sandbox = repository(&[BASE[0], BASE[1], overlay, (".porteiro.yaml", "{version: 1, check: {render: true}}")]);
    assert_has(&sandbox.run("mutate base/web.yaml").exits(0).stdout, "name: web");
    assert_has(&sandbox.run("mutate --render base/web.yaml").exits(0).stdout, "name: prod-web");
}
