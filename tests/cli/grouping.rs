//! Many findings with one cause, and what SARIF needs beyond the findings.

use serde_json::Value;

use crate::support::{MISSPELT, run};

fn misspelt(count: usize) -> String {
    (0..count).map(|at| format!("---\n{}", MISSPELT.replace("web", &format!("web-{at}")))).collect()
}

fn sarif_results(manifests: &str) -> Vec<Value> {
    run("check -o sarif a.yaml", &[("a.yaml", manifests)]).json()["runs"][0]["results"].as_array().unwrap().clone()
}

#[test]
fn one_cause_is_told_once_in_text_and_html_and_for_each_object_in_json() {
    let manifests = misspelt(78);
    let files = [("a.yaml", manifests.as_str())];
    let mentions = |arguments: &str| run(arguments, &files).exits(1).stdout.matches("did you mean").count();
    assert_eq!([mentions("check ."), mentions("check -o html .")], [1, 1]);
    assert_eq!([mentions("check --ungrouped ."), mentions("check -o json .")], [78, 78]);
    run("check .", &files).says("77 more with this cause").says("(ConfigMap web-9)").says("and 68 more");
}

#[test]
fn a_fingerprint_is_one_findings_own_and_survives_moved_lines() {
    let fingerprints =
        |text: &str| Vec::from_iter(sarif_results(text).iter().map(|result| result["partialFingerprints"].clone()));
    let before = fingerprints(&misspelt(2));
    assert!(before[0].is_object() && before[0] != before[1]);
    assert_eq!(before, fingerprints(&format!("# moved\n\n{}", misspelt(2))));
}

#[test]
fn braces_in_a_message_are_doubled_for_sarif() {
    let message = &sarif_results(&MISSPELT.replace("dta", "'{0}'"))[0]["message"]["text"];
    assert!(message.as_str().unwrap().contains("unknown field \"{{0}}\""), "{message}");
}

#[test]
fn past_its_limit_sarif_keeps_the_denials_and_says_so() {
    let keys: String = (0..100).map(|at| format!("k{at}: a, k{at}: b, ")).collect();
    let warned = (0..251)
        .map(|at| format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a{at}}}, data: {{{keys}}}}}\n"));
    let manifests = warned.collect::<String>() + &misspelt(1);
    let report = run("check -o sarif a.yaml", &[("a.yaml", &manifests)]).json();
    let results = report["runs"][0]["results"].as_array().unwrap();
    assert_eq!((results.len(), &results[24_999]["level"]), (25_000, &"error".into()));
    assert!(report["runs"][0]["invocations"].to_string().contains("101"), "{}", report["runs"][0]["invocations"]);
}
