//! A bound on the values in one document. A value can be written in two bytes, and takes over a hundred to hold
//! with its position.

use super::{Position, SyntaxError};

/// More than the largest object that a cluster stores.
const VALUES_IN_ANY_TEXT: usize = 1_000_000;
/// A long list of real objects takes about twice this, with no white space.
const BYTES_PER_VALUE: usize = 10;

pub fn most_values(text: &str) -> usize {
    VALUES_IN_ANY_TEXT.max(text.len() / BYTES_PER_VALUE)
}

pub fn too_dense(text: &str, at: Position) -> SyntaxError {
    let message = format!("holds more than the limit of {} values for its size; split it", most_values(text));
    SyntaxError { at, message }
}

/// For JSON and HCL, before anything is built: each comma or opening bracket stands for a value.
pub fn check_brackets(text: &str, start: Position) -> Result<(), SyntaxError> {
    if text.len() <= VALUES_IN_ANY_TEXT {
        return Ok(());
    }
    let (mut values, mut is_in_string) = (0, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => {
                bytes.next();
            }
            b'"' => is_in_string = !is_in_string,
            b'\n' => is_in_string = false,
            b',' | b'[' | b'{' if !is_in_string => values += 1,
            _ => {}
        }
    }
    if values > most_values(text) { Err(too_dense(text, start)) } else { Ok(()) }
}

/// Whether YAML with no alias is surely within the limit: each of its values starts a line, or follows a dash, a comma
/// or an opening bracket.
pub fn is_sparse(text: &str) -> bool {
    let most = || text.bytes().filter(|byte| matches!(byte, b'\n' | b'-' | b',' | b'[' | b'{')).count();
    text.len() <= VALUES_IN_ANY_TEXT || most() <= most_values(text)
}
