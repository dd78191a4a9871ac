//! Which files `check` reads, and what it makes of those that are not manifests.

use crate::support::{CONFIG_MAP, MISSPELT, folder, run, run_in};

const NOT_MANIFESTS: [(&str, &str, &str); 7] = [
    ("values.yaml", "kind: Deployment\nreplicas: 2\n", "no apiVersion"),
    ("chart/Chart.yaml", "apiVersion: v2\nname: web\n", "no kind"),
    (
        "chart/templates/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\nimmutable: \"{{ .Values.a }}\"\n",
        "unrendered template",
    ),
    ("loose.yaml", "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ name }}\n", "unrendered template"),
    ("kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "use --render"),
    ("kind.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n", "never sent to a cluster"),
    ("tsconfig.json", "{\n// a comment\n}", "invalid JSON"),
];

#[test]
fn what_is_no_manifest_is_skipped_in_a_folder_and_explained_when_named() {
    let files: Vec<_> =
        NOT_MANIFESTS.iter().map(|(name, text, _)| (*name, *text)).chain([("app.YML", CONFIG_MAP)]).collect();
    let folder = folder(&files);
    let whole = run_in(folder.path(), "check -v .", "");
    assert_eq!(
        (whole.exit, whole.stdout.as_str()),
        (
            0,
            "1 object: 0 denied, 0 warned; 1 kustomization and 1 chart not rendered (use --render); 7 files skipped (nothing to judge)\n"
        )
    );
    for (name, _, cause) in NOT_MANIFESTS {
        assert!(whole.stderr.contains(&format!("skipped: ./{name}:")), "{}", whole.stderr);
        let named = run_in(folder.path(), &format!("check {name}"), "");
        assert!(named.exit == 2 && named.stderr.contains(name) && named.stderr.contains(cause), "{}", named.stderr);
        assert_eq!(run_in(folder.path(), &format!("check --skip-non-manifests {name}"), "").exit, 0);
    }
}

#[test]
fn a_broken_or_missing_file_fails_the_run_after_the_others_are_judged() {
    let stream = format!("{CONFIG_MAP}data: 'open\n---\n{MISSPELT}");
    let run =
        run("check -o json absent.yaml .", &[("a.yaml", &stream), ("b.yaml", "kind: Pod\nmetadata: {name: a}\n")]);
    assert_eq!((run.exit, run.places()), (2, vec!["./a.yaml:11 schema/unknown-field".to_owned()]));
    for cause in ["absent.yaml: cannot be read", "a.yaml:6:1: invalid YAML", "b.yaml:1:1: apiVersion is missing"] {
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn finding_nothing_is_an_error() {
    let run = run("check .", &[("README.md", "")]);
    assert!(run.exit == 2 && run.stderr.contains("no object found"));
}

#[test]
fn ignored_and_excluded_files_are_left_out_and_each_other_is_judged_once() {
    let files = [
        (".gitignore", "build/\n"),
        ("build/a.yaml", MISSPELT),
        ("x/vendor/a.yaml", MISSPELT),
        (".k8s/a.yaml", MISSPELT),
        ("b.yaml", MISSPELT),
    ];
    let run = run("check -o json --exclude vendor . b.yaml", &files);
    assert_eq!(run.places(), ["./.k8s/a.yaml:5 schema/unknown-field", "./b.yaml:5 schema/unknown-field"]);
}

#[test]
fn lists_are_opened_and_standard_input_is_read() {
    let list = "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\n  dta: {}\n";
    let run = run_in(folder(&[]).path(), "check -o json -", list);
    assert_eq!(run.places(), ["-:6 schema/unknown-field"]);
    assert_eq!((&run.json()["results"][1]["line"], &run.findings()[0].1["path"]), (&5.into(), &"dta".into()));
}

#[test]
fn a_patch_is_partial_even_when_it_is_the_only_file_named() {
    let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 3}\n";
    let files = [
        ("prod/kustomization.yaml", "patches: [{path: patches/a.yaml}]"),
        ("prod/patches/a.yaml", patch),
        ("prod/patches/b.yaml", patch),
    ];
    assert_eq!((run("check prod/patches/a.yaml", &files).exit, run("check prod/patches/b.yaml", &files).exit), (0, 1));
}

#[test]
fn a_base_may_leave_its_selector_to_the_kustomizations_labels() {
    let base = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: a, image: a}]}}}}";
    let exit = |labels: &str| {
        let kustomization = format!("resources: [web.yaml]\n{labels}");
        run("check web.yaml", &[("web.yaml", base), ("kustomization.yaml", &kustomization)]).exit
    };
    let choices = [
        "",
        "labels: [{pairs: {app: web}}]",
        "labels: [{pairs: {app: web}, includeSelectors: true}]",
        "commonLabels: {app: web}",
    ];
    assert_eq!(choices.map(exit), [1, 1, 0, 0]);
}

#[test]
fn a_crd_hides_nothing_else_in_its_file_from_the_workload_rules() {
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\n";
    let settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {port: '80'}\n";
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a, image: 'a:1', \
               env: [{name: HOST, valueFrom: {configMapKeyRef: {name: settings, key: host}}}]}]}}";
    let places = run("check -o json .", &[("a.yaml", &format!("{crd}---\n{settings}")), ("b.yaml", pod)]).places();
    assert!(places.iter().any(|place| place.ends_with("b.yaml:1 workload/missing-key")), "{places:?}");
}

#[test]
fn a_crd_among_the_files_defines_its_kind_wherever_it_is() {
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: mice.example.com}, spec: {group: example.com, scope: Namespaced, \
               names: {kind: Mouse, plural: mice}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]}}";
    let files =
        [("a.yaml", "apiVersion: example.com/v1\nkind: Mouse\nmetadata: {name: a}\nsize: big\n"), ("z.yaml", crd)];
    assert_eq!(run("check -o json a.yaml z.yaml", &files).places(), ["a.yaml:4 schema/type"]);
    assert_eq!(run("check -o json --context z.yaml a.yaml", &files).places(), ["a.yaml:4 schema/type"]);
    assert_eq!(run("check -o json a.yaml", &files).places(), ["a.yaml:2 catalog/unlisted"]);

    let exits = ["warn", "warn --strict", "ignore --strict"]
        .map(|action| run(&format!("check a.yaml --unknown-kinds {action}"), &files).exit);
    assert_eq!(exits, [0, 1, 0]);
    assert_eq!(run("check -o json a.yaml --unknown-kinds ignore", &files).json()["summary"]["unchecked"], 1);
}

#[test]
fn a_namespace_among_the_files_sets_the_pod_security_level() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}";
    let files = [
        (
            "a.yaml",
            "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostPID: true, containers: [{name: a, image: a}]}}",
        ),
        ("b.yaml", namespace),
    ];
    assert_eq!((run("check -n shop .", &files).exit, run("check .", &files).exit), (1, 0));
}

#[test]
fn the_deepest_object_that_is_accepted_is_judged() {
    let deep = format!("{CONFIG_MAP}data: {}{}\n", "{a: ".repeat(254), "}".repeat(254));
    assert_eq!(run("check -o json a.yaml", &[("a.yaml", &deep)]).places(), ["a.yaml:5 schema/type"]);
}
