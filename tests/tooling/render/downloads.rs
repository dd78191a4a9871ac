//! Charts and bases from a server, which only the user can allow.

use super::{CHART, CONFIG_MAP, Report, check, repository};
use crate::file_server::FileServer;
use crate::process::{Sandbox, assert_has};

/// A Helm repository with the chart `web`, and a manifest at `/a.yaml`.
fn registry() -> (Sandbox, FileServer) {
    let site = repository(&CHART);
    let server = FileServer::of(site.path(""));
    site.write("a.yaml", CONFIG_MAP);
    site.spawn("helm", &["package", "charts/web"]).finish().exits(0);
    site.spawn("helm", &["repo", "index", "--url", &server.url, "."]).finish().exits(0);
    (site, server)
}

fn release(url: &str, version: &str) -> String {
    format!(
        "{{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {{name: all, namespace: shop}}, spec: {{url: '{url}'}}}}\n---\n\
         {{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {{name: store, namespace: shop}}, spec: {{interval: 1h, \
         values: {{replicas: -1}}, chart: {{spec: {{chart: web, version: '{version}', sourceRef: {{kind: HelmRepository, name: all}}}}}}}}}}"
    )
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_downloaded_only_with_permission_and_is_then_cached() {
    let (_site, server) = registry();
    let sandbox = repository(&[
        ("a.yaml", &release(&server.url, "1.x")),
        (".porteiro.yaml", "{version: 1, check: {allowDownloads: true}}"),
    ]);
    assert_eq!(Report::of(&sandbox, "", 0).gaps(), ["Chart web 1.x"]);
    assert!(server.requests().is_empty());

    let denied = ["./a.yaml:3 apiserver/invalid"];
    assert_eq!(Report::of(&sandbox, "--allow-downloads", 1).places(), denied);
    assert_eq!(Report::of(&sandbox, "", 1).places(), denied);
    assert_eq!(server.requests(), ["/index.yaml", "/web-1.0.0.tgz"]);

    sandbox.write("a.yaml", &release(&server.url, "2.0.0"));
    assert_has(&check(&sandbox, "--config .porteiro.yaml").exits(2).stderr, "the chart web 2.0.0 cannot be downloaded");
}

#[test]
#[ignore = "needs helm"]
fn a_folder_of_archives_serves_as_a_cache() {
    let (site, server) = registry();
    let sandbox = repository(&[("a.yaml", &release(&server.url, "1.0.0"))]);
    let report = Report::of(&sandbox, &format!("--chart-cache {}", site.path("").display()), 1);
    assert_eq!(report.objects("Deployment"), ["shop/store"]);
    assert!(server.requests().is_empty());
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_remote_base_is_downloaded_only_with_permission() {
    let (_site, server) = registry();
    let sandbox =
        repository(&[("kustomization.yaml", &format!("{{namespace: shop, resources: ['{}/a.yaml']}}", server.url))]);
    assert_eq!(Report::of(&sandbox, "", 0).gaps(), [format!("RemoteBase {}/a.yaml", server.url)]);
    assert!(server.requests().is_empty());
    assert_eq!(Report::of(&sandbox, "--allow-downloads", 0).objects("ConfigMap"), ["shop/settings"]);
}
