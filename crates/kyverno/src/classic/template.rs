//! Values with `{{ variables }}` in them.
//!
//! What a variable gives is never searched for more variables, so a user's text stays text.

use porteiro_cel::{Error, Outcome, Val};
use porteiro_core::secrets::MASK;
use porteiro_core::value::Value;

use super::scope::Scope;
use crate::jmespath::{Environment, Expression};
use crate::values;

/// Of `{{ … {{ … }} … }}`.
const MAX_NESTING: usize = 8;

pub enum Template {
    Constant(Value<'static>),
    Text(Text),
    List(Vec<Template>),
    Map(Vec<(Text, Template)>),
}

#[derive(Default)]
pub struct Text(Vec<Part>);

enum Part {
    Plain(String),
    Variable(Source),
}

/// A JMESPath expression.
pub enum Source {
    Fixed(Expression),
    /// It has variables itself, so it is parsed once they are filled in.
    Composed(Text),
}

impl Template {
    pub fn fill<'a>(&'a self, scope: &mut Scope<'a>) -> Outcome<'a> {
        match self {
            Template::Constant(value) => Ok(value.into()),
            Template::Text(text) => text.fill(scope),
            Template::List(items) => {
                let items: Result<Vec<_>, _> = items.iter().map(|item| item.fill(scope)).collect();
                scope.meter().list(items?)
            }
            Template::Map(members) => {
                let fill = |(key, member): &'a (Text, Template)| Ok((key.fill_as_text(scope)?, member.fill(scope)?));
                let members: Result<Vec<_>, _> = members.iter().map(fill).collect();
                values::map(scope.meter(), members?)
            }
        }
    }

    /// For a pattern or a patch, which is walked recursively. Variables can make one far larger than it is written.
    pub fn fill_as_tree<'a>(&'a self, scope: &mut Scope<'a>) -> Outcome<'a> {
        let tree = self.fill(scope)?;
        if !matches!(self, Template::Constant(_)) {
            values::check_size(scope.meter(), tree)?;
            scope.notice(tree)?;
        }
        Ok(tree)
    }
}

impl Text {
    pub fn plain(text: &str) -> Text {
        Text(vec![Part::Plain(text.to_owned())])
    }

    /// `own_path` is the expression that `{{ @ }}` stands for.
    pub fn parse(text: &str, own_path: &str) -> Result<Text, String> {
        Text::parse_until_closed(&mut { text }, own_path, 0).map(Option::unwrap_or_default)
    }

    /// Inside a variable, this takes the closing braces too, and gives `None` if there are none.
    fn parse_until_closed(rest: &mut &str, own_path: &str, nesting: usize) -> Result<Option<Text>, String> {
        let (mut parts, mut plain, mut open_braces) = (Vec::new(), String::new(), 0_usize);
        let is_closed = loop {
            if let Some(after) = rest.strip_prefix("\\{{") {
                (*rest, open_braces) = (after, open_braces + 2);
                plain += "{{";
            } else if let Some(after) = rest.strip_prefix("}}").filter(|_| nesting > 0 && open_braces == 0) {
                *rest = after;
                break true;
            } else if let Some(mut inside) = rest.strip_prefix("{{").filter(|inside| inside.contains("}}")) {
                if nesting == MAX_NESTING {
                    return Err(format!("variables are nested deeper than {MAX_NESTING} levels"));
                }
                // The dash asks that the result be left as it is, which here it always is.
                inside = inside.strip_prefix('-').unwrap_or(inside);
                let source =
                    Text::parse_until_closed(&mut inside, own_path, nesting + 1)?.ok_or("a {{ is not closed")?;
                parts.extend((!plain.is_empty()).then(|| Part::Plain(std::mem::take(&mut plain))));
                parts.push(Part::Variable(Source::of(source, own_path)?));
                *rest = inside;
            } else if let Some(letter) = rest.chars().next() {
                open_braces = (open_braces + usize::from(letter == '{')).saturating_sub(usize::from(letter == '}'));
                plain.push(letter);
                *rest = &rest[letter.len_utf8()..];
            } else {
                break nesting == 0;
            }
        };
        parts.extend((!plain.is_empty()).then_some(Part::Plain(plain)));
        Ok(is_closed.then_some(Text(parts)))
    }

    /// The text, if it has no variable.
    pub fn as_plain(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Part::Plain(text)] => Some(text),
            _ => None,
        }
    }

    /// With `placeholder` for each variable.
    pub fn outline(&self, placeholder: &str) -> String {
        self.0.iter().map(|part| if let Part::Plain(text) = part { text } else { placeholder }).collect()
    }

    /// A text that is one variable gives that variable's value, of whatever type.
    pub fn fill<'a>(&'a self, scope: &mut Scope<'a>) -> Outcome<'a> {
        match &self.0[..] {
            [Part::Variable(source)] => scope.in_braces(|scope| source.evaluate(None, scope)),
            _ => self.fill_as_text(scope).map(Val::Str),
        }
    }

    pub fn fill_as_text<'a>(&'a self, scope: &mut Scope<'a>) -> Outcome<'a, &'a str> {
        if let Some(plain) = self.as_plain() {
            return Ok(plain);
        }
        let mut text = String::new();
        for part in &self.0 {
            let filled = part.fill(scope)?;
            scope.meter().work(filled.len())?;
            text += filled;
        }
        scope.meter().keep_text(&text)
    }

    /// A variable that may show a secret is masked, and one that fails is left out.
    pub fn fill_message<'a>(&'a self, scope: &mut Scope<'a>) -> String {
        let parts = self.0.iter().map(|part| match scope.tracing_secrets(|scope| part.fill(scope)) {
            (Ok(text), false) => text,
            (Ok(_), true) => MASK,
            (Err(_), _) => "(unknown)",
        });
        parts.collect()
    }
}

impl Part {
    fn fill<'a>(&'a self, scope: &mut Scope<'a>) -> Outcome<'a, &'a str> {
        match self {
            Part::Plain(text) => Ok(text),
            Part::Variable(source) => {
                let value = scope.in_braces(|scope| source.evaluate(None, scope))?;
                scope.notice(value)?;
                values::to_text(scope.meter(), value)
            }
        }
    }
}

impl Source {
    pub fn of(text: Text, own_path: &str) -> Result<Source, String> {
        match text.as_plain().map(str::trim) {
            Some("@") if !own_path.is_empty() => Expression::parse(own_path).map(Source::Fixed),
            Some(source) => Expression::parse(source).map(Source::Fixed),
            None => Ok(Source::Composed(text)),
        }
    }

    /// With no `subject`, it reads the scope's variables.
    pub fn evaluate<'a>(&'a self, subject: Option<Val<'a>>, scope: &mut Scope<'a>) -> Outcome<'a> {
        let composed;
        let expression = match self {
            Source::Fixed(expression) => expression,
            Source::Composed(text) => {
                let source = text.fill_as_text(scope)?;
                scope.meter().work(source.len().saturating_mul(size_of::<Value<'_>>()))?;
                let invalid = |cause| {
                    scope
                        .meter()
                        .keep_text(&format!("an expression is invalid once its variables are filled in: {cause}"))
                };
                composed = Expression::parse(source)
                    .map_err(invalid)
                    .map_err(|text| text.map_or_else(|limit| limit, Error::Failed))?;
                &composed
            }
        };
        expression.evaluate(subject, scope)
    }
}
