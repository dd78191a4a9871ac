//! The training run of a release must keep working, since only a release would otherwise show that it does not.

use std::process::Command;

use crate::process::repository;

#[test]
#[ignore = "needs python3, curl and openssl"]
fn the_training_run_passes() {
    let mut train = Command::new("python3");
    train.arg(repository("bench/train.py")).args(["--brief", env!("CARGO_BIN_EXE_porteiro")]);
    let output = train.output().expect("python3 must be on PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
