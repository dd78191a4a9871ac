//! Stands in for a Service: each new connection goes to a replica whose `/readyz` last answered 200.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use super::process::{Server, eventually};

const PROBE_EVERY: Duration = Duration::from_millis(250);

struct Backend {
    address: SocketAddr,
    probe_address: SocketAddr,
    is_ready: bool,
}

type Backends = Mutex<Vec<Backend>>;

pub struct Proxy {
    pub address: SocketAddr,
    backends: Arc<Backends>,
}

impl Proxy {
    pub fn start() -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Proxy { address: listener.local_addr().unwrap(), backends: Arc::default() };
        let [probed, served] = [(); 2].map(|()| Arc::downgrade(&proxy.backends));
        thread::spawn(move || probe(&probed));
        thread::spawn(move || accept(&listener, &served));
        proxy
    }

    /// Returns when the replica gets connections.
    pub fn add(&self, replica: &Server) {
        let Server { address, metrics_address: probe_address, .. } = *replica;
        self.backends.lock().unwrap().push(Backend { address, probe_address, is_ready: false });
        eventually("the replica is ready", || self.backends.lock().unwrap().last().unwrap().is_ready);
    }
}

fn probe(backends: &Weak<Backends>) {
    let is_ready = |address| -> io::Result<bool> {
        let (mut stream, mut status) = (TcpStream::connect(address)?, [0; 12]);
        stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n")?;
        stream.read_exact(&mut status)?;
        Ok(status.ends_with(b"200"))
    };
    while let Some(backends) = backends.upgrade() {
        let addresses: Vec<_> = backends.lock().unwrap().iter().map(|backend| backend.probe_address).collect();
        for (at, address) in addresses.into_iter().enumerate() {
            let answer = is_ready(address).unwrap_or(false);
            backends.lock().unwrap()[at].is_ready = answer;
        }
        thread::sleep(PROBE_EVERY);
    }
}

/// It does not try another replica when one refuses, and neither does a Service.
fn accept(listener: &TcpListener, backends: &Weak<Backends>) {
    for (turn, client) in listener.incoming().flatten().enumerate() {
        let Some(backends) = backends.upgrade() else { return };
        let ready: Vec<_> =
            backends.lock().unwrap().iter().filter(|backend| backend.is_ready).map(|backend| backend.address).collect();
        if let Some(Ok(replica)) = ready.get(turn % ready.len().max(1)).map(TcpStream::connect) {
            forward(&client, &replica);
            forward(&replica, &client);
        }
    }
}

fn forward(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Write);
    });
}
