//! Where each field of a document is in its text.
//!
//! Most documents have no finding, so this is worked out only when asked, by reading the text again.

use std::sync::OnceLock;

use hashbrown::HashMap;
use libyaml_safer::EventData;
use porteiro_core::value::{FieldPath, Segment, Value};

use super::document::{Chunk, Syntax};
use super::excerpt::SecretSpans;
use super::yaml::{self, Events};
use super::{Position, hcl, scalar, simple_yaml};

/// The most duplicate keys reported for one document.
pub const MAX_DUPLICATES: usize = 100;

/// A member, at its key, or an item.
#[derive(Debug, PartialEq)]
pub struct Outline {
    pub at: Position,
    /// In bytes from the start of the chunk.
    pub offset: usize,
    pub members: HashMap<String, Outline>,
    pub items: Vec<Outline>,
}

impl Outline {
    pub fn leaf(at: Position, offset: usize) -> Outline {
        Outline { at, offset, members: HashMap::new(), items: Vec::new() }
    }

    /// An object, in the same place, whose one member is this.
    pub fn under(self, name: &str) -> Outline {
        let mut parent = Outline::leaf(self.at, self.offset);
        parent.members.insert(name.to_owned(), self);
        parent
    }
}

/// What has been worked out about one text.
#[derive(Default)]
pub(super) struct LayoutCache {
    outline: OnceLock<Outline>,
    pub secrets: OnceLock<SecretSpans>,
}

pub struct Layout<'t> {
    chunk: Chunk<'t>,
    own_memo: LayoutCache,
    /// That of a document which is kept, and so outlives this layout.
    shared_memo: Option<&'t LayoutCache>,
}

impl<'t> Layout<'t> {
    pub(super) fn new(chunk: Chunk<'t>) -> Self {
        Layout { chunk, own_memo: LayoutCache::default(), shared_memo: None }
    }

    pub(super) fn sharing(chunk: Chunk<'t>, memo: &'t LayoutCache) -> Self {
        Layout { shared_memo: Some(memo), ..Layout::new(chunk) }
    }

    pub(super) fn memo(&self) -> &LayoutCache {
        self.shared_memo.unwrap_or(&self.own_memo)
    }

    pub fn chunk(&self) -> Chunk<'t> {
        self.chunk
    }

    /// Where the field is, or else the nearest thing above it that is written down.
    pub fn position(&self, path: &FieldPath) -> Position {
        self.find(path).0.at
    }

    /// How many segments of the path are written down.
    pub fn depth(&self, path: &FieldPath) -> usize {
        self.find(path).1
    }

    /// The deepest outline on the path, and how many segments lead to it.
    pub(super) fn find(&self, path: &FieldPath) -> (&Outline, usize) {
        let mut outline = self.memo().outline.get_or_init(|| self.read(&mut Vec::new()));
        for (depth, segment) in path.0.iter().enumerate() {
            let child = match segment {
                Segment::Field(name) | Segment::Key(name) => outline.members.get(name),
                Segment::Index(at) => outline.items.get(*at),
            };
            let Some(child) = child else { return (outline, depth) };
            outline = child;
        }
        (outline, path.0.len())
    }

    /// For JSON, whose parser keeps the last of two members without a word.
    pub(super) fn duplicate_keys(&self, value: &Value<'_>) -> Vec<FieldPath> {
        fn count_members(value: &Value<'_>) -> usize {
            value
                .items()
                .iter()
                .map(count_members)
                .chain(value.entries().map(|(_, member)| 1 + count_members(member)))
                .sum()
        }
        let mut scanner = JsonScanner { text: self.chunk.text, offset: 0, at: self.chunk.start, counted: 0 };
        let mut duplicates = Vec::new();
        if std::iter::from_fn(|| scanner.token()).filter(|token| *token == ":").count() > count_members(value) {
            self.memo().outline.get_or_init(|| self.read(&mut duplicates));
        }
        duplicates.iter_mut().for_each(|path| path.0.reverse());
        duplicates
    }

    /// The text has been parsed once already, so this cannot fail, and its depth is bounded.
    fn read(&self, duplicates: &mut Vec<FieldPath>) -> Outline {
        let mut root = Outline::leaf(self.chunk.start, 0);
        match self.chunk.syntax {
            Syntax::Json => {
                let mut scanner = JsonScanner { text: self.chunk.text, offset: 0, at: self.chunk.start, counted: 0 };
                scanner.token().and_then(|first| scanner.fill(&mut root, first, duplicates));
            }
            Syntax::Hcl => root = hcl::parse(self.chunk.text).map_or(root, |(_, outline)| outline),
            Syntax::Yaml => {
                let (text, first_line) = (self.chunk.text, self.chunk.start.line);
                let quick = simple_yaml::parse(text, first_line).map(|(outline, _)| outline);
                root = quick.or_else(|| outline_of_yaml(text, first_line)).unwrap_or(root);
            }
        }
        root
    }
}

pub(super) fn outline_of_yaml(text: &str, first_line: usize) -> Option<Outline> {
    let mut events = Events::new(text, first_line);
    let (first, at) = events.start().ok()??;
    let mut root = Outline::leaf(at, events.offset());
    fill_from_yaml(&mut root, &first, &mut events);
    Some(root)
}

fn fill_from_yaml(parent: &mut Outline, first: &EventData, events: &mut Events<'_>) -> Option<()> {
    if !matches!(first, EventData::SequenceStart { .. } | EventData::MappingStart { .. }) {
        return Some(());
    }
    loop {
        let (event, at) = events.next().ok()?;
        let mut child = Outline::leaf(at, events.offset());
        match (first, event) {
            (_, EventData::SequenceEnd | EventData::MappingEnd) => return Some(()),
            (EventData::SequenceStart { .. }, item) => {
                fill_from_yaml(&mut child, &item, events)?;
                parent.items.push(child);
            }
            (_, key) => {
                fill_from_yaml(&mut child, &events.next().ok()?.0, events)?;
                if let EventData::Scalar { value, tag, style, .. } = key {
                    parent.members.insert(scalar::key_text(yaml::scalar(value, tag.as_deref(), style).ok()?)?, child);
                }
            }
        }
    }
}

/// Splits valid JSON into tokens.
struct JsonScanner<'t> {
    text: &'t str,
    offset: usize,
    /// The position of the offset `counted`.
    at: Position,
    counted: usize,
}

impl<'t> JsonScanner<'t> {
    fn token(&mut self) -> Option<&'t str> {
        let bytes = self.text.as_bytes();
        let start =
            self.offset + bytes[self.offset..].iter().position(|byte| !byte.is_ascii_whitespace() && *byte != b',')?;
        let mut end = start + 1;
        match bytes[start] {
            b'{' | b'}' | b'[' | b']' | b':' => {}
            b'"' => loop {
                end += memchr::memchr2(b'"', b'\\', bytes.get(end..)?)? + 1;
                match bytes[end - 1] {
                    b'"' => break,
                    _ => end += 1,
                }
            },
            _ => end += bytes[end..].iter().take_while(|byte| !b",]} \t\r\n".contains(byte)).count(),
        }
        self.offset = end;
        self.text.get(start..end)
    }

    /// An outline at the token that was just read.
    fn leaf(&mut self, token: &str) -> Outline {
        let start = self.offset - token.len();
        self.at = self.at.after(&self.text[self.counted..start]);
        self.counted = start;
        Outline::leaf(self.at, start)
    }

    /// The paths of duplicates are built from the inside out.
    fn fill(&mut self, parent: &mut Outline, first: &str, duplicates: &mut Vec<FieldPath>) -> Option<()> {
        if !matches!(first, "{" | "[") {
            return Some(());
        }
        while let Some(token) = self.token().filter(|token| !matches!(*token, "}" | "]")) {
            let (mut child, known) = (self.leaf(token), duplicates.len());
            let segment = if first == "[" {
                self.fill(&mut child, token, duplicates)?;
                parent.items.push(child);
                Segment::Index(parent.items.len() - 1)
            } else {
                let (key, _colon, value): (String, _, _) =
                    (serde_json::from_str(token).ok()?, self.token()?, self.token()?);
                self.fill(&mut child, value, duplicates)?;
                if parent.members.insert(key.clone(), child).is_some() && duplicates.len() < MAX_DUPLICATES {
                    duplicates.push(FieldPath::default());
                }
                Segment::Field(key)
            };
            duplicates[known..].iter_mut().for_each(|path| path.0.push(segment.clone()));
        }
        Some(())
    }
}
