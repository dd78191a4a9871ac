//! The reports: their shapes, and that secrets stay out and users' text stays text.

use serde_json::json;

use crate::support::{MISSPELT, run};

const FORMATS: [&str; 6] = ["text", "json", "sarif", "junit", "github", "html"];

fn report(format: &str) -> String {
    run(&format!("check -o {format} a.yaml"), &[("a.yaml", MISSPELT)]).stdout
}

#[test]
fn text_points_at_the_line() {
    let expected = r#"deny[schema/unknown-field]: dta: unknown field "dta"; did you mean "data"?
 --> a.yaml:5:1 (ConfigMap web)
  |
5 | dta: {}
  | ^^^

1 object: 1 denied, 0 warned
"#;
    assert_eq!(report("text"), expected);
    assert!(report("text --color always").starts_with("\x1b[1m\x1b[91mdeny"));
}

#[test]
fn json_has_the_documented_shape() {
    let finding = json!({"rule": "schema/unknown-field", "severity": "deny", "result": "fail", "path": "dta", "line": 5, "column": 1, "message": r#"unknown field "dta"; did you mean "data"?"#});
    let expected = json!({
        "results": [{"file": "a.yaml", "line": 1, "apiVersion": "v1", "kind": "ConfigMap", "namespace": null, "name": "web", "allowed": false, "checked": true, "findings": [finding]}],
        "errors": [],
        "summary": {"objects": 1, "denied": 1, "warned": 0, "unchecked": 0, "skipped": 0, "errors": 0},
    });
    assert_eq!(serde_json::from_str::<serde_json::Value>(&report("json")).unwrap(), expected);
}

#[test]
fn sarif_has_results_rules_and_errors() {
    let log = run("check -o sarif . absent.yaml", &[("a b.yaml", MISSPELT), ("c.yaml", MISSPELT)]).json();
    let run = &log["runs"][0];
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%20b.yaml"}, "region": {"startLine": 5, "startColumn": 1}})
    );
    assert_eq!(run["results"][1]["ruleId"], run["tool"]["driver"]["rules"][0]["id"]);
    assert_eq!((&log["version"], &run["invocations"][0]["executionSuccessful"]), (&json!("2.1.0"), &json!(false)));
}

#[test]
fn junit_and_github_name_the_place() {
    assert!(report("junit").contains(
        r#"<testcase classname="a.yaml" name="ConfigMap web"><failure message="line 5: deny schema/unknown-field"#
    ));
    assert!(
        report("github").starts_with(
            "::error file=a.yaml,line=5,col=1,title=schema/unknown-field::ConfigMap web: dta: unknown field"
        )
    );
}

#[test]
fn no_format_shows_a_secret() {
    let policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]},
  validations: [{expression: 'false', messageExpression: \"'has ' + object.data.b\"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}";
    let files = [
        ("policy.yaml", policy),
        (
            "in/block.yaml",
            "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  a: hunter2!\n  c: 20240229\nstringData:\n  b: hunter2\n",
        ),
        ("in/misspelt.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a}, dta: {a: hunter2}}"),
        (
            "in/list.json",
            r#"{"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"Pod","x":1},{"apiVersion":"v1","stringData":{"a":"hunter2"},"kind":"Secret"}]}"#,
        ),
        (
            "in/env.yaml",
            "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - env:\n    - name: PIN\n      value: 20240229\n",
        ),
        ("in/main.tf", "resource \"nubes_k8s_velero\" \"a\" {\n  vault_secrets = { a = \"hunter2\" }\n}\n"),
    ];
    for format in FORMATS {
        let run = run(&format!("check --policies policy.yaml -o {format} in"), &files);
        let shown = run.stdout + &run.stderr;
        assert!(run.exit == 1 && shown.contains("policy/p") && shown.contains("nubes-velero/computed"), "{shown}");
        assert!(!["hunter2", "aHVudGVyMg", "20240229"].iter().any(|secret| shown.contains(secret)), "{shown}");
    }
}

#[test]
fn users_text_stays_text() {
    let manifest = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "<u>\u001b[2J\n::stop-commands::x"}, "<u>\n::x::": 1}"#;
    for format in FORMATS {
        let shown = run(&format!("check -o {format} a.json"), &[("a.json", manifest)]).stdout;
        let is_markup = matches!(format, "junit" | "html");
        assert!(
            shown.contains("stop-commands") && !shown.contains('\x1b') && !(is_markup && shown.contains("<u>")),
            "{shown}"
        );
        assert!(is_markup || !shown.contains("\n::stop") && !shown.contains("\n::x"), "{shown}");
    }
}
