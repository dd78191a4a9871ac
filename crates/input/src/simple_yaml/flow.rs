//! Lists and maps in brackets, such as `[get, list]` and `{app: web}`.

use porteiro_core::value::MAX_DEPTH;

use super::Reader;
use super::tokens::{resolve, split_key_with, split_quoted, starts_plain};
use super::tree::Tree;

/// The column of each item is counted from the line's start, which would be slow in a very long line.
const LONGEST_LINE: usize = 4096;

impl<'t, T: Tree<'t>> Reader<'t, T> {
    /// Also gives what follows the closing bracket.
    pub(super) fn flow_line(&mut self, content: &'t str, depth: usize) -> Option<(T, &'t str)> {
        if content.len() > LONGEST_LINE { None } else { self.flow_node(content, depth) }
    }

    fn flow_node(&mut self, content: &'t str, depth: usize) -> Option<(T, &'t str)> {
        match content.as_bytes().first()? {
            b'[' | b'{' if depth >= MAX_DEPTH - 1 => None,
            b'[' => {
                let mut items = Vec::new();
                let rest = self.flow_entries(content, ']', |reader, entry| {
                    let (item, rest) = reader.flow_node(entry, depth + 1)?;
                    items.push(item.placed(reader.mark(entry)));
                    Some(rest)
                })?;
                Some((T::list(items), rest))
            }
            b'{' => {
                let first = self.members.len();
                let rest = self.flow_entries(content, '}', |reader, entry| {
                    let (key, rest) = split_key_with(entry, split_flow_plain)?;
                    let (member, rest) = reader.flow_node(rest, depth + 1)?;
                    reader.members.push((key, member.placed(reader.mark(entry))));
                    Some(rest)
                })?;
                Some((T::map(self.members.drain(first..))?, rest))
            }
            b'"' | b'\'' => split_quoted(content).map(|(text, rest)| (T::scalar(text.into()), rest)),
            _ => split_flow_plain(content).and_then(|(text, rest)| Some((T::scalar(resolve(text)?), rest))),
        }
    }

    /// `content` starts with the opening bracket. `entry` reads one, and gives what follows it.
    fn flow_entries(
        &mut self,
        content: &'t str,
        close: char,
        mut entry: impl FnMut(&mut Self, &'t str) -> Option<&'t str>,
    ) -> Option<&'t str> {
        let mut rest = content[1..].trim_ascii_start();
        while !rest.starts_with(close) {
            rest = entry(self, rest)?.trim_ascii_start();
            if !rest.starts_with(close) {
                rest = rest.strip_prefix(',')?.trim_ascii_start();
            }
        }
        Some(&rest[1..])
    }
}

/// It stops at whatever might end a plain scalar in brackets. If that does not, the caller gives up.
fn split_flow_plain(content: &str) -> Option<(&str, &str)> {
    let bytes = content.as_bytes();
    let ends = |at: &usize| match bytes[*at] {
        b':' => !bytes.get(at + 1).is_some_and(|next| next.is_ascii_alphanumeric() || *next == b'/'),
        byte => b",[]{}?#".contains(&byte),
    };
    let text = content[..(0..bytes.len()).find(ends)?].trim_ascii_end();
    starts_plain(text).then(|| content.split_at(text.len()))
}
