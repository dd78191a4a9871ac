//! Missing programs, cycles, and builds that take too long or print too much.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{CHART, CONFIG_MAP, Report, check, repository};
use crate::process::assert_has;

#[test]
fn a_missing_program_is_one_error_that_says_what_to_install() {
    let files =
        [("a/kustomization.yaml", "namespace: a"), ("b/kustomization.yaml", "namespace: b"), ("c.yaml", CONFIG_MAP)];
    let report = Report::of(&repository(&[&CHART[..], &files].concat()), "--kustomize absent --helm ./absent", 2);
    let errors = report.0["errors"].as_array().unwrap();
    assert_eq!((errors.len(), report.objects("ConfigMap").len()), (2, 1));
    assert_has(&errors[0].to_string(), "install kustomize or kubectl");
    assert_has(&errors[1].to_string(), "install Helm");
}

#[test]
fn a_cycle_is_refused_by_name() {
    let sandbox =
        repository(&[("a/kustomization.yaml", "resources: [../b]"), ("b/kustomization.yaml", "resources: [../a]")]);
    assert_has(&check(&sandbox, "").exits(2).stderr, "a cycle of kustomizations: ./a -> ./b -> ./a");
}

#[test]
fn bases_that_multiply_are_refused_before_any_program_runs() {
    let sandbox = repository(&[("level30/kustomization.yaml", "namespace: a")]);
    for at in 0..30 {
        sandbox
            .write(&format!("level{at}/kustomization.yaml"), &format!("resources: [../level{0}, ../level{0}]", at + 1));
    }
    assert_has(&check(&sandbox, "--kustomize absent").exits(2).stderr, "past the limit of 10000 kustomizations");
}

#[test]
fn a_program_that_never_ends_or_never_stops_printing_is_stopped() {
    for (script, flags, cause) in
        [("sleep 600", "--render-timeout 1", "ran past the limit of 1 s"), ("yes", "", "more than the limit of 64 MiB")]
    {
        let sandbox = repository(&CHART);
        sandbox.write("helm", &format!("#!/bin/sh\nexec {script}\n"));
        fs::set_permissions(sandbox.path("helm"), Permissions::from_mode(0o755)).unwrap();
        let stopped = check(&sandbox, &format!("--helm ./helm {flags}")).exits(2).stderr;
        assert_has(&stopped, "./charts/web, with only its default values, is not built");
        assert_has(&stopped, cause);
    }
}
