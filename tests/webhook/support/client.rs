//! An HTTPS client of one connection, which never reconnects and never retries.

use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use anyhow::ensure;
use axum::body::Body;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, Request, header};
use http_body_util::BodyExt;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use serde_json::Value;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::RUNTIME;
use super::process::{PATIENCE, Server};

#[derive(Clone, Copy, Debug)]
pub enum Protocol {
    Http1,
    Http2,
}

pub const PROTOCOLS: [Protocol; 2] = [Protocol::Http1, Protocol::Http2];

/// A server, and how a client comes to trust it.
#[derive(Clone)]
pub struct Endpoint {
    pub address: SocketAddr,
    /// In PEM.
    pub authorities: String,
    /// The client's own certificate and key, in one PEM text.
    pub identity: Option<String>,
}

impl Server {
    pub fn trusting(&self, authorities: &str) -> Endpoint {
        Endpoint { address: self.address, authorities: authorities.to_owned(), identity: None }
    }

    /// With the development CA.
    pub fn endpoint(&self) -> Endpoint {
        self.trusting(&std::fs::read_to_string(&self.development_ca).unwrap())
    }

    pub fn validate(&self, review: &Value) -> Answer {
        self.endpoint().validate(review).unwrap()
    }

    pub fn mutate(&self, review: &Value) -> Answer {
        self.endpoint().connect(Protocol::Http1).unwrap().review("/mutate", review).unwrap()
    }
}

impl Endpoint {
    fn tls(&self, protocol: Protocol) -> Arc<ClientConfig> {
        let certificates =
            |pem: &str| -> Vec<_> { CertificateDer::pem_slice_iter(pem.as_bytes()).map(Result::unwrap).collect() };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(&self.authorities));
        let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let mut config = match &self.identity {
            Some(pem) => {
                let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).unwrap();
                builder.with_client_auth_cert(certificates(pem), key).unwrap()
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![match protocol {
            Protocol::Http1 => b"http/1.1".to_vec(),
            Protocol::Http2 => b"h2".to_vec(),
        }];
        Arc::new(config)
    }

    pub fn connect(&self, protocol: Protocol) -> anyhow::Result<Client> {
        RUNTIME.block_on(async {
            let socket = tokio::net::TcpStream::connect(self.address).await?;
            socket.set_nodelay(true)?;
            let handshake = TlsConnector::from(self.tls(protocol)).connect(self.address.ip().into(), socket);
            let stream = timeout(PATIENCE, handshake).await??;
            let certificate = stream.get_ref().1.peer_certificates().unwrap()[0].clone();
            let sender = match protocol {
                Protocol::Http1 => {
                    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
                    tokio::spawn(connection);
                    Sender::Http1(sender)
                }
                Protocol::Http2 => {
                    let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
                    tokio::spawn(connection);
                    Sender::Http2(sender)
                }
            };
            Ok(Client { sender, certificate })
        })
    }

    /// On a new connection.
    pub fn validate(&self, review: &Value) -> anyhow::Result<Answer> {
        self.connect(Protocol::Http1)?.review("/validate", review)
    }

    /// For writing HTTP/1.1 by hand.
    pub fn raw(&self) -> StreamOwned<ClientConnection, TcpStream> {
        let connection = ClientConnection::new(self.tls(Protocol::Http1), ServerName::from(self.address.ip())).unwrap();
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        StreamOwned::new(connection, socket)
    }
}

/// The head of a request for [`Endpoint::raw`]. `more` is further header lines.
pub fn head(body_bytes: usize, more: &str) -> String {
    format!(
        "POST /validate HTTP/1.1\r\nHost: porteiro\r\nContent-Type: application/json\r\n\
         Content-Length: {body_bytes}\r\n{more}\r\n"
    )
}

enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

pub struct Client {
    sender: Sender,
    /// The server's.
    pub certificate: CertificateDer<'static>,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Client {
    pub fn send(&mut self, method: &str, path: &str, media: &str, body: impl Into<Body>) -> anyhow::Result<Reply> {
        let request = Request::builder().method(method).uri(format!("https://porteiro{path}"));
        self.exchange(request.header(header::CONTENT_TYPE, media).body(body.into())?)
    }

    pub fn exchange(&mut self, request: Request<Body>) -> anyhow::Result<Reply> {
        let exchange = async {
            let response = match &mut self.sender {
                Sender::Http1(sender) => {
                    sender.ready().await?;
                    sender.send_request(request).await?
                }
                Sender::Http2(sender) => sender.send_request(request).await?,
            };
            let (head, body) = response.into_parts();
            let body = String::from_utf8(body.collect().await?.to_bytes().into())?;
            Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
        };
        RUNTIME.block_on(async { timeout(PATIENCE, exchange).await? })
    }

    pub fn post(&mut self, path: &str, body: impl Into<Body>) -> anyhow::Result<Reply> {
        self.send("POST", path, "application/json", body)
    }

    /// Fails unless the answer is a well-formed one to this review.
    pub fn review(&mut self, path: &str, review: &Value) -> anyhow::Result<Answer> {
        let reply = self.post(path, review.to_string())?;
        ensure!(reply.status == 200, "{}: {}", reply.status, reply.body);
        let mut answer: Value = serde_json::from_str(&reply.body)?;
        assert_eq!(reply.headers[header::CONTENT_TYPE], "application/json");
        assert_eq!((&answer["apiVersion"], &answer["kind"]), (&review["apiVersion"], &review["kind"]));
        assert_eq!(answer["response"]["uid"], review["request"]["uid"]);
        Ok(Answer(answer["response"].take()))
    }
}

/// A review's `response`.
#[derive(Debug, PartialEq)]
pub struct Answer(pub Value);

impl Answer {
    pub fn is_allowed(&self) -> bool {
        self.0["allowed"].as_bool().unwrap()
    }

    /// Empty if it is allowed.
    pub fn denial(&self) -> &str {
        self.0["status"]["message"].as_str().unwrap_or_default()
    }

    /// A line each.
    pub fn warnings(&self) -> String {
        let warnings = self.0["warnings"].as_array().into_iter().flatten();
        warnings.map(|warning| warning.as_str().unwrap()).collect::<Vec<_>>().join("\n")
    }

    pub fn patch(&self) -> Option<Vec<Value>> {
        Some(serde_json::from_slice(&BASE64_STANDARD.decode(self.0["patch"].as_str()?).unwrap()).unwrap())
    }
}
