//! Templates that are valid YAML as they stand. kubectl sends them unrendered, so one is skipped only if the API
//! server would refuse it.

use porteiro_core::value::{FieldPath, Segment, Value};
use porteiro_input::{Layout, Source};

use super::foreign::with_unknowns;

pub const TEMPLATE: &str =
    "this is an unrendered template; use --render for a chart, or pipe what it renders to into `porteiro check -`";

/// What follows `#@` in ytt's annotations and statements: <https://carvel.dev/ytt/docs/latest/lang/>.
const YTT_WORDS: [&str; 4] = ["load(", "overlay/", "data/", "yaml/"];

/// These begin a statement only if the line ends with a colon. Otherwise they may be prose.
const YTT_BLOCKS: [&str; 5] = ["if ", "if/end ", "for ", "for/end ", "def "];

#[derive(Clone, Copy)]
pub enum Template {
    /// Helm's or Jinja's `{{ … }}`.
    Braces,
    /// Code in `#@` comments.
    Ytt,
}

impl Template {
    pub fn of_file(source: &Source, text: &str) -> Option<Template> {
        let holds = |marker: &str| memchr::memmem::find(text.as_bytes(), marker.as_bytes()).is_some();
        if holds("{{") && is_in_chart(source) {
            Some(Template::Braces)
        } else if holds("#@") && text.lines().any(is_ytt_code) {
            Some(Template::Ytt)
        } else {
            None
        }
    }

    /// Outside a chart, braces elsewhere are more likely content, such as an alert's text.
    pub fn of_object(object: &Value<'_>) -> Option<Template> {
        let has_braces = |name| object.at(&["metadata", name]).text().contains("{{");
        (has_braces("name") || has_braces("namespace")).then_some(Template::Braces)
    }

    /// Makes unknown what rendering fills in, so that nothing is denied for lacking it.
    /// `base` leads to the object in its document.
    pub fn mark_unknowns(self, object: &mut Value<'_>, layout: &Layout<'_>, base: &FieldPath) {
        match self {
            Template::Braces => *object = with_unknowns(object, |text| text.contains("{{")),
            Template::Ytt => {
                let chunk = layout.chunk();
                let lines: Vec<&str> = chunk.text.lines().collect();
                let is_expression = |path: &FieldPath| {
                    let line = layout.position(path).line.saturating_sub(chunk.start.line);
                    lines.get(line).is_some_and(|line| is_ytt_code(line))
                };
                mark_nulls(object, &mut base.clone(), &is_expression);
            }
        }
    }
}

fn is_in_chart(source: &Source) -> bool {
    let mut folders = source.real_path.ancestors();
    folders.any(|folder| folder.ends_with("templates") && folder.with_file_name("Chart.yaml").exists())
}

/// A statement, or an expression in the place of a value. Any other `#@` is only a comment.
fn is_ytt_code(line: &str) -> bool {
    let Some((before, code)) = line.split_once("#@") else { return false };
    match before.trim() {
        "" => {
            let begins_with = |words: &[&str]| words.iter().any(|word| code.trim_start().starts_with(word));
            begins_with(&YTT_WORDS) || (begins_with(&YTT_BLOCKS) && code.trim_end().ends_with(':'))
        }
        before => code.starts_with(' ') && before.ends_with([':', '-']),
    }
}

/// As YAML, `key: #@ expression` is a null.
fn mark_nulls(value: &mut Value<'_>, path: &mut FieldPath, is_expression: &dyn Fn(&FieldPath) -> bool) {
    let mut descend = |step: Segment, child: &mut Value<'_>| {
        path.0.push(step);
        mark_nulls(child, path, is_expression);
        path.0.pop();
    };
    match value {
        Value::List(items) => items.iter_mut().enumerate().for_each(|(at, item)| descend(Segment::Index(at), item)),
        Value::Map(members) => {
            members.iter_mut().for_each(|(name, member)| descend(Segment::Field(name.to_owned()), member));
        }
        Value::Null if is_expression(path) => *value = Value::unknown(),
        _ => {}
    }
}
