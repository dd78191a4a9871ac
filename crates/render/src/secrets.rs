//! Keeps secret values out of what Kustomize and Helm say. Both repeat their input in some errors.

use porteiro_core::secrets::{MASK, places};
use porteiro_core::value::Value;

/// Adds the texts and numbers at the places of `value` that hold secrets.
pub fn collect(value: &Value<'_>, secrets: &mut Vec<String>) {
    for place in places(value) {
        collect_all(place.path.select(value), secrets);
    }
}

/// Adds every text and number in `value`.
pub fn collect_all(value: &Value<'_>, secrets: &mut Vec<String>) {
    match value {
        Value::Str(text) => collect_lines(text, secrets),
        Value::Int(_) | Value::Float(_) => secrets.push(value.to_string()),
        _ => value.children().for_each(|child| collect_all(child, secrets)),
    }
}

/// Adds each line by itself, and what follows `=` in it, since a message may show a text in pieces.
pub fn collect_lines(text: &str, secrets: &mut Vec<String>) {
    for line in text.lines().map(str::trim) {
        secrets.push(line.to_owned());
        secrets.extend(line.split_once('=').map(|(_, value)| value.to_owned()));
    }
}

/// A program's message on one line, with no secret in it.
pub fn masked_message(message: &str, secrets: &[String]) -> String {
    let message = porteiro_core::secrets::without_texts(message, secrets);
    // Go's YAML reader shows the start of a value that it cannot use, between backticks.
    let parts = message.split('`').enumerate();
    let parts: Vec<&str> =
        parts.map(|(at, part)| if at % 2 == 1 && part.ends_with("...") { MASK } else { part }).collect();
    without_credentials(&parts.join("`"))
}

/// Only the template and line that Helm's message names.
pub fn withheld_message(message: &str) -> String {
    let place = message.split([' ', '(', ')']).find(|word| word.contains("/templates/"));
    let place = place.map(|place| format!(" about {}", place.trim_end_matches(':'))).unwrap_or_default();
    format!("(its message{place} is withheld, since it may show a value from a Secret; run helm template to see it)")
}

/// `text` on one line, without the user and password of any URL in it.
pub fn without_credentials(text: &str) -> String {
    let clean = |word: &str| {
        let (scheme, rest) = word.split_once("://")?;
        let at = rest.split('/').next()?.rfind('@')?;
        Some(format!("{scheme}://{}", &rest[at + 1..]))
    };
    text.split_whitespace().map(|word| clean(word).unwrap_or_else(|| word.to_owned())).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use porteiro_input::testing::yaml;

    use super::*;

    #[test]
    fn a_message_loses_secrets_in_each_form_that_go_prints() {
        let mut secrets = Vec::new();
        collect(
            &yaml(r#"{apiVersion: v1, kind: Secret, metadata: {name: till}, stringData: {a: "hun\"ter2\nsecond"}}"#),
            &mut secrets,
        );
        let message =
            "till has\n map[a:hun\"ter2] \"hun\\\"ter2\\nsecond\" `swordfi...` at https://me:pw@example.com/a@b";
        assert_eq!(
            masked_message(message, &secrets),
            "till has map[a:***] \"***\\n***\" `***` at https://example.com/a@b"
        );
    }
}
