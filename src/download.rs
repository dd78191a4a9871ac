//! Files from a web server.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use http::{StatusCode, Uri};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use kube::{Client, Config};

const MAX_FILE_BYTES: usize = 32 << 20;
const DEADLINE: Duration = Duration::from_secs(120);

/// The files below one URL.
pub struct HttpSource {
    url: Uri,
    /// The binary has this HTTP client already. With no kubeconfig it sends no credentials.
    client: Client,
}

impl HttpSource {
    /// Call this inside a runtime.
    pub fn at(url: &str) -> anyhow::Result<HttpSource> {
        let is_plain = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.query().is_none()
                && url.authority().is_some_and(|host| !host.as_str().contains('@'))
        };
        let url = url.trim_end_matches('/').parse().ok().filter(is_plain);
        let url: Uri = url.context("write an http or https URL with no password and no query")?;
        let mut config = Config::new(url.clone());
        config.connect_timeout = Some(Duration::from_secs(10));
        config.default_retry = false;
        if url.scheme_str() == Some("https") {
            let proxy = ["HTTPS_PROXY", "https_proxy"].iter().find_map(|name| std::env::var(name).ok());
            config.proxy_url = proxy.and_then(|proxy| proxy.parse().ok());
        }
        Ok(HttpSource { url, client: Client::try_from(config)? })
    }

    /// `None` if the server has no such file.
    pub async fn get(&self, path: &str) -> anyhow::Result<Option<String>> {
        tokio::time::timeout(DEADLINE, self.request(path)).await.context("no answer came in time")?
    }

    async fn request(&self, path: &str) -> anyhow::Result<Option<String>> {
        let request = http::Request::get(format!("/{path}")).body(Body::empty())?;
        let response = self.client.send(request).await.map_err(|error| anyhow!("{}", anyhow!(error).root_cause()))?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND => return Ok(None),
            status if status.is_redirection() => bail!("the server answered {status}; give the URL that it leads to"),
            status => bail!("the server answered {status}"),
        }
        let body = Limited::new(response.into_body(), MAX_FILE_BYTES).collect().await;
        let body =
            body.map_err(|error| anyhow!("it was cut off, or is larger than {} MiB: {error}", MAX_FILE_BYTES >> 20))?;
        Ok(Some(String::from_utf8(body.to_bytes().into()).context("it is not text")?))
    }
}

impl fmt::Display for HttpSource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.url.to_string().trim_end_matches('/'))
    }
}
