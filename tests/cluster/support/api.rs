//! A client of the API server that never retries, so that every failed request shows.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::{Duration, Instant};

use http::{HeaderMap, Request, header};
use serde_json::{Value, json};

use super::client::{Client, Endpoint, Protocol, Reply};
use super::process::{assert_has, eventually};

const JSON: &str = "application/json";

pub struct Api {
    endpoint: Endpoint,
    headers: Vec<(&'static str, String)>,
    connection: RefCell<Client>,
    last_used: Cell<Instant>,
    /// Discovery's entries, by `apiVersion` and kind.
    resources: RefCell<HashMap<(String, String), Value>>,
}

impl Api {
    pub fn connect(endpoint: Endpoint, token: &str) -> Api {
        Api::with_headers(endpoint, vec![("authorization", format!("Bearer {token}"))])
    }

    fn with_headers(endpoint: Endpoint, headers: Vec<(&'static str, String)>) -> Api {
        let connection = endpoint.connect(Protocol::Http2).unwrap().into();
        Api { endpoint, headers, connection, last_used: Instant::now().into(), resources: RefCell::default() }
    }

    pub fn impersonating(&self, user: &str, groups: &[&str]) -> Api {
        let mut headers = self.headers.clone();
        headers.push(("impersonate-user", user.to_owned()));
        headers.extend(groups.iter().map(|group| ("impersonate-group", (*group).to_owned())));
        Api::with_headers(self.endpoint.clone(), headers)
    }

    pub fn call(&self, method: &str, path: &str, body: &Value) -> Outcome {
        // The server closes a connection that is idle for long.
        if self.last_used.replace(Instant::now()).elapsed() > Duration::from_secs(30) {
            self.connection.replace(self.endpoint.connect(Protocol::Http2).unwrap());
        }
        let media = if method == "PATCH" { "application/merge-patch+json" } else { JSON };
        let mut request = Request::builder().method(method).uri(format!("https://127.0.0.1{path}"));
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let request = request.header(header::ACCEPT, JSON).header(header::CONTENT_TYPE, media);
        let reply = self.connection.borrow_mut().exchange(request.body(body.into()).unwrap());
        // The server resets the stream when an object makes its validation panic.
        let reply =
            reply.unwrap_or_else(|error| Reply { status: 0, headers: HeaderMap::new(), body: format!("{error:#}") });
        let warnings = reply.headers.get_all(header::WARNING).iter();
        Outcome {
            status: reply.status,
            warnings: warnings.map(|line| unquoted(&String::from_utf8_lossy(line.as_bytes())) + "\n").collect(),
            body: serde_json::from_str(&reply.body).unwrap_or_else(|_| json!({"message": reply.body})),
        }
    }

    pub fn read(&self, path: &str) -> Outcome {
        self.call("GET", path, &Value::Null)
    }

    /// The path at which an object is created. It waits for a kind whose CRD is new.
    pub fn collection(&self, object: &Value) -> String {
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
        let root = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let mut resources = self.resources.borrow_mut();
        let resource = resources.entry((api_version.to_owned(), kind.to_owned())).or_insert_with(|| {
            let mut found = None;
            eventually(&format!("{kind} is served"), || {
                let listed = self.read(&root).body["resources"].as_array().cloned().unwrap_or_default();
                found = listed.into_iter().find(|resource| resource["kind"] == kind);
                found.is_some()
            });
            found.unwrap()
        });
        let plural = resource["name"].as_str().unwrap();
        match (resource["namespaced"] == true, object["metadata"]["namespace"].as_str()) {
            (true, namespace) => format!("{root}/namespaces/{}/{plural}", namespace.unwrap_or("default")),
            (false, _) => format!("{root}/{plural}"),
        }
    }

    pub fn path(&self, object: &Value) -> String {
        format!("{}/{}", self.collection(object), object["metadata"]["name"].as_str().unwrap())
    }

    pub fn create(&self, object: &Value) -> Outcome {
        self.call("POST", &self.collection(object), object)
    }

    /// What `kubectl create --dry-run=server` sends.
    pub fn dry_run(&self, object: &Value) -> Outcome {
        self.call("POST", &format!("{}?dryRun=All&fieldValidation=Strict", self.collection(object)), object)
    }

    pub fn get(&self, object: &Value) -> Outcome {
        self.read(&self.path(object))
    }

    pub fn list(&self, path: &str) -> Vec<Value> {
        self.read(path).succeeds()["items"].as_array().unwrap().clone()
    }

    /// With a JSON merge patch.
    pub fn patch(&self, object: &Value, patch: &Value) -> Outcome {
        self.call("PATCH", &self.path(object), patch)
    }

    pub fn patch_subresource(&self, object: &Value, subresource: &str, patch: &Value) -> Outcome {
        self.call("PATCH", &format!("{}/{subresource}", self.path(object)), patch)
    }

    pub fn delete(&self, object: &Value) -> Outcome {
        self.call("DELETE", &self.path(object), &Value::Null)
    }

    /// Creates it, unless an earlier test has.
    pub fn ensure(&self, object: &Value) {
        let outcome = self.create(object);
        if outcome.status != 409 {
            outcome.succeeds();
        }
    }

    pub fn await_absent(&self, object: &Value) {
        eventually(&format!("{} is gone", self.path(object)), || self.get(object).status == 404);
    }
}

/// The text of a `Warning` header.
fn unquoted(header: &str) -> String {
    let quoted = header.trim_start_matches("299 - \"").strip_suffix('"').unwrap();
    quoted.split("\\\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\")
}

#[must_use]
#[derive(Debug)]
pub struct Outcome {
    /// 0 if there was no answer.
    pub status: u16,
    pub body: Value,
    /// A line each.
    pub warnings: String,
}

impl Outcome {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Empty after a success.
    pub fn message(&self) -> &str {
        self.body["message"].as_str().filter(|_| !self.is_success()).unwrap_or_default()
    }

    #[track_caller]
    pub fn succeeds(self) -> Value {
        assert!(self.is_success(), "{}: {}", self.status, self.message());
        self.body
    }

    #[track_caller]
    pub fn refuses_for(self, cause: &str) {
        assert!(!self.is_success(), "it was accepted, where {cause:?} was expected\n{}", self.warnings);
        assert_has(self.message(), cause);
    }

    #[track_caller]
    pub fn warns_of(self, cause: &str) {
        let warnings = self.warnings.clone();
        self.succeeds();
        assert_has(&warnings, cause);
    }
}
