//! A quick reader for the YAML in which people, Helm and Go write manifests: block maps and lists, the usual
//! scalars, and brackets that close on the line where they open. The full parser took over half of `check`'s time.
//!
//! It gives up on anything else, such as anchors, tags, tabs, rare escapes and errors. The full parser then reads
//! the document.

mod flow;
mod multiline;
mod tokens;
mod tree;

use std::borrow::Cow;

use porteiro_core::value::{MAX_DEPTH, Value};

use self::tokens::{after_dash, ends_line, is_blank, split_key, split_plain, split_quoted};
use self::tree::{Mark, Tree};
use super::{Position, density};

/// The document as its value or as its outline, and where it starts.
pub(super) fn parse<'t, T: Tree<'t>>(text: &'t str, first_line: usize) -> Option<(T, Position)> {
    if !has_only_ordinary_characters(text) || !density::is_sparse(text) {
        return None;
    }
    let mut reader = Reader::<T> {
        text,
        rest: text,
        next_line_number: first_line,
        line_start: 0,
        line: None,
        members: Vec::with_capacity(32),
    };
    reader.advance();
    let start = reader.mark(reader.line?.1);
    let tree = reader.collection(0)?.placed(start);
    reader.line.is_none().then(|| (tree, start.position()))
}

/// No tab, no control character, and no line break but LF and CRLF.
fn has_only_ordinary_characters(text: &str) -> bool {
    // A fold, since it vectorises where an early exit would not.
    let is_ascii =
        |bytes: &[u8]| bytes.iter().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~' | b'\n' | b'\r'));
    let is_ordinary = |character: char| match character {
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => false,
        _ => matches!(character, ' '..='~' | '\n' | '\r' | '\u{a0}'..),
    };
    // In blocks, so that one accent does not slow down a long document.
    let mut blocks = (0..text.len())
        .step_by(1024)
        .map(|at| &text[text.floor_char_boundary(at)..text.floor_char_boundary(at + 1024)]);
    blocks.all(|block| is_ascii(block.as_bytes()) || block.chars().all(is_ordinary))
        && memchr::memchr_iter(b'\r', text.as_bytes()).all(|at| text[at + 1..].starts_with('\n'))
}

struct Reader<'t, T> {
    text: &'t str,
    /// What follows the current line.
    rest: &'t str,
    next_line_number: usize,
    /// The offset of the current line.
    line_start: usize,
    /// What is left of the current line, after the column at which that starts.
    line: Option<(usize, &'t str)>,
    /// Those of the maps that are still open, so that each map is allocated once.
    members: Vec<(Cow<'t, str>, T)>,
}

impl<'t, T: Tree<'t>> Reader<'t, T> {
    /// The next line whatever it holds, without its line break.
    #[inline]
    fn raw_line(&mut self) -> Option<&'t str> {
        let (line, rest) = tokens::split_line(self.rest)?;
        self.line_start = self.text.len() - self.rest.len();
        (self.rest, self.next_line_number) = (rest, self.next_line_number + 1);
        Some(line)
    }

    /// To the next line that is neither blank nor a comment.
    fn advance(&mut self) {
        self.line = None;
        while let Some(line) = self.raw_line() {
            let (column, content) = tokens::split_indentation(line);
            if !is_blank(content) {
                self.line = Some((column, content));
                return;
            }
        }
    }

    /// `part` must be a slice of the current line.
    #[inline]
    fn mark(&self, part: &str) -> Mark<'t> {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        Mark { text: self.text, line: self.next_line_number - 1, line_start: self.line_start, offset }
    }

    fn collection(&mut self, depth: usize) -> Option<T> {
        let (indent, content) = self.line.filter(|_| depth < MAX_DEPTH - 1)?;
        if after_dash(content).is_some() { self.list(indent, depth) } else { self.map(indent, depth) }
    }

    /// The rest of the current line and all that belongs to it, inside a collection at the column `indent`.
    fn node(&mut self, indent: usize, depth: usize) -> Option<T> {
        let (_, content) = self.line?;
        if after_dash(content).is_some() || split_key(content).is_some() {
            self.collection(depth + 1)
        } else {
            self.inline_value(content, indent, depth)
        }
    }

    fn map(&mut self, indent: usize, depth: usize) -> Option<T> {
        let first = self.members.len();
        while let Some((column, content)) = self.line.filter(|(column, _)| *column >= indent) {
            let (key, rest) = split_key(content).filter(|_| column == indent)?;
            let mark = self.mark(content);
            let value = if is_blank(rest) {
                self.advance();
                match self.line {
                    Some((column, _)) if column > indent => self.node(indent, depth)?,
                    // A list may be at its key's own column.
                    Some((column, content)) if column == indent && after_dash(content).is_some() => {
                        self.collection(depth + 1)?
                    }
                    _ => T::scalar(Value::Null),
                }
            } else {
                self.inline_value(rest, indent, depth)?
            };
            self.members.push((key, value.placed(mark)));
        }
        T::map(self.members.drain(first..))
    }

    fn list(&mut self, indent: usize, depth: usize) -> Option<T> {
        let mut items = Vec::new();
        while let Some((_, content)) = self.line.filter(|(column, _)| *column == indent)
            && let Some(rest) = after_dash(content)
        {
            if is_blank(rest) {
                self.advance();
            } else {
                self.line = Some((indent + content.len() - rest.len(), rest));
            }
            let mark = self.mark(self.line.filter(|(column, _)| *column > indent)?.1);
            items.push(self.node(indent, depth)?.placed(mark));
        }
        self.line.is_none_or(|(column, _)| column <= indent).then(|| T::list(items))
    }

    /// A scalar or brackets, which start with `content`. Moves to the line after them.
    fn inline_value(&mut self, content: &'t str, indent: usize, depth: usize) -> Option<T> {
        let (tree, rest) = match content.as_bytes().first()? {
            b'[' | b'{' => self.flow_line(content, depth + 1)?,
            b'|' | b'>' => (T::scalar(self.block_scalar(content, indent)?.into()), ""),
            b'"' | b'\'' => {
                let (text, rest) = match split_quoted(content) {
                    Some((text, rest)) => (Cow::Borrowed(text), rest),
                    None => self.quoted_scalar(content).map(|(text, rest)| (Cow::Owned(text), rest))?,
                };
                (T::scalar(Value::Str(text)), rest)
            }
            _ => return self.plain_scalar(content, indent).map(T::scalar),
        };
        ends_line(rest).then(|| {
            self.advance();
            tree
        })
    }

    fn plain_scalar(&mut self, content: &'t str, indent: usize) -> Option<Value<'t>> {
        let (text, rest) = split_plain(content).filter(|(_, rest)| ends_line(rest))?;
        let after_first_line = (self.rest, self.next_line_number);
        self.advance();
        if self.line.is_none_or(|(column, _)| column <= indent) {
            return tokens::resolve(text);
        }
        // A comment ends the scalar, so what is indented after it is an error.
        rest.trim_ascii().is_empty().then_some(())?;
        (self.rest, self.next_line_number) = after_first_line;
        let text = self.continued_plain_scalar(text, indent)?;
        self.advance();
        Some(text.into())
    }
}
