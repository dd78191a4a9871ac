//! Charts of the repository.

use super::{CHART, CONFIG_MAP, NONE, Report, check, repository};
use crate::process::assert_has;

const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, \
    spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, \
    storage: true, schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer}}}}}]}}";

#[test]
#[ignore = "needs helm"]
fn a_finding_points_at_the_line_of_the_template() {
    let sandbox = repository(&CHART);
    assert_eq!(Report::of(&sandbox, "", 0).objects("Deployment"), ["/web"]);
    sandbox.write("charts/web/values.yaml", "{replicas: -1, image: a}");
    assert_eq!(Report::of(&sandbox, "", 1).places(), ["./charts/web/templates/deployment.yaml:6 apiserver/invalid"]);
}

#[test]
#[ignore = "needs helm"]
fn a_charts_crds_define_their_kinds_for_all() {
    let widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, size: large}";
    for crd_file in ["charts/web/crds/widget.yaml", "charts/web/templates/widget.yaml"] {
        let sandbox = repository(&[&CHART[..], &[(crd_file, CRD), ("widget.yaml", widget)]].concat());
        assert_eq!(Report::of(&sandbox, "", 1).places(), ["./widget.yaml:1 schema/type"]);
    }
}

#[test]
#[ignore = "needs helm"]
fn a_local_dependency_is_rendered_with_its_parents_values_and_a_missing_one_is_named() {
    let parent = "{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [\
                  {name: web, version: 1.0.0, alias: front, repository: 'file://../web'}, \
                  {name: db, version: 2.0.0, repository: 'https://charts.example.com'}]}";
    let files = [("charts/shop/Chart.yaml", parent), ("charts/shop/values.yaml", "front: {replicas: -1}")];
    let report = Report::of(&repository(&[&CHART[..], &files].concat()), "", 1);
    assert_eq!(report.places(), ["./charts/web/templates/deployment.yaml:6 apiserver/invalid"]);
    assert_eq!(report.gaps(), ["Chart db 2.0.0"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_kustomizations_chart_is_rendered_and_then_patched() {
    let kustomization = "helmCharts: [{name: web, releaseName: shop, valuesInline: {replicas: -1}}]\n";
    let sandbox = repository(&[&CHART[..], &[("kustomization.yaml", kustomization)]].concat());
    assert_eq!(Report::of(&sandbox, "", 1).places(), ["./charts/web/templates/deployment.yaml:6 apiserver/invalid"]);
    sandbox.write("kustomization.yaml", &format!("{kustomization}replicas: [{{name: shop, count: 2}}]"));
    assert_eq!(Report::of(&sandbox, "", 0).places(), NONE);
}

#[test]
#[ignore = "needs helm"]
fn a_failed_chart_is_an_error_in_helms_words() {
    let sandbox = repository(&CHART);
    sandbox.write("charts/web/templates/more.yaml", "{{ required \"name a host\" .Values.host }}");
    let failed = check(&sandbox, "").exits(2).stderr;
    assert_has(
        &failed,
        "./charts/web/templates/more.yaml:1:1: the chart ./charts/web, with only its default values, does not build",
    );
    assert_has(&failed, "name a host");

    sandbox.write("a.yaml", CONFIG_MAP);
    sandbox.run("init").exits(0);
    assert_has(&sandbox.read(".porteiro.yaml"), "- /charts/web  # NOT CHECKED");
    check(&sandbox, "").exits(0);
}

#[test]
#[ignore = "needs helm"]
fn an_archives_schema_is_checked_unless_it_refers_to_other_files() {
    let parent = [
        ("shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        ("shop/values.yaml", "web: {replicas: 3}"),
    ];
    let with_schema = |schema: &str| {
        let sandbox = repository(&[&CHART[..], &parent, &[("charts/web/values.schema.json", schema)]].concat());
        sandbox.spawn("helm", &["package", "charts/web", "--destination", "shop/charts"]).finish().exits(0);
        sandbox
    };
    let strict = with_schema(r#"{"properties": {"replicas": {"maximum": 2}}}"#);
    assert_has(&check(&strict, "--exclude charts/web").exits(2).stderr, "maximum");
    let remote = with_schema(r#"{"$ref": "file:///absent.json"}"#);
    assert_eq!(Report::of(&remote, "--exclude charts/web", 0).gaps(), ["ValuesSchema shop"]);
}

#[test]
#[ignore = "needs helm"]
fn a_missing_subchart_does_not_excuse_what_a_policy_forbids() {
    let sandbox = repository(&CHART);
    sandbox.write(
        "charts/web/Chart.yaml",
        "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: db, version: 2.0.0}]}",
    );
    assert_has(&check(&sandbox, "--strict --pod-security restricted").exits(1).stdout, "pod-security/run-as-non-root");
}
