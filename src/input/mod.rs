//! Users' files: finding them, decoding them, and knowing on which line a field is.

mod discover;
mod document;
mod emit;
mod encoding;
mod foreign;
mod hcl;
mod items;
mod kustomize;
mod layout;
mod located;
mod scalar;
mod simple_yaml;
#[cfg(test)]
mod tests;
mod yaml;

use std::fmt;

pub use discover::{Discovery, Source, stamps};
pub use document::{Chunk, Document, chunks};
pub use emit::to_yaml;
pub use items::{Content, Item, Subject, classify, excuse};
pub use kustomize::Kustomizations;
pub use layout::{Excerpt, Layout};
pub use located::{Located, read_document, read_objects, read_text};
pub use yaml::silence_parser_panics;

/// Lines and columns count from 1; columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Position = Position { line: 1, column: 1 };

    /// Where `text` ends, if it starts here.
    fn after(self, text: &str) -> Position {
        match text.rsplit_once('\n') {
            Some((lines, last)) => Position {
                line: self.line + 1 + memchr::memchr_iter(b'\n', lines.as_bytes()).count(),
                column: 1 + last.chars().count(),
            },
            None => Position { column: self.column + text.chars().count(), ..self },
        }
    }
}

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub at: Position,
    pub message: String,
}

impl SyntaxError {
    pub fn in_file(self, file: &str) -> ReadError {
        ReadError { file: file.to_owned(), at: Some(self.at), message: self.message }
    }
}

/// Why a file, or a part of one, could not be judged.
#[derive(Clone, Debug, thiserror::Error)]
pub struct ReadError {
    pub file: String,
    pub at: Option<Position>,
    pub message: String,
}

impl ReadError {
    pub fn new(file: &str, message: impl Into<String>) -> Self {
        ReadError { file: file.to_owned(), at: None, message: message.into() }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.at {
            Some(at) => write!(out, "{}:{}:{}: {}", self.file, at.line, at.column, self.message),
            None => write!(out, "{}: {}", self.file, self.message),
        }
    }
}

/// Every document of a YAML stream.
pub fn parse_yaml(text: &str) -> Result<Vec<crate::value::Value<'static>>, SyntaxError> {
    chunks("", text).iter().flat_map(Chunk::parse).map(|document| Ok(document?.value.to_static())).collect()
}
