//! `--schemas`, and `catalog fetch`, which fills such a folder.

use std::fs;

use serde_json::json;

use crate::file_server::FileServer;
use crate::support::{CONFIG_MAP, NONE, folder, run, run_in, write};

const WIDGET_SCHEMA: &str = "example.com/widget_v1.json";

fn schema() -> String {
    let spec = json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "size": {"type": "integer", "default": 1},
            "port": {"oneOf": [{"type": "string"}, {"type": "integer"}]},
        },
        "x-kubernetes-validations": [{"rule": "self.size < 10", "message": "that is too large"}],
    });
    json!({"type": "object", "properties": {"spec": spec}}).to_string()
}

fn widget(spec: &str) -> String {
    format!("{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: a}}, spec: {spec}}}")
}

#[test]
fn its_kinds_are_accepted_and_checked() {
    let check = |spec: &str| {
        run("check --schemas s a.yaml", &[("a.yaml", &widget(spec)), (&format!("s/{WIDGET_SCHEMA}"), &schema())])
    };
    check("{port: http}").exits(0).says("1 object: 0 denied, 0 warned\n");
    check("{port: 80}").exits(0);
    check("{sise: 2}").exits(1).says("did you mean \"size\"?");
    check("{size: large}").exits(1).says("schema/type");
    check("{size: 11}").exits(1).says("that is too large");
}

#[test]
fn it_replaces_an_embedded_schema() {
    let source = "{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: a}, spec: {url: 'https://example.com', fresh: 1}}";
    let newer = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"url": {"type": "string"}, "fresh": {"type": "integer"}}}}});
    let files = [("a.yaml", source), ("s/source.toolkit.fluxcd.io/helmrepository_v1.json", &newer.to_string())];
    run("check a.yaml", &files).exits(1);
    run("check --schemas s .", &files).exits(0).says("1 object: 0 denied, 0 warned\n");
}

#[test]
fn only_the_files_that_are_needed_are_read() {
    let broken = format!("s/{WIDGET_SCHEMA}");
    let files = [("a.yaml", CONFIG_MAP), ("b.yaml", &widget("{}")), (&broken, "<html>")];
    run("check --schemas s a.yaml", &files).exits(0);
    run("check --schemas s b.yaml", &files).exits(2).says("widget_v1.json").says("fetch this schema again");
    run("check --schemas s/example.com a.yaml", &files).exits(2).says("GROUP/KIND_VERSION.json");
}

#[test]
fn a_built_in_kind_outside_the_catalog_needs_no_crd() {
    let class = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: a}, spec: {}}";
    let denied = run("check a.yaml", &[("a.yaml", class)]).exits(1).says("catalog.add");
    assert!(!denied.stdout.contains("CRD"), "{}", denied.stdout);
}

#[test]
fn fetch_downloads_only_the_schemas_in_use() {
    let site = folder(&[(WIDGET_SCHEMA, &schema()), ("example.com/unused_v1.json", "{}")]);
    let server = FileServer::of(site.path().to_owned());
    let unsafe_group = widget("{}").replace("example.com", "..");
    let repository = folder(&[
        ("a.yaml", &widget("{sise: 1}")),
        ("b.yaml", &widget("{}").replace("Widget", "Gadget")),
        ("c.yaml", CONFIG_MAP),
        ("d.yaml", &unsafe_group),
    ]);
    let root = repository.path();
    let fetch = format!("catalog fetch --url {}/", server.url);
    run_in(root, &fetch, "").exits(0).says("no schema for Gadget").says("1 schema written to .porteiro/schemas");
    assert_eq!(server.requests(), ["/example.com/gadget_v1.json", "/example.com/widget_v1.json"]);

    run_in(root, "init", "").exits(0);
    run_in(root, "check a.yaml", "").exits(1).says("did you mean \"size\"?");

    // A bad answer leaves the schema that was there.
    write(site.path(), WIDGET_SCHEMA, "<html>Sign in</html>");
    run_in(root, &fetch, "").exits(2).says("is not a JSON Schema");
    assert_eq!(fs::read_to_string(root.join(".porteiro/schemas").join(WIDGET_SCHEMA)).unwrap(), schema());
}

#[test]
fn fetch_refuses_a_password_in_its_url_and_does_not_repeat_it() {
    let site = folder(&[]);
    let server = FileServer::of(site.path().to_owned());
    let url = server.url.replace("//", "//me:hunter2@");
    let refused = run(&format!("catalog fetch --url {url}"), &[("a.yaml", &widget("{}"))]).exits(2).says("no password");
    assert!(!refused.stderr.contains("hunter2"));
    assert_eq!(server.requests(), NONE);
}
