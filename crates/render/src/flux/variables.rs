//! Flux's `${VARIABLE}` syntax:
//! <https://fluxcd.io/flux/components/kustomize/kustomizations/#post-build-variable-substitution>.
//!
//! An expression that cannot be worked out stays as it is, and the engine takes that for an unknown value.

use std::collections::HashMap;

use globset::Glob;

/// In bytes. These two keep a text of many unclosed or nested `${` quick.
const LONGEST_EXPRESSION: usize = 4096;
const MAX_NESTING: usize = 8;
const MAX_EXPANDED_BYTES: usize = 64 << 20;

pub struct Variable {
    /// `None` if it is encrypted.
    pub value: Option<String>,
    pub is_secret: bool,
}

#[derive(Default)]
pub struct Variables {
    pub by_name: HashMap<String, Variable>,
    /// Whether every source was found, so that any other variable is empty.
    pub is_complete: bool,
}

impl Variables {
    pub fn set(&mut self, name: &str, variable: Variable) {
        let value = variable.value.map(|value| value.replace('\n', ""));
        self.by_name.insert(name.to_owned(), Variable { value, ..variable });
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// `None` if the result is too large. What came from Secrets is added to `secrets`.
    pub fn expand(&self, text: &str, secrets: &mut Vec<String>) -> Option<String> {
        self.expand_at(text, 0, secrets)
    }

    fn expand_at(&self, text: &str, nesting: usize, secrets: &mut Vec<String>) -> Option<String> {
        let mut expanded = String::with_capacity(text.len());
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            rest = after;
            if let Some(after) = after.strip_prefix('$').filter(|_| nesting == 0) {
                expanded.push('$');
                rest = after;
            } else if let Some((expression, after)) = split_expression(after) {
                expanded +=
                    &self.evaluate(expression, nesting, secrets).unwrap_or_else(|| format!("${{{expression}}}"));
                rest = after;
            } else {
                expanded.push('$');
            }
            if expanded.len() > MAX_EXPANDED_BYTES {
                return None;
            }
        }
        Some(expanded + rest)
    }

    /// `expression` is what stands between `${` and `}`.
    fn evaluate(&self, expression: &str, nesting: usize, secrets: &mut Vec<String>) -> Option<String> {
        let unmarked = expression.strip_prefix('#').unwrap_or(expression);
        let operation = unmarked.trim_start_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
        let name = Some(&unmarked[..unmarked.len() - operation.len()])
            .filter(|name| !name.is_empty() && nesting < MAX_NESTING)?;
        let (value, is_secret) = match self.by_name.get(name) {
            Some(variable) => (variable.value.as_deref()?, variable.is_secret),
            None => self.is_complete.then_some(("", false))?,
        };
        // Unlike a shell, Flux takes all of these to mean a default.
        let default = [":=", ":-", ":?", ":+", "="].iter().find_map(|operator| operation.strip_prefix(operator));
        let result = match default {
            Some(default) if value.is_empty() => return self.expand_at(default, nesting + 1, secrets),
            Some(_) => value.to_owned(),
            None if unmarked != expression => operation.is_empty().then(|| value.len().to_string())?,
            None if operation.contains("${") => return None,
            None => transform(value, operation)?,
        };
        if is_secret && !secrets.contains(&result) {
            secrets.push(result.clone());
        }
        Some(result)
    }
}

/// For the text after a `$`: what is between its braces, and what follows them.
fn split_expression(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('{')?;
    let mut open = 1;
    for (at, byte) in inside.bytes().enumerate().take(LONGEST_EXPRESSION) {
        match byte {
            b'{' if inside[..at].ends_with('$') => open += 1,
            b'}' if open == 1 => return Some((&inside[..at], &inside[at + 1..])),
            b'}' => open -= 1,
            _ => {}
        }
    }
    None
}

fn transform(value: &str, operation: &str) -> Option<String> {
    let (first, others) = value.split_at(value.ceil_char_boundary(1));
    Some(match operation {
        "" => value.to_owned(),
        "^" => first.to_uppercase() + others,
        "^^" => value.to_uppercase(),
        "," => first.to_lowercase() + others,
        ",," => value.to_lowercase(),
        _ if let Some(range) = operation.strip_prefix(':') => substring(value, range)?.to_owned(),
        _ if let Some(replacement) = operation.strip_prefix('/') => replace(value, replacement)?,
        _ => trim(value, operation)?.to_owned(),
    })
}

/// `OFFSET` or `OFFSET:LENGTH`, in bytes.
fn substring<'v>(value: &'v str, range: &str) -> Option<&'v str> {
    let (offset, length) = range.split_once(':').map_or((range, None), |(offset, length)| (offset, Some(length)));
    let rest = value.get(offset.parse::<usize>().ok()?.min(value.len())..)?;
    length.map_or(Some(rest), |length| rest.get(..length.parse::<usize>().ok()?.min(rest.len())))
}

/// What follows the first slash of `/OLD/NEW`. Unlike a shell, Flux takes `OLD` as plain text.
fn replace(value: &str, operation: &str) -> Option<String> {
    let operands = operation.strip_prefix(['/', '#', '%']).unwrap_or(operation);
    let slash = operands.match_indices('/').map(|(at, _)| at).find(|at| !operands[..*at].ends_with('\\'))?;
    let [old, new] = [&operands[..slash], &operands[slash + 1..]].map(|text| text.replace("\\/", "/"));
    if old.is_empty() || value.len().saturating_mul(new.len()) > MAX_EXPANDED_BYTES {
        return None;
    }
    Some(match operation.as_bytes()[0] {
        b'/' => value.replace(&old, &new),
        b'#' => value.strip_prefix(&old).map_or_else(|| value.to_owned(), |rest| format!("{new}{rest}")),
        b'%' => value.strip_suffix(&old).map_or_else(|| value.to_owned(), |rest| format!("{rest}{new}")),
        _ => value.replacen(&old, &new, 1),
    })
}

/// `#` takes the shortest match of a pattern off the start, and `%` off the end. Doubled, they take the longest.
fn trim<'v>(value: &'v str, operation: &str) -> Option<&'v str> {
    let operator = ["##", "#", "%%", "%"].into_iter().find(|operator| operation.starts_with(operator))?;
    let pattern = Some(&operation[operator.len()..])
        .filter(|pattern| !pattern.is_empty() && value.len() <= LONGEST_EXPRESSION)?;
    let pattern = Glob::new(pattern).ok()?.compile_matcher();
    let cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let mut kept = cuts.filter_map(|(start, end)| {
        let (removed, kept) = if operator.starts_with('#') { (start, end) } else { (end, start) };
        (!removed.is_empty() && pattern.is_match(removed)).then_some(kept)
    });
    Some(if matches!(operator, "#" | "%%") { kept.next() } else { kept.next_back() }.unwrap_or(value))
}

#[cfg(test)]
mod tests {
    use porteiro_core::testing::seeded;
    use proptest::prelude::*;

    use super::*;

    fn variables(is_complete: bool) -> Variables {
        let mut variables = Variables { is_complete, ..Variables::default() };
        for (name, value) in [("A", Some("hello")), ("P", Some("a/b/c")), ("SEALED", None), ("PASS", Some("hunter2"))] {
            variables.set(name, Variable { value: value.map(str::to_owned), is_secret: name == "PASS" });
        }
        variables
    }

    /// The results are those of `flux envsubst` 2.8.
    #[test]
    fn expands_as_flux_does() {
        for (text, expected) in [
            ("$$ $$$ a$$b $${A} $$${A} $A [${U}]", "$ $$ a$b ${A} $hello $A []"),
            ("${U:=${A}x} ${A:-d} ${U=d} ${U:+p} ${U:={a}} ${U:=b$$c}", "hellox hello d p {a} b$$c"),
            ("${#A} ${A^} ${A^^} ${A:1} ${A:1:2} [${A:99}]", "5 Hello HELLO ello el []"),
            ("${A#h*l} ${A##h*l} ${A%l*} ${A%%l*} ${P##*/} ${P%/*}", "lo o hel he c a/b"),
            (r"${A/l/L} ${A//l/L} ${A/#h/X} ${A/%o/X} ${A/l*/X} ${P//\//-}", "heLlo heLLo Xello hellX hello a-b-c"),
        ] {
            assert_eq!(variables(true).expand(text, &mut Vec::new()).unwrap(), expected);
        }
    }

    #[test]
    fn what_is_not_known_stays_and_what_is_secret_is_noted() {
        let mut secrets = Vec::new();
        let expanded = variables(false).expand("${U:=d} ${SEALED} ${a.b} ${A} ${PASS^^}", &mut secrets);
        assert_eq!(expanded.unwrap(), "${U:=d} ${SEALED} ${a.b} hello HUNTER2");
        assert_eq!(secrets, ["HUNTER2"]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn text_around_any_expression_is_kept(inside in r"[AUP$\{\}:=/#%^,\\*\[é0-9-]{0,12}") {
            let expanded = variables(true).expand(&format!("before ${{{inside}}} after"), &mut Vec::new()).unwrap();
            prop_assert!(expanded.starts_with("before ") && expanded.ends_with(" after"), "{}", expanded);
        }
    }
}
