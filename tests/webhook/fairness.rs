//! Costly reviews: they hold up nobody else, they end in time, and they are no way past the rules.
//!
//! `bench/fairness.py` measures the waits. These tests only look at what is answered while the costly work goes on.

use std::io::Write;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::client::{Protocol, head};
use crate::support::objects::{Policy, change, config_map, create, pod, rule};
use crate::support::process::{Sandbox, Server, assert_has, eventually};

/// Each runs to CEL's limit of cost on a ConfigMap with many keys, and its error is ignored. Together they take minutes.
fn costly_policies() -> String {
    let expression = "oldObject.data.all(a, oldObject.data.all(b, a == b || a != b))";
    let policy = |number: usize| {
        let mut policy = Policy::new(&format!("costly-{number}"), expression, "never").matching(rule(
            "v1",
            "configmaps",
            &["UPDATE", "DELETE"],
        ));
        policy.spec["failurePolicy"] = "Ignore".into();
        policy.yaml()
    };
    (0..2000).map(policy).collect()
}

fn serve(sandbox: &Sandbox, flags: &str) -> Server {
    sandbox.write("policies.yaml", &costly_policies());
    sandbox.serve(&format!("--policies policies.yaml {flags}"))
}

fn many_keys(finalizers: &[&str]) -> Value {
    let mut object = config_map("many", (0..1000).map(|key| (format!("k{key}"), "")).collect());
    object["metadata"]["finalizers"] = json!(finalizers);
    object
}

fn costly_update() -> Value {
    let mut review = change(&many_keys(&[]), &many_keys(&[]));
    review["request"]["userInfo"]["username"] = "heavy".into();
    review["request"]["namespace"] = "heavy".into();
    review
}

fn ask(server: &Server, query: &str, review: &Value) -> crate::support::client::Answer {
    server.endpoint().connect(Protocol::Http2).unwrap().review(&format!("/validate{query}"), review).unwrap()
}

#[test]
fn a_review_that_runs_out_of_time_is_denied_subject_to_modes() {
    let sandbox = Sandbox::new();
    let server = serve(&sandbox, "");
    // On a busy machine it may start too late, and is then denied as `limit/busy`.
    eventually("it is too slow", || {
        ask(&server, "?timeout=1s", &costly_update()).denial().contains("[limit/too-slow]")
    });
    assert_has(&ask(&serve(&sandbox, "--mode warn"), "?timeout=1s", &costly_update()).warnings(), "[limit/");
}

#[test]
fn an_object_that_is_too_slow_can_lose_a_finalizer() {
    let sandbox = Sandbox::new();
    let server = serve(&sandbox, "");
    let review = change(&many_keys(&["example.com/a"]), &many_keys(&[]));
    // On a busy machine it may start too late, and is then told to try again.
    eventually("it is admitted", || ask(&server, "?timeout=4s", &review).is_allowed());
    // An earlier attempt is counted too if its verdict came just too late to be sent.
    assert!(server.metric("findings_total", &["rule=limit/too-slow", "severity=warn"]) >= 1.0);
}

#[test]
fn others_are_answered_while_one_users_reviews_wait_and_work_stops_with_its_caller() {
    let sandbox = Sandbox::new();
    let server = serve(&sandbox, "");
    let body = costly_update().to_string();
    let callers: Vec<_> = (0..20)
        .map(|_| {
            let mut stream = server.endpoint().raw();
            stream.write_all(format!("{}{body}", head(body.len(), "")).as_bytes()).unwrap();
            stream
        })
        .collect();

    let sized = |bytes: usize| create(&config_map("other", json!({"text": "x".repeat(bytes)})));
    for review in [create(&pod("web", "web:1")), sized(100_000), sized(900_000)] {
        assert!(ask(&server, "", &review).is_allowed());
    }
    assert_eq!(server.get("/healthz").0, 200);
    // Waiting earns even the removal of a finalizer no pass.
    let mut cleanup = costly_update();
    cleanup["request"]["oldObject"] = many_keys(&["example.com/a"]);
    assert_has(ask(&server, "?timeout=1s", &cleanup).denial(), "[limit/busy]");
    assert_eq!(server.metric("admission_requests_total", &["operation=UPDATE"]), 1.0, "the callers still wait");

    drop(callers);
    eventually("the work has stopped", || {
        let before = server.metric("process_cpu_seconds_total", &[]);
        thread::sleep(Duration::from_millis(300));
        server.metric("process_cpu_seconds_total", &[]) - before < 0.03
    });
    assert_eq!(
        server.metric("admission_requests_total", &["operation=UPDATE"]),
        1.0,
        "no abandoned review was finished"
    );
}
