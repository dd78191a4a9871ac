use porteiro_core::TypeName;

use crate::testing::{load, rules};

#[test]
fn each_mistake_has_its_line_and_cause() {
    for (config, expected) in [
        ("pack: {}", r#"config.yaml:2:1: pack: unknown field "pack"; did you mean "packs"?"#),
        ("modes:\n- mode: loud", "config.yaml:3:3: modes[0].mode: this value is not allowed; use"),
        (
            "modes:\n- mode: warn\n  rules: [shema]",
            r#"config.yaml:4:3: modes[0].rules: no rule matches "shema"; did you mean "schema"?"#,
        ),
        ("packs: {flx: false}", "config.yaml:2:9: packs.flx: there is no such pack"),
        ("library: [no-latest]", "config.yaml:2:11: library[0]: the library has no policy"),
        (
            "catalog:\n  remove: [Deploymnt]",
            r#"config.yaml:3:12: catalog.remove[0]: the catalog has no "Deploymnt"; did you mean "Deployment"?"#,
        ),
        (
            "catalog:\n  add: [{kind: A}]",
            r#"config.yaml:3:9: catalog.add[0].apiVersion: required field "apiVersion" is missing"#,
        ),
        (
            "defaults:\n- {kinds: [Pod], path: spec.hostnam, value: a}",
            r#"config.yaml:3:18: defaults[0].path: Pod has no field "hostnam" there; did you mean"#,
        ),
        (
            "defaults:\n- {kinds: [Pod], path: metadata.labels.a, value: 1}",
            "config.yaml:3:18: defaults[0].path: the value does not fit Pod: expected a string",
        ),
        (
            "defaults:\n- {kinds: [Service], in: containers, path: a, value: 1}",
            "config.yaml:3:22: defaults[0].in: none of these kinds has a Pod spec",
        ),
        (
            "schemas:\n- {name: a, kinds: [Pod], schema: {type: text}}",
            "config.yaml:3:27: schemas[0].schema: not a valid JSON Schema",
        ),
        (
            "exceptions:\n- {rules: [flux], reason: a, names: [a]}",
            "config.yaml:3:30: exceptions[0].names: any tenant can choose this name",
        ),
        (
            "exceptions:\n- {rules: [flux], reason: a, users: [a], expires: soon}",
            "config.yaml:3:42: exceptions[0].expires: write a date",
        ),
        ("modes: []\nmodes: []", "config.yaml:3:1: modes: duplicate key"),
        ("policies: [absent.yaml]", "absent.yaml: cannot be read"),
        ("modes: [", "config.yaml:3:1: invalid YAML"),
    ] {
        let error = load(&format!("version: 1\n{config}")).err().unwrap_or_default();
        assert!(error.starts_with(expected), "{config}\n{error}");
    }
}

#[test]
fn the_version_is_required_and_a_newer_one_is_named() {
    assert!(load("modes: []").err().unwrap().contains(r#"required field "version""#));
    assert_eq!(
        load("version: 2\nnew: a").err().unwrap(),
        "config.yaml:1:1: version: this porteiro reads only version 1; upgrade it"
    );
}

#[test]
fn kinds_are_added_removed_and_replaced() {
    let catalog = rules(
        "packs: {flux: false}
catalog:
  remove: [NetworkPolicy]
  add:
    - deviceclasses.resource.k8s.io
    - widgets.example.com
    - {apiVersion: velero.io/v1, kind: Backup, schema: {properties: {mine: {}}}}",
    )
    .catalog;
    let find = |api_version, kind| catalog.by_kind(TypeName::new(api_version, kind)).unwrap();
    for (api_version, kind, is_accepted) in [
        ("resource.k8s.io/v1", "DeviceClass", true),
        ("example.com/v7", "Widget", true),
        ("networking.k8s.io/v1", "NetworkPolicy", false),
        ("crd.projectcalico.org/v1", "NetworkPolicy", true),
        ("kustomize.toolkit.fluxcd.io/v1", "Kustomization", false),
    ] {
        assert_eq!(find(api_version, kind).accepted, is_accepted, "{kind}");
    }
    assert_eq!(find("velero.io/v1", "Backup").schema().fields.keys().collect::<Vec<_>>(), ["mine"]);
}

#[test]
fn what_is_surely_not_meant_is_a_warning() {
    let config = "version: 1\nexceptions: [{rules: [policy/gone], reason: a, users: [a], expires: 2001-01-01}]";
    let warnings = load(config).unwrap().warnings;
    assert!(warnings[0].contains("no rule matches") && warnings[1].contains("has expired"), "{warnings:?}");
}
