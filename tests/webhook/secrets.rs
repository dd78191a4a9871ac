//! A marker is planted in secret places, the document is damaged, and no report, answer or log line may show the marker.

use std::cell::RefCell;
use std::sync::Arc;

use porteiro_core::testing::{NOW, seeded};
use porteiro_engine::Input;
use porteiro_engine::admission::Submitter;
use porteiro_engine::config::{Loaded, Sources};
use porteiro_engine::offline::{Event, Files, Run, Survey};
use porteiro_engine::report::{Format, Report, Style};
use porteiro_input::{Source, parse_yaml};
use proptest::prelude::*;
use serde_json::json;

use crate::support::client::{Client, Protocol};
use crate::support::objects::{Policy, change, object, rule};
use crate::support::process::{Sandbox, assert_has, eventually};

/// It is valid base64. Any three of its letters in a row count as a leak.
const MARKER: &str = "ZQXJZQXJZQXJ";

/// `@` stands for the marker. Each has a fault beside its secrets, so that there is something to report.
const DOCUMENTS: [&str; 11] = [
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nimmutable: 1\ndata:\n  a: @\nstringData:\n  b: @\n",
    "apiVersion: v1\nkind: Secret\nmetadata: {name: Db}\nstringData: {a: @, b: @}\n",
    r#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"Db"},"data":{"a":"@"},"immutable":1}"#,
    r#"{"apiVersion":"v1","kind":"SecretList","items":[{"metadata":{"name":"Db"},"data":{"a":"@"},"immutable":1}]}"#,
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: |\n      \
     {\"apiVersion\":\"v1\",\"data\":{\"a\":\"@\"}}\ntype: 1\n",
    "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: app\n    image: 1\n    env:\n    \
     - name: DB_PASS\n      value: @\n    - DB_PASS=@\n    - name: DB_PASS=@\n    - {name: DB_PASS, Value: @}\n",
    r#"{"apiVersion":"v1","kind":"Pod","spec":{"containers":[{"tty":1,"env":[{"name":"DB_PASS","value":"@"}],"stdin":1}]}}"#,
    "apiVersion: porteiro.dev/v1alpha1\nkind: VeleroInstance\nmetadata: {name: A}\nspec: {vault_secrets: {a: @, b: [@]}}\n",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  password: [@]\n  token: {a: @}\n  DB_PASS: [@]\n",
    "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - {tty: 1, args: [--password, @], command: X=1 TOKEN=@ run}\n",
    "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - livenessProbe:\n      httpGet:\n        httpHeaders:\n        \
     - {name: 1, value: @}\n",
];

/// What follows one of these is secret only because of that name, so a slip in it is not tried.
const NAMES: [&str; 7] =
    ["vault_secrets: ", " password: ", " token: ", " DB_PASS: ", "TOKEN=", "[--password, ", " httpHeaders:\n"];

/// Each of these tries to print a secret in another way.
const PRYING: [&str; 8] = [
    "object.data.a",
    "object.data.a.substring(2, 9).lowerAscii().upperAscii()",
    "object.data.map(key, key + '=' + object.data[key]).join(', ')",
    "object.data.a.split('').join('')",
    "'%s'.format([object])",
    "oldObject.stringData.b",
    "object.metadata.annotations['kubectl.kubernetes.io/last-applied-configuration']",
    "object.spec.containers[0].env[0].value",
];

fn prying_policies() -> String {
    let pry = |(at, text): (usize, &str)| {
        let mut policy = Policy::new(&format!("pry-{at}"), "true", "").matching(rule("*/*", "*", &["*"]));
        policy.spec["variables"] = json!([{"name": "text", "expression": format!("string({text})")}]);
        policy.spec["validations"] = json!([
            {"expression": "variables.text == ''", "messageExpression": "'found ' + variables.text"},
            {"expression": "{'a': true}[variables.text]"},
        ]);
        policy.spec["auditAnnotations"] = json!([{"key": "found", "valueExpression": "variables.text"}]);
        policy.yaml()
    };
    PRYING.into_iter().enumerate().map(pry).collect()
}

/// Slips that people make: a letter or a mark lost or added, a line indented wrongly, repeated or left out.
fn damaged() -> impl Strategy<Value = String> {
    let slip = (any::<prop::sample::Index>(), 0..6_usize, "[-:\"'{}\\[\\], &*!=x]");
    (prop::sample::select(&DOCUMENTS[..]), prop::option::weighted(0.95, slip)).prop_map(|(document, slip)| {
        let mut text = document.to_owned();
        if let Some((place, kind, inserted)) = slip {
            let at = place.index(text.len());
            let line = text[..at].rfind('\n').map_or(0, |end| end + 1)
                ..text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
            match kind {
                0 => text.replace_range(at..=at, ""),
                1 => text.insert_str(at, &inserted),
                2 => text.insert_str(line.start, "  "),
                3 if text[line.clone()].starts_with("  ") => text.replace_range(line.start..line.start + 2, ""),
                4 => text.insert_str(line.start, &document[line]),
                _ => text.replace_range(line, ""),
            }
        }
        let has_lost_a_name = NAMES.iter().any(|name| document.contains(name) && !text.contains(name));
        if has_lost_a_name { document } else { &text }.replace('@', MARKER)
    })
}

fn all_reports(rules: &Arc<Loaded>, text: &str) -> String {
    let survey = Survey::of(Files::new(vec![Source::of(&Input::text("input.yaml", text))]));
    let run = Run::new(survey, rules.clone(), Submitter::default(), NOW);
    let mut events = Vec::new();
    run.check(None, |event| {
        events.push(event);
        Ok::<(), ()>(())
    })
    .unwrap();
    let mut printed = Vec::new();
    for format in [Format::Text, Format::Json, Format::Sarif, Format::Junit, Format::Github, Format::Html] {
        let mut report = Report::begin(format, &mut printed, Style { is_strict: true, ..Style::default() }).unwrap();
        for event in &events {
            match event {
                Event::Item(object) => report.object(object).unwrap(),
                Event::Error(error) | Event::FileDone(Some(error)) => report.error(error.clone()),
                Event::FileDone(None) => {}
            }
        }
        report.end().unwrap();
    }
    String::from_utf8(printed).unwrap()
}

fn all_answers(client: &mut Client, text: &str) -> String {
    let mut answers = String::new();
    for document in parse_yaml(text).unwrap_or_default() {
        let kind = ["Pod", "ConfigMap", "VeleroInstance"].into_iter().find(|kind| document.get("kind").text() == *kind);
        let api_version = if kind == Some("VeleroInstance") { "porteiro.dev/v1alpha1" } else { "v1" };
        let typed = object(api_version, kind.unwrap_or("Secret"), "a", json!({}));
        let mut review = change(&typed, &typed);
        (review["request"]["object"], review["request"]["oldObject"]) = (document.to_json(), document.to_json());
        for route in ["/validate", "/mutate"] {
            answers += &client.post(route, review.to_string()).unwrap().body;
        }
    }
    answers
}

fn leak(output: &str) -> Option<&str> {
    output.lines().find(|line| (0..4).any(|at| line.contains(&MARKER[at..at + 3])))
}

#[test]
fn no_report_answer_or_log_shows_a_secret() {
    let policies = prying_policies();
    let sources = Sources { policies: vec![Input::text("policies.yaml", &policies)], ..Sources::default() };
    let rules = Arc::new(sources.load().unwrap());
    let sandbox = Sandbox::new();
    sandbox.write("policies.yaml", &policies);
    let server = sandbox.serve("--policies policies.yaml --log-level trace");
    let client = RefCell::new(server.endpoint().connect(Protocol::Http1).unwrap());
    let cases = std::env::var("CASES").map_or(400, |cases| cases.parse().unwrap());
    proptest!(ProptestConfig { cases, ..seeded() }, |(text in damaged())| {
        // Without its `=`, a variable is just a name.
        prop_assume!(!text.contains(&format!("PASS{MARKER}")));
        let output = all_reports(&rules, &text) + &all_answers(&mut client.borrow_mut(), &text);
        prop_assert!(leak(&output).is_none(), "\n{}\n{:.600}", text, leak(&output).unwrap());
    });
    // The log is written in order, so this denial shows that the rest is there.
    let last = object("example.com/v1", "Last", "a", json!({}));
    server.validate(&change(&last, &last));
    eventually("the log is complete", || server.process.stderr().contains("\"Last\""));
    let log = server.process.stderr();
    assert_has(&log, "found ***");
    assert_eq!(leak(&log), None);
}

#[test]
fn an_excerpt_keeps_what_is_not_secret() {
    let rules = Arc::new(Sources::default().load().unwrap());
    for (text, shown) in [
        ("apiVersion: example.com/v1\nkind: ExternalSecret\nmetadata: {name: a}", "| kind: ExternalSecret"),
        ("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nimmutable: 1\ndata: {a: YQ==}", "| immutable: 1"),
        ("{apiVersion: v1, kind: Secret, metadata: {name: A}, data: {a: YQ==}}", "{name: A}, data: {a: ***"),
    ] {
        assert!(all_reports(&rules, text).contains(shown), "{text}");
    }
}
