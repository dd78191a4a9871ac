//! Argo CD's Applications.

use serde_json::{Value, json};

use super::{CHART, CONFIG_MAP, DEPLOYMENT, OWN_URL, Report, rendered, repository};

fn application(mut source: Value) -> String {
    source["repoURL"] = source.get("repoURL").cloned().unwrap_or(OWN_URL.into());
    let spec =
        json!({"project": "default", "source": source, "destination": {"namespace": "shop", "name": "in-cluster"}});
    let metadata = json!({"name": "store", "namespace": "argocd"});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}).to_string()
}

#[test]
#[ignore = "needs helm"]
fn a_chart_gets_values_in_argos_order_and_the_destinations_namespace() {
    let (files, values) = (json!(["prod.yaml"]), "replicas: 3");
    let parameters = json!([{"name": "replicas", "value": "4"}]);
    for (helm, replicas) in [
        (json!({"valueFiles": files}), 2),
        (json!({"valueFiles": files, "values": values}), 3),
        (json!({"valueFiles": files, "values": values, "parameters": parameters}), 4),
    ] {
        let application = application(json!({"path": "charts/web", "helm": helm}));
        let sandbox =
            repository(&[&CHART[..], &[("app.yaml", &application), ("charts/web/prod.yaml", "replicas: 2")]].concat());
        let deployments =
            Vec::from_iter(rendered(&sandbox).into_iter().filter(|object| object["kind"] == "Deployment"));
        assert_eq!(deployments.len(), 1);
        assert_eq!(deployments[0]["metadata"], json!({"name": "store", "namespace": "shop"}));
        assert_eq!(deployments[0]["spec"]["replicas"], replicas);
    }
}

#[test]
#[ignore = "needs kustomize"]
fn folders_and_kustomizations_go_to_the_destination() {
    let files = [
        ("plain/a.yaml", CONFIG_MAP),
        ("built/web.yaml", DEPLOYMENT),
        ("built/kustomization.yaml", "resources: [web.yaml]"),
    ];
    let sandbox = repository(&files);
    sandbox.write("apps/plain.yaml", &application(json!({"path": "plain"})));
    sandbox.write("apps/built.yaml", &application(json!({"path": "built", "kustomize": {"namePrefix": "new-"}})));
    let report = Report::of(&sandbox, "", 0);
    assert_eq!([report.objects("ConfigMap"), report.objects("Deployment")], [["shop/settings"], ["shop/new-web"]]);
}

#[test]
fn a_missing_path_is_a_finding_only_in_this_repository() {
    let report = |source: Value| Report::of(&repository(&[("app.yaml", &application(source))]), "", 0);
    assert_eq!(report(json!({"path": "absent"})).places(), ["./app.yaml:1 render/missing-path"]);
    for elsewhere in [
        json!({"path": "absent", "repoURL": "https://example.com/other"}),
        json!({"path": "absent", "targetRevision": "v1"}),
    ] {
        let report = report(elsewhere);
        assert_eq!((report.places().len(), report.gaps().len()), (0, 1));
    }
}

#[test]
#[ignore = "needs helm"]
fn each_level_of_an_app_of_apps_is_built_only_with_the_values_from_above() {
    let passing_down =
        |path: &str| application(json!({"path": path, "helm": {"values": "replicas: {{ .Values.replicas }}"}}));
    let sandbox = repository(&CHART);
    for (name, replicas, path) in [("top", 2, "middle"), ("middle", -1, "charts/web")] {
        sandbox.write(&format!("{name}/Chart.yaml"), &format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"));
        sandbox.write(&format!("{name}/values.yaml"), &format!("replicas: {replicas}"));
        sandbox.write(&format!("{name}/templates/app.yaml"), &passing_down(path).replace("store", name));
    }
    sandbox.write("charts/web/values.yaml", "{replicas: -1, image: a}");
    assert_eq!(Report::of(&sandbox, "", 0).objects("Deployment"), ["shop/middle"]);
    sandbox.run("check --render charts/web/templates/deployment.yaml").exits(0);
    sandbox.write("top/values.yaml", "replicas: -2");
    let denied = sandbox.run("check --render top/values.yaml").exits(1).stdout;
    assert!(denied.contains("via Application argocd/middle (middle/templates/app.yaml:1) from top"), "{denied}");
}
