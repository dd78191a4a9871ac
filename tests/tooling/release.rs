//! The workflows, the action, and the scripts of `tools/release` that they call.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::process::{Finished, Sandbox, assert_has, parse_yaml, repository};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const IMAGE: &str = "registry.example.com/Team/porteiro";
const LINUX: &str = "x86_64-unknown-linux-gnu";
const LINUX_ARM: &str = "aarch64-unknown-linux-gnu";
/// Each target, with its runner's `RUNNER_OS` and `RUNNER_ARCH`.
const TARGETS: [[&str; 3]; 4] = [
    [LINUX, "Linux", "X64"],
    [LINUX_ARM, "Linux", "ARM64"],
    ["x86_64-apple-darwin", "macOS", "X64"],
    ["aarch64-apple-darwin", "macOS", "ARM64"],
];

/// Runs a script with `variables`, written as `NAME=value`, and with the sandbox's `bin` first on `PATH`.
fn script(sandbox: &Sandbox, variables: &[&str], name: &str, arguments: &[&str]) -> Finished {
    let path = format!("PATH={}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let program = repository(&format!("tools/release/{name}"));
    let mut line = vec![path.as_str()];
    line.extend(variables);
    line.push(&program);
    line.extend(arguments);
    sandbox.spawn("env", &line).finish()
}

fn write_program(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.write(name, &format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

fn archive(target: &str) -> String {
    format!("porteiro-{VERSION}-{target}.tar.gz")
}

/// Has archives in `dist` and `mirror`. Their binaries are scripts that name their target, and are quick to pack.
fn with_archives() -> Sandbox {
    let sandbox = Sandbox::new();
    for [target, ..] in TARGETS {
        write_program(&sandbox, "binary", &format!("echo porteiro {VERSION} # {target}"));
        script(&sandbox, &[], "pack", &[target, "binary", "dist"]).exits(0);
    }
    script(&sandbox, &[], "mirror", &["dist", "mirror"]).exits(0);
    sandbox
}

/// Fetches from `mirror` into `bin`, as an x86-64 Linux runner unless `variables` say otherwise.
fn fetch(sandbox: &Sandbox, variables: &[&str]) -> Finished {
    let url = format!("DOWNLOAD_URL=file://{}", sandbox.path("mirror").display());
    let mut all = vec![url.as_str(), "GITHUB_PATH=path", "RUNNER_OS=Linux", "RUNNER_ARCH=X64"];
    all.extend(variables);
    script(sandbox, &all, "fetch", &["bin"])
}

#[track_caller]
fn assert_not_fetched(sandbox: &Sandbox, variables: &[&str], message: &str) {
    let errors = fetch(sandbox, variables).exits(2).stderr;
    assert_has(&errors, message);
    assert!(!errors.contains("\n::"), "{errors}");
    assert!(!sandbox.path("bin").exists() && !sandbox.path("path").exists());
}

fn lint(program: &str, flags: &[&str], folder: &str) {
    let entries = fs::read_dir(repository(folder)).unwrap();
    let files: Vec<String> = entries.map(|entry| entry.unwrap().path().display().to_string()).collect();
    let arguments: Vec<&str> = flags.iter().copied().chain(files.iter().map(String::as_str)).collect();
    Sandbox::new().spawn(program, &arguments).finish().exits(0);
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn the_workflows_and_scripts_pass_their_linters() {
    lint("actionlint", &[], ".github/workflows");
    lint("shellcheck", &["--external-sources"], "tools/release");
}

/// actionlint does not read an action's steps.
#[test]
fn the_action_passes_its_inputs_only_as_variables() {
    let action = parse_yaml(&fs::read_to_string(repository("action.yml")).unwrap()).remove(0);
    let mut variables = String::new();
    for step in action["runs"]["steps"].as_array().unwrap() {
        assert!(!step["run"].as_str().unwrap().contains("${{"), "{step}");
        variables += &step["env"].to_string();
    }
    for input in action["inputs"].as_object().unwrap().keys() {
        assert_has(&variables, &format!("inputs.{input} "));
    }
}

#[test]
#[ignore = "needs bash"]
fn only_the_tag_of_this_version_is_released() {
    let sandbox = Sandbox::new();
    let tag = format!("v{VERSION}");
    script(&sandbox, &[], "check-version", &[&tag]).exits(0);
    for wrong in ["v0.0.0", VERSION, ""] {
        assert_has(&script(&sandbox, &[], "check-version", &[wrong]).exits(2).stderr, &format!("tag {tag},"));
    }

    let chart = "deploy/helm/porteiro/Chart.yaml";
    for file in ["Cargo.toml", "tools/release/check-version", "tools/release/common.sh"] {
        sandbox.write(file, &fs::read_to_string(repository(file)).unwrap());
    }
    sandbox.write(chart, &format!("version: {VERSION}\nappVersion: 0.0.0\n"));
    let refused = sandbox.spawn("bash", &["tools/release/check-version", &tag]).finish().exits(2);
    assert_has(&refused.stderr, &format!("{chart} has \"appVersion: 0.0.0\""));
}

#[test]
#[ignore = "needs bash"]
fn only_linux_is_linked_statically() {
    let sandbox = Sandbox::new();
    write_program(&sandbox, "bin/cargo", r#"echo "$RUSTFLAGS $*""#);
    let output = format!("CARGO_TARGET_DIR={}", sandbox.path("bin").display());
    for [target, system, _] in TARGETS {
        let built = script(&sandbox, &[&output, "PROFILE=quick"], "build", &[target]).exits(0);
        assert_eq!(built.stdout.trim(), sandbox.path(&format!("bin/{target}/quick/porteiro")).to_str().unwrap());
        assert_has(&built.stderr, &format!("--profile quick --target {target}"));
        assert_eq!(built.stderr.contains("+crt-static"), system == "Linux");
    }
}

#[test]
#[ignore = "needs bash, curl and openssl"]
fn a_linux_release_is_built_again_with_the_training_runs_profile() {
    let sandbox = Sandbox::new();
    write_program(&sandbox, "bin/cargo", r#"echo "cargo $RUSTFLAGS""#);
    write_program(&sandbox, "bin/rustc", "echo LLVM version: 22.1.2");
    write_program(&sandbox, "bin/python3", r#"echo "python3 $1 ${LLVM_PROFILE_FILE##*/}""#);
    write_program(&sandbox, "bin/llvm-profdata", "echo LLVM version 14.0.6");
    let output = format!("CARGO_TARGET_DIR={}", sandbox.path("bin").display());
    let refused = script(&sandbox, &[&output], "build", &[LINUX]).exits(2);
    assert_has(&refused.stderr, "rustup component add llvm-tools");
    assert!(!refused.stderr.contains("cargo"), "{}", refused.stderr);

    write_program(&sandbox, "bin/llvm-profdata", r#"echo "llvm-profdata $1, LLVM version 22.1.0" >&2"#);
    let built = script(&sandbox, &[&output], "build", &[LINUX]).exits(0);
    let steps = [
        "+crt-static -Cprofile-generate",
        "bench/train.py %p.profraw",
        "llvm-profdata merge",
        "+crt-static -Cprofile-use",
    ];
    assert_eq!(built.stderr.lines().count(), steps.len(), "{}", built.stderr);
    built.stderr.lines().zip(steps).for_each(|(line, step)| assert_has(line, step));
}

#[test]
#[ignore = "needs bash and tar"]
fn a_stale_binary_is_not_packed() {
    let sandbox = Sandbox::new();
    write_program(&sandbox, "binary", "echo porteiro 0.0.0");
    assert_has(&script(&sandbox, &[], "pack", &[LINUX, "binary", "dist"]).exits(2).stderr, "build it again");
}

#[test]
#[ignore = "needs curl and tar"]
fn a_packed_binary_is_fetched_and_checks_files() {
    let sandbox = Sandbox::new();
    script(&sandbox, &[], "pack", &[LINUX, env!("CARGO_BIN_EXE_porteiro"), "dist"]).exits(0);
    script(&sandbox, &[], "mirror", &["dist", "mirror"]).exits(0);
    fetch(&sandbox, &[]).exits(0);
    assert_eq!(sandbox.read("path").trim(), sandbox.path("bin").to_str().unwrap());

    let example = |name: &str| fs::read_to_string(repository(&format!("examples/velero/{name}.yaml"))).unwrap();
    sandbox.write("-a $(touch ran) *.yaml", &example("good"));
    sandbox.write("bad.yaml", &example("bad"));
    let check = |variables: &[&str]| script(&sandbox, variables, "run-check", &[]);
    check(&["PATHS= -a $(touch ran) *.yaml\r\n\n"]).exits(0);
    assert!(!sandbox.path("ran").exists());
    assert_has(&check(&["PATHS=bad.yaml"]).exits(1).stdout, "::error file=bad.yaml");
    check(&["PATHS=bad.yaml", "ARGS=--mode\nwarn\n"]).exits(0);
    assert_has(&check(&["PATHS=\n", "ARGS=--strict"]).exits(2).stderr, "nothing to check");
}

#[test]
#[ignore = "needs curl and tar"]
fn each_runner_gets_its_own_binary() {
    let sandbox = with_archives();
    for [target, system, processor] in TARGETS {
        let (system, processor) = (format!("RUNNER_OS={system}"), format!("RUNNER_ARCH={processor}"));
        fetch(&sandbox, &[&system, &processor, &format!("VERSION=v{VERSION}")]).exits(0);
        assert_has(&sandbox.read("bin/porteiro"), target);
    }
}

#[test]
#[ignore = "needs curl and tar"]
fn wrong_inputs_are_refused() {
    let sandbox = with_archives();
    for (variable, message) in [
        ("RUNNER_OS=Windows", "no binary for Windows/X64"),
        ("VERSION=0.0.0", "cannot download v0.0.0/"),
        ("VERSION=../1.2.3", "is not a version"),
        ("VERSION=1.2.3\n::error::text", "is not a version"),
        ("SHA256=abc", "is not a SHA-256 sum"),
        ("DOWNLOAD_URL=mirror", "starts with https://"),
    ] {
        assert_not_fetched(&sandbox, &[variable], message);
    }
}

#[test]
#[ignore = "needs curl and tar"]
fn a_tampered_archive_is_refused() {
    let sandbox = with_archives();
    let (folder, name) = (format!("mirror/v{VERSION}"), archive(LINUX));
    let sums = sandbox.read(&format!("{folder}/SHA256SUMS"));
    let pinned = format!("SHA256={}", &sums.lines().find(|line| line.ends_with(&name)).unwrap()[..64]);

    write_program(&sandbox, "binary", &format!("echo porteiro {VERSION} # tampered"));
    script(&sandbox, &[], "pack", &[LINUX, "binary", &folder]).exits(0);
    assert_not_fetched(&sandbox, &[], "has the checksum");

    sandbox.write(&format!("{folder}/SHA256SUMS"), "");
    assert_not_fetched(&sandbox, &[], "does not list");

    // Only a pinned sum tells that both files were replaced.
    script(&sandbox, &[], "checksums", &[&folder]).exits(0);
    assert_not_fetched(&sandbox, &[&pinned], "has the checksum");
    script(&sandbox, &[], "mirror", &["dist", "mirror"]).exits(0);
    fetch(&sandbox, &[&pinned]).exits(0);
}

#[test]
#[ignore = "needs helm, sha256sum and tar"]
fn the_chart_and_the_release_name_the_image_that_is_pushed() {
    let sandbox = with_archives();
    let image = format!("{}:{VERSION}", IMAGE.to_lowercase());
    write_program(&sandbox, "bin/docker", r#"echo "$*""#);
    write_program(&sandbox, "bin/gh", r#"echo "$*""#);
    let run = |name: &str| script(&sandbox, &[], name, &[IMAGE, "dist"]);

    assert_has(&run("image").exits(0).stdout, &format!("create --tag {image} {image}-amd64 {image}-arm64"));
    assert_has(&run("publish").exits(2).stderr, "is missing");

    run("chart").exits(0);
    let chart = format!("dist/porteiro-{VERSION}.tgz");
    let arguments = ["template", "porteiro", &chart, "--namespace", "porteiro-system", "--kube-version", "1.34.0"];
    let rendered = sandbox.spawn("helm", &arguments).finish();
    assert_has(&rendered.exits(0).stdout, &format!("image: \"{image}\""));

    script(&sandbox, &[], "checksums", &["dist"]).exits(0);
    let verified = sandbox.spawn("sh", &["-c", "cd dist && sha256sum --check SHA256SUMS"]).finish().exits(0);
    assert_eq!(verified.stdout.lines().count(), TARGETS.len() + 1);

    let published = run("publish").exits(0).stdout;
    for part in [format!("release create v{VERSION} "), image, chart, archive(LINUX_ARM)] {
        assert_has(&published, &part);
    }
}
