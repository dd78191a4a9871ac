//! Charts' versions, and ranges of them as Helm writes those: <https://github.com/Masterminds/semver#basic-comparisons>.

use semver::{Version, VersionReq};

pub fn parse(text: &str) -> Option<Version> {
    Version::parse(text.trim_start_matches('v')).ok()
}

/// An empty range takes any release.
pub fn is_in_range(version: &Version, range: &str) -> bool {
    range.split("||").any(|alternative| requirement(alternative).is_some_and(|wanted| wanted.matches(version)))
}

/// Cargo's syntax wants commas, and takes a bare version for a caret range.
fn requirement(range: &str) -> Option<VersionReq> {
    let words: Vec<&str> = range.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let words = match words[..] {
        [] | ["*" | "x" | "X"] => return Some(VersionReq::STAR),
        [low, "-", high] => vec![">=", low, "<=", high],
        _ => words,
    };
    let mut comparators = Vec::new();
    let mut operator = String::new();
    for word in words {
        let version = word.trim_start_matches(['<', '>', '=', '~', '^']);
        operator += &word[..word.len() - version.len()];
        if !version.is_empty() {
            let written = std::mem::take(&mut operator);
            comparators.push(format!(
                "{}{}",
                if written.is_empty() { "=" } else { &written },
                version.trim_start_matches('v')
            ));
        }
    }
    VersionReq::parse(&comparators.join(",")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_read_as_helm_writes_them() {
        let version = parse("v1.4.2").unwrap();
        for range in
            ["", "*", "1.4.2", "1.x", "1.4", "^1.0.0", "~1.4.0", ">= 1.0.0 <2", "0.9.x || >=v1.4.0", "1.0 - 1.5"]
        {
            assert!(is_in_range(&version, range), "{range}");
        }
        for range in ["1.4.1", "1.3", "2.x", ">=1.0.0, <1.4.2", "~1.3.0", "latest"] {
            assert!(!is_in_range(&version, range), "{range}");
        }
    }
}
