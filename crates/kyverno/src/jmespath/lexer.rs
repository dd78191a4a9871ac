//! Splits an expression into tokens.

use porteiro_core::value::{Value, parse_json};

use super::Comparator;

#[derive(Clone, PartialEq)]
pub enum Token {
    Name(String),
    QuotedName(String),
    Number(i64),
    Literal(Value<'static>),
    Comparator(Comparator),
    Sign(&'static str),
    /// See [`mark_templates`].
    Template,
    End,
}

const COMPARATORS: [(&str, Comparator); 6] = [
    ("==", Comparator::Equal),
    ("!=", Comparator::NotEqual),
    ("<=", Comparator::LessOrEqual),
    (">=", Comparator::GreaterOrEqual),
    ("<", Comparator::Less),
    (">", Comparator::Greater),
];

/// Each comes before its prefixes.
const SIGNS: [&str; 18] =
    ["[]", "[?", "||", "&&", ".", "*", "@", "[", "]", "{", "}", "(", ")", ",", ":", "|", "&", "!"];

pub fn tokens(source: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    let mut rest = source.trim_start();
    while !rest.is_empty() {
        let (token, length) = first_token(rest).map_err(|cause| {
            format!("{cause} at character {}", source[..source.len() - rest.len()].chars().count() + 1)
        })?;
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    Ok(mark_templates(&tokens))
}

/// With its length.
fn first_token(text: &str) -> Result<(Token, usize), &'static str> {
    let end_of = |is_part: fn(&u8) -> bool| 1 + text.bytes().skip(1).take_while(is_part).count();
    match text.as_bytes()[0] {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
            let length = end_of(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
            Ok((Token::Name(text[..length].to_owned()), length))
        }
        b'0'..=b'9' | b'-' => {
            let length = end_of(u8::is_ascii_digit);
            let number = text[..length].parse().map_err(|_| "a name with a hyphen needs double quotes")?;
            Ok((Token::Number(number), length))
        }
        quote @ (b'"' | b'\'' | b'`') => {
            let length = quoted_length(text.as_bytes(), quote).ok_or("a quote is not closed")?;
            let inside = &text[1..length - 1];
            let token = match quote {
                b'"' => parse_json(&text[..length]).map(|name| Token::QuotedName(name.text().to_owned())).ok(),
                b'`' => parse_json(&inside.replace("\\`", "`")).map(|value| Token::Literal(value.to_static())).ok(),
                _ => Some(Token::Literal(inside.replace("\\'", "'").into())),
            };
            Ok((token.ok_or("what is in backticks or double quotes is not JSON")?, length))
        }
        _ => {
            let comparator = COMPARATORS.iter().find(|(sign, _)| text.starts_with(sign));
            let sign = || SIGNS.iter().find(|sign| text.starts_with(*sign)).map(|sign| (Token::Sign(sign), sign.len()));
            comparator
                .map(|(sign, meaning)| (Token::Comparator(*meaning), sign.len()))
                .or_else(sign)
                .ok_or("unexpected character")
        }
    }
}

/// In single quotes, a backslash escapes only the quote.
fn quoted_length(text: &[u8], quote: u8) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\\' if quote != b'\'' || text.get(at + 1) == Some(&quote) => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// On a workload, a rule for Pods reads the template's `request.object.spec` and `request.object.metadata`. The name
/// and the namespace stay the workload's, since a template has none. So does `request."object"`.
fn mark_templates(tokens: &[Token]) -> Vec<Token> {
    let name_at = |at: usize| if let Some(Token::Name(name)) = tokens.get(at) { name.as_str() } else { "" };
    let field_at = |at: usize| if at > 0 && tokens.get(at - 1) == Some(&Token::Sign(".")) { name_at(at) } else { "" };
    let mut marked = Vec::with_capacity(tokens.len() + 1);
    for (at, token) in tokens.iter().enumerate() {
        let is_of_object =
            at >= 4 && name_at(at - 4) == "request" && matches!(field_at(at - 2), "object" | "oldObject");
        let is_of_pod = match field_at(at) {
            "metadata" => !matches!(field_at(at + 2), "name" | "namespace"),
            other => other == "spec",
        };
        if is_of_object && is_of_pod {
            marked.extend([Token::Template, Token::Sign(".")]);
        }
        marked.push(token.clone());
    }
    marked
}
