//! Files that are read whole and kept: the configuration, policies, CRDs and context.

use std::sync::Arc;

use porteiro_core::value::{FieldPath, Value};

use super::document::Syntax;
use super::layout::LayoutCache;
use super::{Chunk, Document, Excerpt, Input, Layout, Position, ReadError, Source, chunks};

/// A value that can say where each of its fields was written.
#[derive(Default)]
pub struct Located {
    pub value: Value<'static>,
    pub duplicate_keys: Vec<FieldPath>,
    base: FieldPath,
    text: Option<Arc<DocumentText>>,
}

/// The text of one document, which all the objects in it share.
pub struct DocumentText {
    file: String,
    text: String,
    start: Position,
    syntax: Syntax,
    memo: LayoutCache,
}

impl DocumentText {
    pub fn of(file: &str, document: &Document<'_>) -> Arc<DocumentText> {
        let Chunk { text, start, syntax } = document.layout.chunk();
        Arc::new(DocumentText {
            file: file.to_owned(),
            text: text.to_owned(),
            start,
            syntax,
            memo: LayoutCache::default(),
        })
    }
}

impl Located {
    /// An object that is at `base` in the document `text`.
    pub fn within(text: &Arc<DocumentText>, base: FieldPath, value: Value<'static>) -> Located {
        Located { value, duplicate_keys: Vec::new(), base, text: Some(text.clone()) }
    }

    pub fn file(&self) -> &str {
        self.text.as_ref().map_or("", |text| &text.file)
    }

    pub fn position(&self, path: &FieldPath) -> Option<Position> {
        Some(self.layout()?.position(&self.base.join(path)))
    }

    pub fn excerpt(&self, path: &FieldPath) -> Option<Excerpt> {
        Some(self.layout()?.excerpt(&self.base.join(path)))
    }

    fn layout(&self) -> Option<Layout<'_>> {
        let DocumentText { text, start, syntax, memo, .. } = self.text.as_deref()?;
        Some(Layout::sharing(Chunk { text, start: *start, syntax: *syntax }, memo))
    }

    /// `file:line:column: path: message`.
    pub fn describe(&self, path: &FieldPath, message: &str) -> String {
        let message = if path.is_empty() { message.to_owned() } else { format!("{path}: {message}") };
        ReadError { file: self.file().to_owned(), at: self.position(path), message }.to_string()
    }
}

/// A file that holds one document, of any shape.
pub fn read_document(input: &Input) -> Result<Located, ReadError> {
    let source = Source::of(input);
    let text = source.read()?;
    let mut documents = chunks(&source.name, &text).into_iter().flat_map(|chunk| chunk.parse());
    let document = documents
        .next()
        .ok_or_else(|| ReadError::new(&source.name, "the file is empty"))?
        .map_err(|error| error.in_file(&source.name))?;
    if let Some(second) = documents.next() {
        let at = second.map_or_else(|error| error.at, |second| second.start);
        return Err(ReadError {
            file: source.name,
            at: Some(at),
            message: "this file must hold one document; merge the second into the first".to_owned(),
        });
    }
    Ok(Located {
        value: document.value.to_static(),
        base: FieldPath::default(),
        text: Some(DocumentText::of(&source.name, &document)),
        duplicate_keys: document.duplicate_keys,
    })
}
