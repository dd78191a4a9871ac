//! The page of `-o html`, in headless Chromium.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::process::{Sandbox, assert_has};

const MARKUP: &str = "</td><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>";

/// Sets the filters of each of `STEPS`, and notes what a reader then sees.
const DRIVER: &str = r#"<script>{
  const seen = STEPS.map(step => {
    for (const filter of document.querySelectorAll("select, input")) {
      filter.value = step[filter.name] ?? "";
      filter.dispatchEvent(new Event("input", {bubbles: true}));
    }
    [...document.querySelectorAll("section button")].find(button => button.innerText === step.click)?.click();
    const shown = [...document.querySelectorAll("details tr")].filter(row => row.checkVisibility());
    return {rows: shown.map(row => row.innerText), count: document.querySelector("output").innerText};
  });
  const notes = {seen, title: document.title, images: document.images.length, text: document.body.innerText};
  document.body.dataset.notes = btoa(String.fromCharCode(...new TextEncoder().encode(JSON.stringify(notes))));
}</script>"#;

fn browse(sandbox: &Sandbox, page: &str, steps: &Value) -> Value {
    // An end tag in a step would end the script.
    let driver = DRIVER.replace("STEPS", &steps.to_string().replace('<', "\\u003c"));
    sandbox.write("page.html", &(page.to_owned() + &driver));
    let url = format!("file://{}", sandbox.path("page.html").display());
    let mut arguments = vec![
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--user-data-dir=profile",
        "--dump-dom",
        &url,
    ];
    // Chromium does not start as root with its sandbox.
    arguments.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let dom = sandbox.spawn("chromium", &arguments).finish().exits(0).stdout;
    let encoded = dom.split_once("data-notes=\"").unwrap().1.split('"').next().unwrap();
    serde_json::from_slice(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
}

fn manifest(api_version: &str, kind: &str, namespace: &str, name: &str) -> String {
    let metadata = json!({"name": name, "namespace": namespace});
    format!("---\n{}\n", json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "extra": 1}))
}

#[test]
#[ignore = "needs chromium"]
fn the_filters_narrow_the_findings_alone_and_together() {
    let sandbox = Sandbox::new();
    let objects = [
        manifest("v1", "ConfigMap", "shop", "first"),
        manifest("v1", "ConfigMap", "bank", "second"),
        manifest("example.com/v1", "Widget", "shop", "third"),
    ];
    sandbox.write("objects.yaml", &objects.concat());
    let page = sandbox.run("check -o html --unknown-kinds warn objects.yaml").exits(1).stdout;
    let (steps, expected): (Vec<Value>, Vec<&[&str]>) = [
        (json!({"namespace": "shop"}), &["first", "third"][..]),
        (json!({"severity": "warn"}), &["third"]),
        (json!({"rule": "schema/unknown-field"}), &["first", "second"]),
        (json!({"rule": "schema/unknown-field", "namespace": "bank"}), &["second"]),
        (json!({"severity": "warn", "namespace": "bank"}), &[]),
        (json!({"search": "SECOND unknown"}), &["second"]),
        (json!({"search": "widget", "namespace": "bank"}), &[]),
        (json!({"click": "bank"}), &["second"]),
        (json!({"click": "catalog/unlisted"}), &["third"]),
        (json!({}), &["first", "second", "third"]),
    ]
    .into_iter()
    .unzip();

    let notes = browse(&sandbox, &page, &steps.into());
    assert_has(notes["text"].as_str().unwrap(), "3 objects: 2 denied, 1 warned");
    assert_has(notes["text"].as_str().unwrap(), "schema/unknown-field\t2\t0\t0");
    assert_has(notes["text"].as_str().unwrap(), "shop\t1\t1\t0");
    for (at, names) in expected.into_iter().enumerate() {
        let seen = &notes["seen"][at];
        assert_eq!(seen["count"], format!("{} of 3 findings", names.len()));
        let rows = seen["rows"].as_array().unwrap();
        assert_eq!(rows.len(), names.len());
        rows.iter().zip(names).for_each(|(row, name)| assert_has(row.as_str().unwrap(), name));
    }
}

#[test]
#[ignore = "needs chromium"]
fn markup_from_the_files_is_shown_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("files/<img src=x>.yaml", &manifest("example.com/v1", "Widget", MARKUP, MARKUP));
    sandbox.write("files/<img src=y>.yaml", "apiVersion: v1\nkind: Pod\nspec: [\n");
    let page = sandbox.run("check -o html files").exits(2).stdout;
    let notes = browse(&sandbox, &page, &json!([{"namespace": MARKUP}]));
    assert_eq!((&notes["title"], &notes["images"]), (&json!("porteiro report"), &json!(0)));
    let row = notes["seen"][0]["rows"][0].as_str().unwrap();
    assert_has(row, &format!("Widget {MARKUP}"));
    assert_has(row, "<img src=x>.yaml");
    assert_has(notes["text"].as_str().unwrap(), "<img src=y>.yaml");
}
