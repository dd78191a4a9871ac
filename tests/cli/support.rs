//! Runs the binary in a folder of files.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n";

/// Denied on its line 5, for an unknown field.
pub const MISSPELT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndta: {}\n";

/// Makes a folder the root of a Git repository.
pub const GIT: (&str, &str) = (".git/HEAD", "ref: refs/heads/main\n");

pub const NONE: [&str; 0] = [];

pub struct Run {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.exit, code, "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, part: &str) -> Run {
        assert!(
            self.stdout.contains(part) || self.stderr.contains(part),
            "{part:?} is not in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }

    /// Each finding that denies or warns, with the result that it is of.
    pub fn findings(&self) -> Vec<(Value, Value)> {
        let report = self.json();
        let results = report["results"].as_array().unwrap().iter();
        let all = results.flat_map(|result| {
            result["findings"].as_array().unwrap().iter().map(|finding| (result.clone(), finding.clone()))
        });
        all.filter(|(_, finding)| finding["severity"] != "audit").collect()
    }

    /// Each as `file:line rule`.
    pub fn places(&self) -> Vec<String> {
        let place = |(result, finding): &(Value, Value)| {
            format!("{}:{} {}", result["file"].as_str().unwrap(), finding["line"], finding["rule"].as_str().unwrap())
        };
        self.findings().iter().map(place).collect()
    }
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| write(folder.path(), name, text));
    folder
}

pub fn write(folder: &Path, name: &str, text: &str) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// `arguments` are split at spaces.
pub fn run_in(folder: &Path, arguments: &str, stdin: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_porteiro"));
    command
        .args(arguments.split(' '))
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { exit: output.status.code().unwrap_or_else(|| panic!("killed: {stderr}")), stdout, stderr }
}

pub fn run(arguments: &str, files: &[(&str, &str)]) -> Run {
    run_in(folder(files).path(), arguments, "")
}
