//! The input is a file for `porteiro check`.

#![no_main]

mod rules;

use std::sync::{Arc, LazyLock};
use std::{io, mem, panic};

use porteiro_core::testing::NOW;
use porteiro_engine::admission::Submitter;
use porteiro_engine::config::Loaded;
use porteiro_engine::offline::{Event, Files, Run, Survey};
use porteiro_engine::report::{Format, Report, Style};
use porteiro_input::Source;
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// Loading the rules takes far longer than judging a file, so it is repeated only for a file that has CRDs.
static PLAIN_RULES: LazyLock<Arc<Loaded>> = LazyLock::new(|| Arc::new(rules::sources().load().unwrap()));

libfuzzer_sys::fuzz_target!(init: prepare(), |file: &[u8]| check(file));

fn prepare() {
    // On one thread, an input always takes the same way.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    tolerate_tag_panic();
}

/// Judges a file as `check` does, and writes the text report.
fn check(content: &[u8]) {
    let path = FOLDER.path().join(file_name(content));
    std::fs::write(&path, content).unwrap();
    let mut survey = Survey::of(Files::new(vec![Source::named(&path)]));
    let loaded = if survey.crd_kinds.is_empty() {
        PLAIN_RULES.clone()
    } else {
        let Ok(loaded) = rules::sources().load_with(mem::take(&mut survey.crd_kinds)) else { return };
        Arc::new(loaded)
    };
    let run = Run::new(survey, loaded, Submitter::default(), NOW);

    let mut report = Report::begin(Format::Text, io::sink(), Style::default()).unwrap();
    let write = |event| match event {
        Event::Item(object) => report.object(&object),
        Event::Error(error) => Ok(report.error(error)),
        Event::FileDone(_) => Ok(()),
    };
    run.check(None, write).unwrap();
    report.end().unwrap();
}

/// The name chooses the reader. It follows from the content, so that any file can be a seed.
fn file_name(content: &[u8]) -> &'static str {
    match content {
        [b'{', ..] => "input.json",
        _ if String::from_utf8_lossy(content).contains("resource \"") => "input.tf",
        _ => "input.yaml",
    }
}

/// libyaml-safer panics on a tag such as `[!a,b]`, and porteiro catches that. libFuzzer's hook would abort first.
/// If the panic were not caught, libFuzzer would still abort when it arrives.
fn tolerate_tag_panic() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let is_in_parser = panic.location().is_some_and(|location| location.file().contains("libyaml-safer"));
        if !is_in_parser || panic.payload_as_str() != Some("TODO: What is expected here?") {
            abort(panic);
        }
    }));
}
