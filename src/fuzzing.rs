//! What the targets of `fuzz/` call. It exists only in their build.

use std::io;
use std::sync::LazyLock;

use tempfile::TempDir;

use crate::config::Sources;
use crate::offline::{Event, Run};
use crate::pod_security::Level;
use crate::policy::library;
use crate::report::{Format, Report};
use crate::server;

fn rule_sources() -> Sources {
    Sources {
        config: Some(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/config.yaml").into()),
        library: library::NAMES.iter().map(|name| (*name).to_owned()).collect(),
        pod_security: Some(Level::Restricted),
        ..Sources::default()
    }
}

/// Answers a body as `/validate` and `/mutate` do.
pub fn review(body: &[u8]) {
    static WEBHOOK: LazyLock<server::fuzzing::Target> = LazyLock::new(|| server::fuzzing::Target::new(&rule_sources()));
    WEBHOOK.answer(body);
}

/// Judges a file as `check` does, and writes the text report.
pub fn manifest(content: &[u8]) {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
        // On one thread, an input always takes the same way.
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
        TempDir::new().unwrap()
    });
    let path = FOLDER.path().join(file_name(content));
    std::fs::write(&path, content).unwrap();

    let mut report = Report::begin(Format::Text, io::sink(), false, false).unwrap();
    let write = |event| match event {
        Event::Item(object) => report.object(&object),
        Event::Error(error) => Ok(report.error(error)),
        Event::FileDone(_) => Ok(()),
    };
    Run::with_file(&path, &rule_sources(), |run| run.each(|found, value| run.check(found, value), write).unwrap());
    report.end().unwrap();
}

/// The name chooses the reader. It follows from the content, so that any file is a seed as it stands.
fn file_name(content: &[u8]) -> &'static str {
    match content {
        [b'{', ..] => "input.json",
        _ if memchr::memmem::find(content, b"resource \"").is_some() => "input.tf",
        _ => "input.yaml",
    }
}
