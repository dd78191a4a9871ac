//! `porteiro catalog import`, and its output in use.

use serde_json::json;

use crate::support::api::Api;
use crate::support::objects::{config_map, create, object, stream, widget, widget_crd};
use crate::support::process::{Sandbox, assert_has};

/// Imports into `catalog.yaml`, and gives the names that it accepts.
fn import(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    sandbox.write("catalog.yaml", &sandbox.run(&format!("catalog import {flags}")).exits(0).stdout);
    let names = sandbox.run("catalog list --catalog catalog.yaml -o name").exits(0).stdout;
    names.lines().map(str::to_owned).collect()
}

fn assert_knows_the_schema_of_widgets(sandbox: &Sandbox) {
    let mut wrong = widget();
    wrong["spec"]["size"] = "large".into();
    sandbox.write("good.yaml", &stream(&[widget()]));
    sandbox.write("wrong.yaml", &stream(&[wrong]));
    sandbox.run("check --catalog catalog.yaml good.yaml").exits(0);
    assert_has(&sandbox.run("check --catalog catalog.yaml wrong.yaml").exits(1).stdout, "schema/type");
}

#[test]
fn from_a_cluster_it_accepts_what_is_served_with_the_schemas_of_its_crds() {
    let sandbox = Sandbox::new();
    let api = Api::start(&sandbox);
    api.install("example.com/v1", "Widget");
    api.put(widget_crd());
    let names = import(&sandbox, "--kubeconfig kubeconfig");
    for (name, is_served) in [("deployments.apps", true), ("widgets.example.com", true), ("services", false)] {
        assert_eq!(names.contains(&name.to_owned()), is_served, "{name}");
    }
    assert_knows_the_schema_of_widgets(&sandbox);

    api.fail("discover", "apps/v1", Some(500));
    assert_has(&sandbox.run("catalog import --kubeconfig kubeconfig").exits(0).stderr, "apps/v1 is left out");
    api.fail("list", "customresourcedefinitions", Some(403));
    assert_has(&sandbox.run("catalog import --kubeconfig kubeconfig").exits(2).stderr, "cannot list CRDs");
}

#[test]
fn init_takes_the_schemas_of_the_kinds_in_use_from_a_cluster() {
    let sandbox = Sandbox::new();
    let api = Api::start(&sandbox);
    api.install("example.com/v1", "Widget");
    api.put(widget_crd());
    sandbox.write("apps/all.yaml", &stream(&[widget(), object("example.com/v1", "Sprocket", "a", json!({}))]));
    let warnings = sandbox.run("init --kubeconfig kubeconfig").exits(0).stderr;
    assert_has(&warnings, "does not serve example.com/v1 Sprocket");
    sandbox.run("check apps").exits(0);

    let mut wrong = widget();
    wrong["spec"]["size"] = "large".into();
    sandbox.write("apps/all.yaml", &stream(&[wrong]));
    assert_has(&sandbox.run("check apps").exits(1).stdout, "schema/type");
}

#[test]
fn from_crd_files_it_accepts_their_kinds() {
    let sandbox = Sandbox::new();
    sandbox.write("crds/widget.yaml", &stream(&[widget_crd()]));
    assert_eq!(import(&sandbox, "--crds crds"), ["widgets.example.com"]);
    assert_knows_the_schema_of_widgets(&sandbox);
}

#[test]
fn from_a_list_it_accepts_the_names_and_keeps_the_embedded_schemas() {
    let sandbox = Sandbox::new();
    sandbox.write("names.txt", "configmaps\n\nwidgets.example.com # ours\n");
    assert_eq!(import(&sandbox, "--list names.txt"), ["configmaps", "widgets.example.com"]);
    let server = sandbox.serve("--catalog catalog.yaml");
    assert!(server.validate(&create(&widget())).is_allowed());
    assert_has(server.validate(&create(&config_map("limits", json!([])))).denial(), "[schema/type]");
    assert_has(server.validate(&create(&object("v1", "Secret", "login", json!({})))).denial(), "[catalog/unlisted]");
}

#[test]
fn bad_input_is_placed() {
    let sandbox = Sandbox::new();
    sandbox.write("table.txt", "pods\nNAME SHORTNAMES APIVERSION\n");
    sandbox.write("empty.txt", "");
    sandbox.write("no-crd.yaml", &stream(&[widget()]));
    for (flags, cause) in [
        ("--list table.txt", "table.txt:2: expected one name per line"),
        ("--list empty.txt", "empty.txt: contains no resource name"),
        ("--crds no-crd.yaml", "no-crd.yaml: contains no CustomResourceDefinition"),
        ("", "give --crds, --list"),
    ] {
        assert_has(&sandbox.run(&format!("catalog import {flags}")).exits(2).stderr, cause);
    }
}
