//! Scalars that are no slice of the text, since they span lines or have escapes.
//!
//! Each leaves the reader on the scalar's last line. `indent` is the column of the collection that holds the scalar.

use super::Reader;
use super::tokens::{ends_line, split_indentation, split_line, split_plain_text};
use super::tree::Tree;

/// A line break between two lines of text is a space, unless blank lines follow it.
fn fold(text: &mut String, blank_lines: usize) {
    if blank_lines == 0 { text.push(' ') } else { push_breaks(text, blank_lines) }
}

fn push_breaks(text: &mut String, count: usize) {
    text.extend(std::iter::repeat_n('\n', count));
}

impl<'t, T: Tree<'t>> Reader<'t, T> {
    /// Stays before that line.
    fn peek_line(&self) -> Option<&'t str> {
        split_line(self.rest).map(|(line, _)| line)
    }

    pub(super) fn continued_plain_scalar(&mut self, first_line: &str, indent: usize) -> Option<String> {
        let (mut text, mut blank_lines) = (first_line.to_owned(), 0);
        while let Some((column, content)) = self.peek_line().map(split_indentation) {
            if content.is_empty() {
                blank_lines += 1;
            } else if column <= indent {
                break;
            } else {
                // That leaves a comment in the middle of a scalar to the full parser.
                let (part, _) = Some(split_plain_text(content)).filter(|(_, rest)| rest.trim_ascii().is_empty())?;
                fold(&mut text, std::mem::take(&mut blank_lines));
                text += part;
            }
            self.raw_line();
        }
        Some(text)
    }

    /// After `|`, `|-`, `>` or `>-`.
    pub(super) fn block_scalar(&mut self, header: &str, indent: usize) -> Option<String> {
        let (is_folded, after_style) = (header.starts_with('>'), &header[1..]);
        let keeps_last_break = !after_style.starts_with('-');
        ends_line(after_style.strip_prefix('-').unwrap_or(after_style)).then_some(())?;
        // The first line sets the margin. An empty scalar, and a blank first line, are left to the full parser.
        let (margin, first) = split_indentation(self.raw_line()?);
        (margin > indent && !first.is_empty()).then_some(())?;

        let (mut text, mut blank_lines, mut previous) = (first.to_owned(), 0, first);
        while let Some(line) = self.peek_line() {
            let (column, content) = split_indentation(line);
            if content.is_empty() && column <= margin {
                blank_lines += 1;
            } else if column < margin {
                break;
            } else {
                let (part, blank_lines) = (&line[margin..], std::mem::take(&mut blank_lines));
                if is_folded && !part.starts_with(' ') && !previous.starts_with(' ') {
                    fold(&mut text, blank_lines);
                } else {
                    push_breaks(&mut text, 1 + blank_lines);
                }
                text += part;
                previous = part;
            }
            self.raw_line();
        }
        push_breaks(&mut text, usize::from(keeps_last_break));
        Some(text)
    }

    /// `content` starts with the quote. Also gives what follows the closing one.
    pub(super) fn quoted_scalar(&mut self, content: &'t str) -> Option<(String, &'t str)> {
        let quote = content.as_bytes()[0];
        let special = if quote == b'"' { b'\\' } else { quote };
        let (mut text, mut rest) = (String::new(), &content[1..]);
        loop {
            let Some(at) = memchr::memchr2(quote, special, rest.as_bytes()) else {
                text += rest.trim_ascii_end();
                let (blank_lines, next) = self.next_quoted_line()?;
                fold(&mut text, blank_lines);
                rest = next;
                continue;
            };
            text += &rest[..at];
            let escaped = match rest.as_bytes()[at..] {
                [b'\'', b'\'', ..] => '\'',
                [b'\'' | b'"', ..] => return Some((text, &rest[at + 1..])),
                [_, b'n', ..] => '\n',
                [_, b't', ..] => '\t',
                [_, same @ (b'"' | b'\\' | b' '), ..] => char::from(same),
                // A backslash at the line's end joins it to the next.
                [_] => {
                    let (blank_lines, next) = self.next_quoted_line()?;
                    push_breaks(&mut text, blank_lines);
                    rest = next;
                    continue;
                }
                _ => return None,
            };
            text.push(escaped);
            rest = &rest[at + 2..];
        }
    }

    /// With the number of blank lines before it. One that is not indented might be a document's marker.
    fn next_quoted_line(&mut self) -> Option<(usize, &'t str)> {
        let mut blank_lines = 0;
        loop {
            match split_indentation(self.raw_line()?) {
                (_, "") => blank_lines += 1,
                (0, _) => return None,
                (_, content) => return Some((blank_lines, content)),
            }
        }
    }
}
