//! Finds a field's line in a Helm template. A template is not YAML, so this goes by keys and indentation.

use porteiro_core::value::{FieldPath, Segment, Value};

use super::{FileName, Place};
use crate::{Excerpt, Position};

/// An excerpt shows no more characters of a line than this.
const LONGEST_EXCERPT: usize = 160;

pub struct Template {
    pub(super) file: FileName,
    text: String,
}

/// A line that starts with a key, perhaps after a list item's dash.
#[derive(Clone, Copy)]
struct KeyLine<'t> {
    at: Position,
    key: &'t str,
    value: &'t str,
    starts_item: bool,
}

impl Template {
    pub fn new(file: FileName, text: String) -> Template {
        Template { file, text }
    }

    /// Whether it reads the cluster, the clock, random numbers or the release's revision. Two renderings of it then say
    /// little about how two installations differ.
    pub fn varies_by_installation(&self) -> bool {
        const SOURCES: [&str; 12] = [
            "lookup ",
            "randAlpha",
            "randAscii",
            "randBytes",
            "randNumeric",
            "uuidv4",
            "genCA",
            "genSelfSignedCert",
            "genSignedCert",
            "now |",
            ".Release.Revision",
            "common.secrets.",
        ];
        SOURCES.iter().any(|source| self.text.contains(source))
    }

    /// The place of the deepest key on `path` that the template spells out.
    pub(super) fn place(&self, object: &Value<'_>, path: &FieldPath) -> Place {
        let lines: Vec<KeyLine<'_>> = self.text.lines().enumerate().filter_map(key_line).collect();
        let mut block = document_of_kind(&lines, object.get("kind").text());
        let mut at = block.first().map_or(Position::START, |line| line.at);
        let mut rendered = object;
        for segment in &path.0 {
            rendered = segment.select(rendered);
            let found = match segment {
                Segment::Index(index) => item(block, *index, rendered),
                Segment::Field(name) | Segment::Key(name) => member(block, name),
            };
            let Some((start, inside)) = found else { break };
            (at, block) = (start, inside);
        }
        Place { file: self.file.clone(), at }
    }

    /// The line's key, with its value only if that is an expression with no text in it. Any other may be a secret.
    pub(super) fn excerpt(&self, at: Position) -> Option<Excerpt> {
        let text = self.text.lines().nth(at.line - 1).filter(|line| line.len() <= LONGEST_EXCERPT)?;
        let line = key_line((at.line - 1, text))?;
        let is_one_expression = line.value.starts_with("{{") && line.value.find("}}") == Some(line.value.len() - 2);
        let is_shown = is_one_expression && !line.value.contains(['"', '`']);
        let from_field = if is_shown { format!("{}: {}", line.key, line.value) } else { format!("{}:", line.key) };
        Some(Excerpt { before: text[..line.at.column - 1].to_owned(), from_field })
    }
}

fn key_line((index, text): (usize, &str)) -> Option<KeyLine<'_>> {
    let content = text.trim_start_matches([' ', '-']);
    let (key, value) = content.split_once(':').filter(|(key, _)| !key.contains([' ', '#', '{']))?;
    let margin = &text[..text.len() - content.len()];
    let at = Position { line: index + 1, column: margin.len() + 1 };
    Some(KeyLine { at, key: key.trim_matches(['"', '\'']), value: value.trim(), starts_item: margin.contains('-') })
}

/// The lines from the `apiVersion` of the document with this `kind`. All of them if the kind is not spelt out.
fn document_of_kind<'l, 't>(lines: &'l [KeyLine<'t>], kind: &str) -> &'l [KeyLine<'t>] {
    let is_top = |line: &KeyLine<'_>, key: &str| line.at.column == 1 && line.key == key;
    let Some(found) =
        lines.iter().position(|line| is_top(line, "kind") && line.value.trim_matches(['"', '\'']) == kind)
    else {
        return lines;
    };
    let start = found - lines[..found].iter().rev().take_while(|line| is_top(line, "apiVersion")).count();
    let after_branches = found + lines[found..].iter().take_while(|line| is_top(line, "kind")).count();
    let length = lines[after_branches..].iter().take_while(|line| !is_top(line, "kind")).count();
    &lines[start..after_branches + length]
}

/// The position of the member `name` of the object that `block` is, and the lines inside it.
fn member<'l, 't>(block: &'l [KeyLine<'t>], name: &str) -> Option<(Position, &'l [KeyLine<'t>])> {
    let column = block.iter().map(|line| line.at.column).min()?;
    let found = block.iter().position(|line| line.at.column == column && line.key == name)?;
    let length = block[found + 1..].iter().take_while(|line| line.at.column > column).count();
    Some((block[found].at, &block[found + 1..][..length]))
}

/// The item with the name of `rendered`, or else the one at `index`. A loop makes many items from the last one.
fn item<'l, 't>(block: &'l [KeyLine<'t>], index: usize, rendered: &Value<'_>) -> Option<(Position, &'l [KeyLine<'t>])> {
    let column = block.iter().map(|line| line.at.column).min()?;
    let items: Vec<_> = block.chunk_by(|_, next| !(next.starts_item && next.at.column == column)).collect();
    let is_its_name = |line: &KeyLine<'_>| {
        line.at.column == column && line.key == "name" && rendered.get("name").as_str() == Some(line.value)
    };
    let found = items.iter().find(|lines| lines.iter().any(is_its_name)).or(items.get(index)).or(items.last())?;
    Some((found[0].at, found))
}
