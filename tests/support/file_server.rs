//! An HTTP server on loopback that serves a folder, and notes what it is asked for.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub struct FileServer {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl FileServer {
    pub fn of(folder: PathBuf) -> FileServer {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = FileServer { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| answer(stream, &folder, &requests)));
        server
    }

    /// The paths, sorted. A connection that sent no request counts as an empty one.
    pub fn requests(&self) -> Vec<String> {
        let mut paths = self.requests.lock().unwrap().clone();
        paths.sort();
        paths
    }
}

fn answer(mut stream: TcpStream, folder: &Path, requests: &Mutex<Vec<String>>) {
    let head: Vec<String> =
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    requests.lock().unwrap().push(path.to_owned());
    let file = std::fs::read(folder.join(path.trim_start_matches('/')));
    let (status, body) = file.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    let _client_left = stream.write_all(&[head.as_bytes(), &body].concat());
}
