//! The input is a file for `porteiro check`.

#![no_main]

use std::panic;

libfuzzer_sys::fuzz_target!(init: tolerate_tag_panic(), |file: &[u8]| porteiro::fuzzing::manifest(file));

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
