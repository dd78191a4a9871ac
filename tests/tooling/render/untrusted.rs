//! A pull request cannot make anything run a program, open a connection or read outside the repository.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{CHART, CONFIG_MAP, Report, check, repository};
use crate::file_server::FileServer;
use crate::process::{Sandbox, assert_has};

#[test]
#[ignore = "needs helm and kustomize"]
fn no_key_of_a_kustomization_opens_a_connection() {
    let builtin = |list: &str, kind: &str, rest: &str| {
        format!("{list}: ['{{apiVersion: builtin, kind: {kind}, metadata: {{name: a}}, {rest}}}']")
    };
    let plain = [
        "bases: [URL]",
        "BASES: [URL]",
        "components: [URL]",
        "crds: [URL]",
        "configurations: [URL]",
        "openapi: {path: URL}",
        "patches: [{path: URL}]",
        "patches: [{PATH: URL}]",
        "<<: {patches: [{path: URL}]}",
        "patchesStrategicMerge: [URL]",
        "patchesJson6902: [{path: URL, target: {kind: ConfigMap, name: settings}}]",
        "replacements: [{path: URL}]",
        "configMapGenerator: [{name: a, files: [key=URL]}]",
        "configMapGenerator: [{name: a, env: URL}]",
        "secretGenerator: [{name: a, envs: [URL]}]",
        "generators: [URL]",
        "transformers: [URL]",
        "validators: [URL]",
        "helmCharts: [{name: other, version: 1.0.0, repo: URL}]",
        "helmCharts: [{name: web, valuesFile: URL}]",
        "helmChartInflationGenerator: [{chartName: other, chartRepoUrl: URL}]",
    ];
    let of_plugins = [
        builtin("transformers", "PatchTransformer", "path: URL"),
        builtin("transformers", "PatchStrategicMergeTransformer", "paths: [URL]"),
        builtin("transformers", "ReplacementTransformer", "replacements: [{path: URL}]"),
        builtin("generators", "ConfigMapGenerator", "files: [key=URL]"),
        builtin("generators", "HelmChartInflationGenerator", "name: other, repo: URL"),
    ];
    let sandbox = repository(&[&CHART[..], &[("a.yaml", CONFIG_MAP)]].concat());
    let server = FileServer::of(sandbox.path("absent"));
    for setting in plain.into_iter().chain(of_plugins.iter().map(String::as_str)) {
        sandbox.write(
            "kustomization.yaml",
            &format!("resources: [a.yaml]\n{}", setting.replace("URL", &format!("{}/a", server.url))),
        );
        assert_eq!(Report::of(&sandbox, "", 0).gaps().len(), 1, "{setting}");
        assert!(server.requests().is_empty(), "{setting}");
    }
    // The server would have noticed.
    sandbox.write("kustomization.yaml", &format!("crds: ['{}/a']", server.url));
    check(&sandbox, "--allow-downloads").exits(2);
    assert_eq!(server.requests(), ["/a"]);
}

#[test]
#[ignore = "needs helm"]
fn a_charts_schema_opens_no_connection() {
    let sandbox = repository(&CHART);
    let server = FileServer::of(sandbox.path("absent"));
    for key in ["$ref", "$schema"] {
        sandbox.write("charts/web/values.schema.json", &format!(r#"{{"{key}": "{}/schema.json"}}"#, server.url));
        assert_eq!(Report::of(&sandbox, "", 0).objects("Deployment").len(), 1);
    }
    assert!(server.requests().is_empty());
}

#[test]
#[ignore = "needs helm and kustomize"]
fn no_program_of_the_repository_is_run() {
    let function = "{apiVersion: example.com/v1, kind: Run, metadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: ./run}'}}}";
    let sandbox = repository(&[&CHART[..], &[("a.yaml", CONFIG_MAP), ("function.yaml", function)]].concat());
    sandbox.write("run", &format!("#!/bin/sh\ntouch {}\n", sandbox.path("ran").display()));
    fs::set_permissions(sandbox.path("run"), Permissions::from_mode(0o755)).unwrap();
    sandbox.write(".porteiro.yaml", "{version: 1, check: {helm: ./run, kustomize: ./run}}");
    for list in ["generators", "transformers", "validators"] {
        sandbox.write("kustomization.yaml", &format!("{{resources: [a.yaml], {list}: [function.yaml]}}"));
        assert_eq!(Report::of(&sandbox, "--unknown-kinds ignore", 0).gaps(), ["Plugin Run a"]);
    }
    sandbox.write("kustomization.yaml", "helmCharts: [{name: web, releaseName: --post-renderer=./run}]");
    assert_has(&check(&sandbox, "").exits(2).stderr, "release name");
    assert!(!sandbox.path("ran").exists());

    check(&sandbox, "--config .porteiro.yaml");
    assert!(sandbox.path("ran").exists(), "the user's own choice of program is run");
}

#[test]
#[ignore = "needs helm and kustomize"]
fn nothing_outside_the_repository_is_read() {
    let outside = Sandbox::new();
    outside.write("private.txt", "private");
    let private = outside.path("private.txt");
    let up_and_over = format!("{}{}", "../".repeat(30), private.display());
    for path in [&private.display().to_string(), &up_and_over, "link.txt", ".git/config"] {
        let sandbox =
            repository(&[("kustomization.yaml", &format!("configMapGenerator: [{{name: a, files: ['{path}']}}]"))]);
        symlink(&private, sandbox.path("link.txt")).unwrap();
        let refused = check(&sandbox, "").exits(2).stderr;
        assert_has(&refused, "./kustomization.yaml:1:");
        assert_has(&refused, "is outside the repository");
    }
    let sandbox = repository(&CHART);
    symlink(&private, sandbox.path("charts/web/link.txt")).unwrap();
    assert_has(&check(&sandbox, "").exits(2).stderr, "\"link.txt\" is outside the repository");
    sandbox.write("charts/web/.helmignore", "*.txt\n");
    check(&sandbox, "").exits(0);

    outside.write("kustomization.yaml", "configMapGenerator: [{name: a, files: [private.txt]}]");
    symlink(outside.path(""), sandbox.path("elsewhere")).unwrap();
    assert_has(&check(&sandbox, "").exits(2).stderr, "a link leads here, but it is outside the repository");
}

#[test]
#[ignore = "needs kustomize"]
fn a_chain_of_links_that_is_too_long_to_resolve_is_refused() {
    let outside = Sandbox::new();
    outside.write("private.txt", "private");
    let sandbox = repository(&[("kustomization.yaml", "configMapGenerator: [{name: a, files: [second/link]}]")]);
    let half = vec!["a".repeat(250); 9].join("/");
    fs::create_dir_all(sandbox.path(&half)).unwrap();
    symlink(&half, sandbox.path("first")).unwrap();
    fs::create_dir_all(sandbox.path(&format!("first/{half}"))).unwrap();
    symlink(format!("first/{half}"), sandbox.path("second")).unwrap();
    symlink(outside.path("private.txt"), sandbox.path("second/link")).unwrap();
    assert_has(&sandbox.run("mutate --render kustomization.yaml").exits(2).stderr, "check its links");
}
