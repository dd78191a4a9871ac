//! Reads values that may have `{{ variables }}` and `$(./references)` in them.

use std::sync::LazyLock;

use porteiro_core::value::{Field, FieldPath, Segment, Value};
use regex::{Captures, Regex};

use crate::classic::anchor::Anchor;
use crate::classic::template::{Source, Template, Text};
use crate::load::Loader;

/// An escaped reference, or an operator and a relative path.
static REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\\\$\(|\$\(([<>=!]*)(\.[^ )]*)\)").ok());

impl Loader<'_, '_> {
    pub(super) fn template(&mut self, field: Field<'_>) -> Template {
        let has_marks = |text: &str| text.contains("{{") || text.contains("$(");
        match field.value() {
            value if !has_marks(&value.to_string()) => Template::Constant(value.to_static()),
            Value::List(_) => Template::List(field.items().map(|item| self.template(item)).collect()),
            Value::Map(_) => Template::Map(
                field.entries().map(|(key, member)| (self.parse(key, member), self.template(member))).collect(),
            ),
            _ => Template::Text(self.text(field)),
        }
    }

    pub(super) fn optional_template(&mut self, field: Field<'_>) -> Option<Template> {
        field.is_set().then(|| self.template(field))
    }

    pub(super) fn text(&mut self, field: Field<'_>) -> Text {
        self.parse(field.text(), field)
    }

    /// A message that cannot be filled in does not change a verdict, so it is shown as it is.
    pub(super) fn message(&mut self, field: Field<'_>) -> Text {
        Text::parse(field.text(), "").unwrap_or_else(|cause| {
            self.reader
                .warn(field, format!("a variable is invalid, so the message is shown as it is written: {cause}"));
            Text::plain(field.text())
        })
    }

    /// An expression that is written with no braces.
    pub(super) fn optional_source(&mut self, field: Field<'_>) -> Option<Source> {
        let text = (!field.text().is_empty()).then(|| self.text(field))?;
        Source::of(text, "").map_err(|cause| self.reader.error(field, format!("is not valid JMESPath: {cause}"))).ok()
    }

    fn parse(&mut self, written: &str, field: Field<'_>) -> Text {
        if written.contains("is_external_url(") {
            self.reader.unsupported(field, "DNS look-ups");
        }
        if !written.contains("{{") && !written.contains("$(") {
            return Text::plain(written);
        }
        let path = field.path();
        Text::parse(&with_references(written, &path, self.root.value()), &own_path(&path)).unwrap_or_else(|cause| {
            self.reader.error(field, format!("a variable is not valid JMESPath: {cause}"));
            Text::default()
        })
    }
}

/// Puts in the values of the policy's own fields that `text`, which is at `path`, refers to.
fn with_references(text: &str, path: &FieldPath, root: &Value<'_>) -> String {
    let resolve = |found: &Captures<'_>| {
        let Some(relative) = found.get(2) else { return Some("$(".to_owned()) };
        let mut trail = vec![root];
        trail.extend(
            (1..=path.0.len()).map(|length| path.0[..length].iter().fold(root, |value, step| step.select(value))),
        );
        for step in relative.as_str().split('/').filter(|step| !matches!(*step, "." | "")) {
            let parent = *trail.last()?;
            let member = || parent.entries().find(|(key, _)| Anchor::of(key).1 == step).map(|(_, member)| member);
            match step {
                ".." => drop(trail.pop()),
                _ => trail.push(step.parse().ok().and_then(|at: usize| parent.items().get(at)).or_else(member)?),
            }
        }
        let value = trail.last()?;
        Some(format!("{}{}", &found[1], value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
    };
    let replace = |found: &Captures<'_>| resolve(found).unwrap_or_else(|| found[0].to_owned());
    REFERENCE.as_ref().map_or(text.into(), |reference| reference.replace_all(text, replace)).into_owned()
}

/// The expression for the object's own field at this place of a pattern or a patch. Empty anywhere else.
fn own_path(path: &FieldPath) -> String {
    let start = path.0.iter().position(|step| matches!(step.name(), Some("pattern" | "patchStrategicMerge")));
    let Some(start) = start else { return String::new() };
    let steps = path.0[start + 1..].iter().map(|step| match step {
        Segment::Index(at) => format!("[{at}]"),
        Segment::Field(key) | Segment::Key(key) => match Anchor::of(key).1 {
            name if name.bytes().all(|byte| byte.is_ascii_alphabetic()) => format!(".{name}"),
            name => format!(".{}", Value::from(name)),
        },
    });
    steps.fold("request.object".to_owned(), |expression, step| expression + &step)
}
