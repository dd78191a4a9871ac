//! Shutting down, and clients that are slow, many or huge.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use bytes::Bytes;
use rustix::process::{Resource, Signal, getrlimit, setrlimit};
use serde_json::json;

use crate::support::client::{PROTOCOLS, Protocol, head};
use crate::support::load::under_load;
use crate::support::objects::{config_map, create, pod};
use crate::support::process::{PATIENCE, Sandbox, Server, assert_has, eventually};

fn assert_serves(server: &Server) {
    for protocol in PROTOCOLS {
        let answer = server.endpoint().connect(protocol).unwrap().review("/validate", &create(&pod("web", "web:1")));
        assert!(answer.unwrap().is_allowed());
    }
}

fn read_to_close(mut stream: impl Read) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn after_sigterm_it_is_unready_and_goes_on_serving() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve("--drain 10m");
    server.process.signal(Signal::TERM);
    eventually("it is unready", || server.get("/readyz") == (503, "shutting down\n".to_owned()));
    assert_eq!(server.get("/healthz").0, 200);
    assert_serves(&server);

    let mut client = server.endpoint().connect(Protocol::Http1).unwrap();
    let reply = client.post("/validate", create(&pod("web", "web:1")).to_string()).unwrap();
    assert_eq!(reply.headers["connection"], "close");

    server.process.signal(Signal::INT);
    server.process.finish().exits(0);
}

#[test]
fn a_request_in_flight_when_the_drain_ends_is_finished() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.serve("--drain 50ms");
    let body = create(&pod("web", "web:1")).to_string();
    let mut idle = server.endpoint().connect(Protocol::Http2).unwrap();
    idle.post("/validate", body.clone()).unwrap();
    let (mut stream, mut go_on) = (server.endpoint().raw(), [0; 25]);
    stream.write_all(head(body.len(), "Expect: 100-continue\r\n").as_bytes()).unwrap();
    stream.read_exact(&mut go_on).unwrap();

    server.process.signal(Signal::TERM);
    eventually("the idle connection is closed", || idle.post("/validate", body.clone()).is_err());
    stream.write_all(body.as_bytes()).unwrap();
    assert_has(&read_to_close(stream), "\"allowed\":true");
    assert_has(&server.process.finish().exits(0).stderr, "stopped");
}

#[test]
fn a_thousand_stalled_connections_keep_nobody_out() {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    setrlimit(Resource::Nofile, files).unwrap();
    let sandbox = Sandbox::new();
    let server = sandbox.serve("");
    let endpoint = server.endpoint();

    // These have had an answer, so the server is patient with them for longer than the test waits.
    let stalled_between_requests = (0..1000).map(|_| {
        let mut stream = endpoint.raw();
        stream.write_all(format!("{}POST /validate HTTP/1.1\r\nHo", head(0, "")).as_bytes()).unwrap();
        stream
    });
    let _between: Vec<_> = stalled_between_requests.collect();
    let _silent: Vec<_> = (0..100).map(|_| TcpStream::connect(server.address).unwrap()).collect();
    let _in_the_body = [(); 100].map(|()| {
        let mut stream = endpoint.raw();
        stream.write_all(format!("{}{{", head(8 << 20, "")).as_bytes()).unwrap();
        stream
    });
    assert_serves(&server);
    assert!(server.validate(&create(&config_map("large", json!({"text": "x".repeat(1 << 20)})))).is_allowed());
    assert!(server.metric("open_connections", &[]) >= 1000.0);
}

#[test]
fn at_the_limit_of_connections_quiet_ones_make_room() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve("--max-connections 4");
    let mut quiet = [(); 4].map(|()| server.endpoint().connect(Protocol::Http1).unwrap());
    quiet.iter_mut().for_each(|client| assert_eq!(client.post("/validate", "").unwrap().status, 400));
    assert_serves(&server);
    assert!(quiet.iter_mut().any(|client| client.post("/validate", "").is_err()));
}

#[test]
fn a_client_that_stalls_is_cut_off() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve("");
    let silent = TcpStream::connect(server.address).unwrap();
    silent.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut in_the_body = server.endpoint().raw();
    in_the_body.write_all(format!("{}{{", head(100, "")).as_bytes()).unwrap();

    assert_eq!(read_to_close(silent), "");
    assert_has(&read_to_close(in_the_body), "HTTP/1.1 408");
    assert_eq!(server.metric("malformed_requests_total", &["reason=too_slow"]), 1.0);
}

#[test]
fn many_large_bodies_take_turns_and_ordinary_ones_pass() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve("--max-body-mib 1");
    let large = Bytes::from(create(&config_map("large", json!({"text": "x".repeat(900_000)}))).to_string());
    // As the API server does, sends it again when told to.
    let send = |protocol| loop {
        let reply = server.endpoint().connect(protocol).unwrap().post("/validate", large.clone()).unwrap();
        match reply.status {
            429 => assert!(reply.headers.contains_key("retry-after")),
            _ => break assert_has(&reply.body, "\"allowed\":true"),
        }
    };
    under_load([|| assert_serves(&server)], || {
        thread::scope(|scope| {
            for protocol in PROTOCOLS.into_iter().cycle().take(60) {
                scope.spawn(move || send(protocol));
            }
        });
    });
    assert_eq!(server.metric("admission_requests_total", &["kind=ConfigMap"]), 60.0);
}

#[test]
fn large_answers_that_nobody_reads_do_not_pile_up() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve("");
    let mut review = create(&pod("web", "web:1"));
    review["request"]["uid"] = "x".repeat(8_000_000).into();
    let body = review.to_string();

    // Each answer is more than the sockets hold, and only two of them fit the server's room.
    let mut unread = Vec::new();
    let is_turned_away = (0..10).any(|_| {
        let (mut stream, mut status) = (server.endpoint().raw(), [0; 12]);
        stream.write_all(format!("{}{body}", head(body.len(), "")).as_bytes()).unwrap();
        stream.read_exact(&mut status).unwrap();
        unread.push(stream);
        &status == b"HTTP/1.1 429"
    });
    assert!(is_turned_away);
    assert_serves(&server);
    assert!(server.validate(&create(&config_map("large", json!({"text": "x".repeat(1 << 20)})))).is_allowed());

    drop(unread);
    eventually("there is room again", || server.endpoint().validate(&review).is_ok());
}
