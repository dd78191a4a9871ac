//! The line of source that a report shows for a field, with no secret in it.

use std::ops::Range;

use porteiro_core::secrets::{self, MASK};
use porteiro_core::value::{FieldPath, Segment};

use super::layout::{Layout, Outline};

/// How much of a long line an excerpt shows before and after the field, in bytes.
const BEFORE: usize = 60;
const AFTER: usize = 100;

/// One line of source around a field.
#[derive(Clone)]
pub struct Excerpt {
    pub before: String,
    pub from_field: String,
}

/// Where a document's secrets are in its text.
#[derive(Default)]
pub(super) struct SecretSpans {
    /// In order. Each runs from a secret's key to whatever is written next, and has the text that stands for it.
    spans: Vec<(Range<usize>, String)>,
    /// A duplicate key or an alias puts values where the outline does not show them.
    may_be_anywhere: bool,
}

impl Layout<'_> {
    pub fn excerpt(&self, path: &FieldPath) -> Excerpt {
        let secrets = self.memo().secrets.get_or_init(|| self.find_secrets());
        let text = self.chunk().text;
        let offset = text.floor_char_boundary(self.find(path).0.offset);
        let (earlier, later) = secrets.spans.split_at(secrets.spans.partition_point(|(span, _)| span.end <= offset));
        if let Some((_, shown)) = later.first().filter(|(span, _)| span.start <= offset) {
            return self.indented(path, shown.clone());
        }
        if secrets.may_be_anywhere {
            return self.key_excerpt(path);
        }

        let window = text.ceil_char_boundary(offset.saturating_sub(BEFORE))..text.floor_char_boundary(offset + AFTER);
        let start = text[window.start..offset].rfind('\n').map_or(window.start, |at| window.start + at + 1);
        let end = text[offset..window.end].find('\n').map_or(window.end, |at| offset + at);
        let before = match earlier.last() {
            Some((span, _)) if span.end > start && !is_punctuation(&text[start..span.end]) => {
                format!("{MASK} {}", &text[span.end..offset])
            }
            _ => text[start..offset].to_owned(),
        };
        let from_field = match later.first() {
            Some((span, shown)) if span.start < end => format!("{}{shown}", &text[offset..span.start]),
            _ => text[offset..end].trim_end().to_owned(),
        };
        Excerpt { before, from_field }
    }

    /// Only the field's name, and nothing else of its line.
    pub fn key_excerpt(&self, path: &FieldPath) -> Excerpt {
        let name = path.0[..self.depth(path)].last().and_then(Segment::name);
        self.indented(path, name.map_or_else(|| MASK.to_owned(), |name| format!("{name}: {MASK}")))
    }

    fn indented(&self, path: &FieldPath, from_field: String) -> Excerpt {
        Excerpt { before: " ".repeat((self.position(path).column - 1).min(BEFORE)), from_field }
    }

    /// The document's value has been judged and changed by now, so it is read again.
    fn find_secrets(&self) -> SecretSpans {
        let Some(Ok(document)) = self.chunk().parse().into_iter().next() else {
            return SecretSpans { spans: Vec::new(), may_be_anywhere: true };
        };
        let places = secrets::places(&document.value);
        let text = self.chunk().text;
        let mut offsets = Vec::new();
        if !places.is_empty() {
            collect_offsets(self.find(&FieldPath::default()).0, &mut offsets);
            offsets.sort_unstable();
        }
        let mut found = SecretSpans { spans: Vec::new(), may_be_anywhere: !document.duplicate_keys.is_empty() };
        let has_anchor = text.contains('&');
        for place in places {
            let (outline, depth) = self.find(&place.path);
            if depth < place.path.0.len() {
                found.may_be_anywhere = true;
                continue;
            }
            let last_inside = last_offset(outline);
            let end = offsets.get(offsets.partition_point(|offset| *offset <= last_inside)).copied();
            let span = text.floor_char_boundary(outline.offset)..text.ceil_char_boundary(end.unwrap_or(text.len()));
            found.may_be_anywhere |= has_anchor && text[span.clone()].contains('*');
            found.spans.push((span, place.shown));
        }
        found.spans.sort_by_key(|(span, _)| span.start);
        found
    }
}

/// What comes between two values: indentation, a dash or brackets.
fn is_punctuation(text: &str) -> bool {
    text.bytes().all(|byte| b" \t-,{}[]".contains(&byte))
}

fn children(outline: &Outline) -> impl Iterator<Item = &Outline> {
    outline.members.values().chain(&outline.items)
}

fn collect_offsets(outline: &Outline, offsets: &mut Vec<usize>) {
    offsets.push(outline.offset);
    for child in children(outline) {
        collect_offsets(child, offsets);
    }
}

fn last_offset(outline: &Outline) -> usize {
    let mut last = outline.offset;
    for child in children(outline) {
        last = last.max(last_offset(child));
    }
    last
}
