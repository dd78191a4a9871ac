//! The input is the body of a request to `/validate` and `/mutate`.

#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| porteiro::fuzzing::review(body));
