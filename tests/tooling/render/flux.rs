//! Flux's Kustomizations, HelmReleases and ArtifactGenerators.

use serde_json::{Value, json};

use super::{CHART, CONFIG_MAP, DEPLOYMENT, NONE, OWN_URL, Report, check, rendered, repository};
use crate::process::{assert_has, parse_yaml};

fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> String {
    (rest["apiVersion"], rest["kind"]) = (api_version.into(), kind.into());
    rest["metadata"] = json!({"name": name, "namespace": "flux-system"});
    format!("---\n{rest}\n")
}

fn with_defaults(mut spec: Value, defaults: &Value) -> Value {
    for (key, value) in defaults.as_object().unwrap() {
        spec.as_object_mut().unwrap().entry(key).or_insert(value.clone());
    }
    json!({"spec": spec})
}

fn own_source() -> Value {
    json!({"kind": "GitRepository", "name": "flux-system"})
}

fn kustomization(name: &str, spec: Value) -> String {
    let defaults = json!({"interval": "1h", "prune": true, "sourceRef": own_source()});
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, with_defaults(spec, &defaults))
}

fn release(spec: Value) -> String {
    let defaults = json!({"interval": "1h", "chart": {"spec": {"chart": "./charts/web", "sourceRef": own_source()}}});
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "store", with_defaults(spec, &defaults))
}

fn git_source(name: &str, url: &str) -> String {
    object("source.toolkit.fluxcd.io/v1", "GitRepository", name, json!({"spec": {"interval": "1h", "url": url}}))
}

#[test]
#[ignore = "needs flux and kustomize"]
fn the_objects_are_those_of_flux_build() {
    let variables = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: variables\ndata:\n  a: ${NAME}\n  b: x${UNSET:=default}\n  \
                     c: $${NAME} $NAME\n  d: ${NAME:0:2}-${NAME/o/0}-${NAME^^}-x${#NAME}\n  e: x${UNSET}\n";
    let untouched = variables
        .replace("name: variables", "name: untouched\n  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}");
    let component = "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, commonAnnotations: {tier: gold}}";
    let patch =
        json!({"target": {"kind": "Deployment"}, "patch": r#"[{"op": "add", "path": "/spec/replicas", "value": 3}]"#});
    let settings = json!({
        "path": "./apps", "targetNamespace": "shop", "namePrefix": "new-", "patches": [patch], "components": ["../tier"],
        "images": [{"name": "app", "newTag": "2"}], "postBuild": {"substitute": {"NAME": "shop"}},
        "commonMetadata": {"labels": {"team": "a"}, "annotations": {"owner": "b"}},
    });
    let own = "{resources: [web, deep/variables.yaml, deep/untouched.yml], namespace: other, images: [{name: app, newName: mirror/app}]}";
    for own_kustomization in [None, Some(own)] {
        let sandbox = repository(&[
            ("cluster/apps.yaml", &kustomization("apps", settings.clone())),
            ("apps/web/kustomization.yaml", "resources: [web.yaml]"),
            ("apps/web/web.yaml", DEPLOYMENT),
            ("apps/deep/variables.yaml", variables),
            ("apps/deep/untouched.yml", &untouched),
            ("tier/kustomization.yaml", component),
        ]);
        own_kustomization.inspect(|text| sandbox.write("apps/kustomization.yaml", text));
        let ours = Vec::from_iter(rendered(&sandbox).into_iter().filter(|object| object["kind"] != "Kustomization"));
        let arguments =
            ["build", "kustomization", "apps", "--dry-run", "--path=apps", "--kustomization-file=cluster/apps.yaml"];
        let theirs = parse_yaml(&sandbox.spawn("flux", &arguments).finish().exits(0).stdout);
        let sorted = |mut objects: Vec<Value>| {
            objects.sort_by_key(|object| object["metadata"]["name"].to_string());
            objects
        };
        assert_eq!((ours.len(), sorted(ours)), (3, sorted(theirs)));
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_path_that_leads_nowhere_and_an_object_with_no_namespace_are_reported() {
    let report = |spec: Value, exit| {
        Report::of(
            &repository(&[("cluster.yaml", &kustomization("apps", spec)), ("apps/a.yaml", CONFIG_MAP)]),
            "--strict",
            exit,
        )
    };
    assert_eq!(report(json!({"path": "./apps", "targetNamespace": "shop"}), 0).places(), NONE);
    assert_eq!(report(json!({"path": "./apps"}), 1).places(), ["./apps/a.yaml:3 flux/no-namespace"]);
    let misspelt = report(json!({"path": "./aps"}), 1);
    assert_eq!(misspelt.places(), ["./cluster.yaml:2 flux/path"]);
    assert_has(&misspelt.0.to_string(), r#"did you mean \"./apps\"?"#);
}

#[test]
#[ignore = "needs kustomize"]
fn only_this_repositorys_paths_are_followed() {
    let files = |url: &str| {
        let spec = json!({"path": "./apps", "targetNamespace": "shop", "sourceRef": {"kind": "GitRepository", "name": "fleet"}});
        repository(&[
            ("cluster.yaml", &(git_source("fleet", url) + &kustomization("apps", spec))),
            ("apps/a.yaml", CONFIG_MAP),
        ])
    };
    assert_eq!(Report::of(&files(OWN_URL), "", 0).objects("ConfigMap"), ["shop/settings"]);

    let sandbox = files("https://example.com/other");
    let foreign = Report::of(&sandbox, "", 0);
    assert_eq!([foreign.objects("ConfigMap"), foreign.gaps()], [["/settings"], ["Source https://example.com/other"]]);
    // With no remote to compare, a Git source is taken to be this repository.
    sandbox.write(".git/config", "");
    assert_eq!(Report::of(&sandbox, "", 0).objects("ConfigMap"), ["shop/settings"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_variable_that_changes_a_type_is_denied_and_a_secret_one_is_not_shown() {
    let post_build = json!({"substituteFrom": [{"kind": "Secret", "name": "variables"}]});
    let with = |value: &str, field: &str| {
        let cluster =
            kustomization("apps", json!({"path": "./apps", "targetNamespace": "shop", "postBuild": post_build}))
                + &object("v1", "Secret", "variables", json!({"stringData": {"SIZE": value}}));
        repository(&[("cluster.yaml", &cluster), ("apps/a.yaml", &CONFIG_MAP.replace(field, "'${SIZE}'"))])
    };
    let retyped = check(&with("20240229", "small"), "").exits(1).stdout;
    assert_has(&retyped, "once Flux fills in ${SIZE}");
    assert_has(&retyped, "./apps/a.yaml:6:");
    check(&with("large", "small"), "").exits(0);
    for format in ["text", "json", "sarif", "junit", "github", "html"] {
        let shown = check(&with("Hunter_2", "settings"), &format!("-o {format}")).exits(1);
        assert!(!retyped.contains("20240229") && !(shown.stdout + &shown.stderr).contains("Hunter_2"), "{format}");
    }
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_release_gets_its_values_in_fluxs_order_and_then_its_post_renderers() {
    let from = json!([{"kind": "ConfigMap", "name": "values"}]);
    let patch =
        json!({"target": {"kind": "Deployment"}, "patch": r#"[{"op": "add", "path": "/spec/replicas", "value": 4}]"#});
    for (spec, replicas) in [
        (json!({"valuesFrom": from}), 2),
        (json!({"valuesFrom": from, "values": {"replicas": 3}}), 3),
        (json!({"values": {"replicas": 3}, "postRenderers": [{"kustomize": {"patches": [patch]}}]}), 4),
        (
            json!({"valuesFrom": [{"kind": "ConfigMap", "name": "values", "valuesKey": "count", "targetPath": "replicas"}]}),
            5,
        ),
    ] {
        let values = object("v1", "ConfigMap", "values", json!({"data": {"values.yaml": "replicas: 2", "count": "5"}}));
        let sandbox = repository(&[&CHART[..], &[("release.yaml", &(release(spec) + &values))]].concat());
        let deployments =
            Vec::from_iter(rendered(&sandbox).into_iter().filter(|object| object["kind"] == "Deployment"));
        assert_eq!((deployments.len(), &deployments[0]["spec"]["replicas"]), (1, &replicas.into()));
    }
}

#[test]
#[ignore = "needs helm"]
fn a_releases_finding_names_the_release_and_is_softened_if_values_are_unknown() {
    let with = |spec: Value| repository(&[&CHART[..], &[("release.yaml", &release(spec))]].concat());
    let denied = check(&with(json!({"values": {"replicas": -1}})), "").exits(1).stdout;
    assert_has(&denied, "./charts/web/templates/deployment.yaml:6:");
    assert_has(&denied, "via HelmRelease flux-system/store from ./release.yaml");

    let unknown = with(json!({"values": {"replicas": -1}, "valuesFrom": [{"kind": "Secret", "name": "absent"}]}));
    assert_eq!(Report::of(&unknown, "", 0).gaps(), ["Values Secret absent"]);
}

#[test]
#[ignore = "needs kustomize"]
fn an_artifact_generators_copies_are_followed_back_to_their_files() {
    let generator = json!({"spec": {
        "sources": [{"alias": "repo", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "apps", "copy": [{"from": "@repo/apps/shop/**", "to": "@artifact/live/"}]}],
    }});
    let spec =
        json!({"path": "./live", "targetNamespace": "shop", "sourceRef": {"kind": "ExternalArtifact", "name": "apps"}});
    let cluster = object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "all", generator)
        + &kustomization("apps", spec);
    let sandbox = repository(&[("cluster.yaml", &cluster), ("apps/shop/a.yaml", &CONFIG_MAP.replace("small", "1"))]);
    let report = Report::of(&sandbox, "--unknown-kinds ignore", 1);
    assert_eq!(
        [report.places(), report.objects("ConfigMap")],
        [["./apps/shop/a.yaml:6 schema/type"], ["shop/settings"]]
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_bootstrapped_cluster_that_deploys_itself_is_judged_once() {
    let sync = git_source("flux-system", OWN_URL) + &kustomization("flux-system", json!({"path": "./cluster"}));
    let sandbox = repository(&[
        ("cluster/flux-system/kustomization.yaml", "resources: [sync.yaml]"),
        ("cluster/flux-system/sync.yaml", &sync),
        ("cluster/apps.yaml", &kustomization("apps", json!({"path": "./apps", "targetNamespace": "shop"}))),
        ("apps/a.yaml", CONFIG_MAP),
    ]);
    sandbox.run("init").exits(0);
    assert_has(&sandbox.run("check .").exits(0).stdout, "4 objects: 0 denied, 0 warned");

    // With a kustomization the folder is built twice, by itself and as Flux builds it. The warning must survive that.
    sandbox.write("cluster/kustomization.yaml", "resources: [flux-system, apps.yaml]");
    sandbox.write("cluster/apps.yaml", &kustomization("apps", json!({"path": "./nowhere"})));
    assert_eq!(Report::of(&sandbox, "", 0).places(), ["./cluster/apps.yaml:2 flux/path"]);
}

#[test]
#[ignore = "needs kustomize"]
fn init_hides_its_file_from_a_flux_that_would_try_to_apply_it() {
    let sandbox = repository(&[("all.yaml", &kustomization("all", json!({"path": "./"}))), (".sourceignore", "docs/")]);
    sandbox.run("init").exits(0);
    assert_eq!(sandbox.read(".sourceignore"), "docs/\n/.porteiro.yaml\n/.porteiro/\n");
    sandbox.run("check .").exits(0);
}

#[test]
#[ignore = "needs helm"]
fn helms_message_is_withheld_if_a_secret_went_in() {
    let secret = object("v1", "Secret", "values", json!({"stringData": {"values.yaml": "password: hunter2"}}));
    let release = release(json!({"valuesFrom": [{"kind": "Secret", "name": "values"}]})) + &secret;
    let template = ("charts/web/templates/fail.yaml", "{{ fail (b64enc .Values.password) }}");
    let failed =
        check(&repository(&[&CHART[..], &[("release.yaml", &release), template]].concat()), "").exits(2).stderr;
    assert_has(&failed, "web/templates/fail.yaml:1:3 is withheld");
    assert!(!failed.contains("aHVudGVy"), "{failed}");
}

#[test]
#[ignore = "needs kustomize"]
fn the_patches_of_a_kustomization_that_is_not_followed_reach_only_its_path() {
    let patch = json!({"target": {"kind": "ConfigMap"}, "patch": r#"[{"op": "remove", "path": "/data/size"}]"#});
    let spec =
        json!({"path": "./deploy", "sourceRef": {"kind": "OCIRepository", "name": "flux-system"}, "patches": [patch]});
    let sandbox = repository(&[("cluster.yaml", &kustomization("apps", spec))]);
    for folder in ["deploy", "other"] {
        sandbox.write(&format!("{folder}/kustomization.yaml"), "resources: [a.yaml]");
        sandbox.write(&format!("{folder}/a.yaml"), &CONFIG_MAP.replace("small", "1"));
    }
    assert_eq!(Report::of(&sandbox, "", 1).places(), ["./other/a.yaml:6 schema/type"]);
}

#[test]
#[ignore = "needs kustomize"]
fn a_file_that_is_named_alone_is_judged_as_flux_deploys_it() {
    let patch = json!({"target": {"kind": "ConfigMap"}, "patch": r#"[{"op": "add", "path": "/data/size", "value": "${SIZE}"}]"#});
    let with_size = |size: &str| {
        let spec = json!({"path": "./apps", "targetNamespace": "shop", "patches": [patch], "postBuild": {"substitute": {"SIZE": size}}});
        let cluster = kustomization("apps", spec) + &kustomization("other", json!({"path": "./other"}));
        let faulty = CONFIG_MAP.replace("small", "1");
        repository(&[("cluster.yaml", &cluster), ("apps/a.yaml", &faulty), ("other/a.yaml", &faulty)])
    };
    assert_has(&with_size("large").run("check --render apps/a.yaml").exits(0).stdout, "1 object: 0 denied, 0 warned");
    assert_has(&with_size("2").run("check --render apps/a.yaml").exits(1).stdout, "once Flux fills in ${SIZE}");
}

#[test]
#[ignore = "needs kustomize"]
fn a_variable_with_no_post_build_is_reported_where_it_cannot_stay() {
    let text = CONFIG_MAP.replace("small", "${FOR_THE_SHELL}") + "immutable: ${FROZEN}\n";
    let report = |spec: Value| {
        Report::of(&repository(&[("cluster.yaml", &kustomization("apps", spec)), ("apps/a.yaml", &text)]), "", 0)
    };
    let mut spec = json!({"path": "./apps", "targetNamespace": "shop"});
    assert_eq!(report(spec.clone()).places(), ["./apps/a.yaml:7 flux/unset-variable"]);
    spec["postBuild"] = json!({"substituteFrom": [{"kind": "ConfigMap", "name": "elsewhere"}]});
    assert_eq!(report(spec).places(), NONE);
}
