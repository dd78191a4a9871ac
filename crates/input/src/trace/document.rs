//! A document that a person wrote: in a file of its own, or as text inside another document.

use std::sync::Arc;

use porteiro_core::value::{FieldPath, Value};

use super::{FileName, Place};
use crate::{Chunk, DocumentText, Excerpt, Located, Position, ReadError, SyntaxError, chunks};

pub struct SourceDocument {
    located: Located,
    file: FileName,
    /// For text in a quoted or folded string, whose lines are not those of the file.
    fixed_position: Option<Position>,
}

impl SourceDocument {
    /// The documents of `text`, with the items of a `List` in its place. The error is of the first that is broken.
    pub fn all(file: &FileName, text: &str) -> Result<Vec<Arc<SourceDocument>>, ReadError> {
        SourceDocument::some(file, text, |_| true)
    }

    /// As [`SourceDocument::all`], but only the documents whose text `is_wanted` are parsed.
    pub fn some(
        file: &FileName,
        text: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Arc<SourceDocument>>, ReadError> {
        let mut documents = Vec::new();
        for chunk in chunks(&file.shown, text).into_iter().filter(|chunk| is_wanted(chunk.text)) {
            add_chunk(file, chunk, None, &mut documents).map_err(|error| error.in_file(&file.shown))?;
        }
        Ok(documents)
    }

    pub fn read(file: &FileName) -> Result<Vec<Arc<SourceDocument>>, ReadError> {
        SourceDocument::all(file, &file.read()?)
    }

    /// The documents of `text`, which is the value of the key or item at `host`. Broken ones are left out.
    pub fn inline(host: &Place, text: &str) -> Vec<Arc<SourceDocument>> {
        let indentation = block_indentation(host);
        let mut documents = Vec::new();
        for chunk in chunks("", text) {
            let margin = " ".repeat(indentation.unwrap_or_default());
            let indented: String = chunk.text.split_inclusive('\n').flat_map(|line| [&margin, line]).collect();
            let start = Position { line: host.at.line + chunk.start.line, column: 1 };
            let fixed_position = indentation.is_none().then_some(host.at);
            let _broken =
                add_chunk(&host.file, Chunk { text: &indented, start, ..chunk }, fixed_position, &mut documents);
        }
        documents
    }

    pub fn value(&self) -> &Value<'static> {
        &self.located.value
    }

    pub fn duplicate_keys(&self) -> &[FieldPath] {
        &self.located.duplicate_keys
    }

    pub fn file(&self) -> &FileName {
        &self.file
    }

    /// The place of the field, or else of the nearest thing above it that is written down.
    pub fn place(&self, path: &FieldPath) -> Place {
        let at = self.fixed_position.or_else(|| self.located.position(path));
        Place { file: self.file.clone(), at: at.unwrap_or(Position::START) }
    }

    pub(super) fn excerpt(&self, path: &FieldPath) -> Option<Excerpt> {
        self.located.excerpt(path).filter(|_| self.fixed_position.is_none())
    }
}

fn add_chunk(
    file: &FileName,
    chunk: Chunk<'_>,
    fixed_position: Option<Position>,
    documents: &mut Vec<Arc<SourceDocument>>,
) -> Result<(), SyntaxError> {
    for document in chunk.parse() {
        let document = document?;
        let text = DocumentText::of(&file.shown, &document);
        let mut add = |base: FieldPath, value: &Value<'_>| {
            let below = |path: &FieldPath| Some(FieldPath(path.0.strip_prefix(&base.0[..])?.to_vec()));
            let duplicate_keys = document.duplicate_keys.iter().filter_map(below).collect();
            let mut located = Located::within(&text, base, value.to_static());
            located.duplicate_keys = duplicate_keys;
            documents.push(Arc::new(SourceDocument { located, file: file.clone(), fixed_position }));
        };
        match document.value.get("items").as_list().filter(|_| document.value.get("kind").text().ends_with("List")) {
            Some(items) => {
                items.iter().enumerate().for_each(|(at, item)| add(FieldPath::of(&["items"]).index(at), item))
            }
            None => add(FieldPath::default(), &document.value),
        }
    }
    Ok(())
}

/// The indentation of the literal block (`|`) that starts on the line of `host`, if one does.
fn block_indentation(host: &Place) -> Option<usize> {
    let text = host.file.read().ok()?;
    let mut lines = text.lines().skip(host.at.line - 1);
    let before_comment = lines.next()?.split(" #").next()?;
    before_comment.split_whitespace().last().filter(|header| header.starts_with('|'))?;
    let first = lines.find(|line| !line.trim().is_empty())?;
    Some(first.len() - first.trim_start().len())
}
