//! `check --baseline`.

use std::fs;

use crate::support::{CONFIG_MAP, MISSPELT, folder, run, run_in, write};

const CHECK: &str = "check --baseline known.json .";

fn pod(containers: &[&str]) -> String {
    let containers: String = containers.iter().map(|container| format!("  - {container}\n")).collect();
    format!("apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n{containers}")
}

#[test]
fn recorded_findings_pass_when_they_move_and_a_new_one_fails() {
    let (faulty, sound) = ("{name: app, image: a, imagePullPolicy: Sometimes}", "{name: proxy, image: a}");
    let folder = folder(&[("pod.yaml", &pod(&[faulty]))]);
    let root = folder.path();
    run_in(root, CHECK, "").exits(0).says("recorded 1 finding in known.json, 1 of them new");

    write(root, "pod.yaml", &format!("# moved down\n\n{}", pod(&[sound, faulty])));
    run_in(root, CHECK, "").exits(0).says("1 finding in the baseline");
    write(root, "below/empty.txt", "");
    run_in(&root.join("below"), "check --baseline ../known.json ../pod.yaml", "").exits(0);

    write(root, "pod.yaml", &pod(&[&faulty.replace("app", "proxy"), faulty]));
    let later = run_in(root, "check -o json --baseline known.json pod.yaml", "").exits(1);
    assert_eq!(later.places(), ["pod.yaml:7 apiserver/unsupported"]);
}

#[test]
fn a_stale_entry_is_named_and_is_pruned_only_on_request() {
    let folder = folder(&[("a.yaml", MISSPELT), ("b.yaml", MISSPELT)]);
    let (root, recorded) = (folder.path(), || fs::read_to_string(folder.path().join("known.json")).unwrap());
    run_in(root, CHECK, "").exits(0);
    write(root, "a.yaml", CONFIG_MAP);
    run_in(root, CHECK, "").exits(0).says("stale: a.yaml: ConfigMap web");
    assert!(recorded().contains("a.yaml"));

    // The entries of a file that was not checked are neither stale nor dropped.
    let of_one_file = run_in(root, "check --baseline known.json a.yaml", "").exits(0);
    assert!(!of_one_file.stderr.contains("b.yaml"), "{}", of_one_file.stderr);
    run_in(root, "check --baseline known.json --update-baseline a.yaml", "").exits(0);
    assert!(!recorded().contains("a.yaml") && recorded().contains("b.yaml"));
}

#[test]
fn a_configured_baseline_is_not_recorded_unasked() {
    let folder = folder(&[("a.yaml", MISSPELT), (".porteiro.yaml", "{version: 1, check: {baseline: known.json}}")]);
    run_in(folder.path(), "check .", "").exits(2).says("--update-baseline");
    run_in(folder.path(), "check --update-baseline .", "").exits(0);
    run_in(folder.path(), "check .", "").exits(0).says("in the baseline");
}

#[test]
fn version_1_opens_and_anything_else_is_an_error() {
    let stored = r#"{"version": 1, "findings": [
{"file":"a.yaml","kind":"ConfigMap","name":"web","rule":"schema/unknown-field","severity":"deny","path":"dta","count":1}
]}"#;
    let with =
        |baseline: &str| run("check --baseline known.json a.yaml", &[("a.yaml", MISSPELT), ("known.json", baseline)]);
    with(stored).exits(0);
    with(&format!("\u{feff}{}", stored.replace('\n', "\r\n"))).exits(0);
    with(&stored.replace("deny", "warn")).exits(1);
    with(&stored.replace("\"version\": 1", "\"version\": 2")).exits(2).says("known.json:1");
    with(&stored.replace("]}", "<<<<<<< HEAD\n]}")).exits(2).says("known.json:3");
}

#[test]
fn its_folder_is_created() {
    let folder = folder(&[("a.yaml", MISSPELT)]);
    run_in(folder.path(), "check --baseline new/known.json a.yaml", "").exits(0).says("recorded");
    run_in(folder.path(), "check --baseline new/known.json a.yaml", "").exits(0).says("in the baseline");
    assert!(fs::read_to_string(folder.path().join("new/known.json")).unwrap().contains("../a.yaml"));
}

#[test]
fn it_is_not_written_through_a_link() {
    let (outside, folder) = (folder(&[]), folder(&[("a.yaml", MISSPELT)]));
    std::os::unix::fs::symlink(outside.path().join("target"), folder.path().join("known.json")).unwrap();
    run_in(folder.path(), "check --baseline known.json a.yaml", "").exits(2).says("known.json is a link");
    assert!(!outside.path().join("target").exists());
}
