//! Patterns in which `*` stands for any text and `?` for one character.

pub fn has_wildcard(pattern: &str) -> bool {
    pattern.bytes().any(|byte| matches!(byte, b'*' | b'?'))
}

#[inline]
pub fn matches(pattern: &str, text: &str) -> bool {
    pattern == "*" || pattern == text || (has_wildcard(pattern) && matches_wildcards(pattern, text))
}

fn matches_wildcards(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return after(pattern, text) == Some("") };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    // Taking each part at its first place leaves the most text for the others.
    let left =
        after(start, text).and_then(|text| middle.split('*').try_fold(text, |text, part| after_first(part, text)));
    left.is_some_and(|text| {
        let mut letters = text.chars().rev();
        end.chars().rev().all(|wanted| letters.next().is_some_and(|letter| fits(wanted, letter)))
    })
}

pub fn any_matches(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, text))
}

fn fits(wanted: char, letter: char) -> bool {
    wanted == '?' || wanted == letter
}

/// What follows `part`, if the text starts with it.
fn after<'t>(part: &str, text: &'t str) -> Option<&'t str> {
    let mut letters = text.chars();
    part.chars().all(|wanted| letters.next().is_some_and(|letter| fits(wanted, letter))).then_some(letters.as_str())
}

fn after_first<'t>(part: &str, text: &'t str) -> Option<&'t str> {
    if !part.contains('?') {
        return text.split_once(part).map(|(_, rest)| rest);
    }
    text.char_indices().find_map(|(at, _)| after(part, &text[at..]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(porteiro_core::testing::seeded())]

        #[test]
        fn agrees_with_a_regular_expression(pattern in "[abé*?]{0,6}", text in "[abé]{0,6}") {
            let translated = format!("^{}$", pattern.replace('?', ".").replace('*', ".*"));
            prop_assert_eq!(super::matches(&pattern, &text), regex::Regex::new(&translated).unwrap().is_match(&text));
        }
    }
}
