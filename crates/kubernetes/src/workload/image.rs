//! Image references: <https://pkg.go.dev/github.com/distribution/reference>.

use porteiro_core::Findings;
use porteiro_core::syntax::text::quote;
use porteiro_core::value::Field;

use super::IMAGE;

const LONGEST_PATH: usize = 255;
const LONGEST_TAG: usize = 128;

pub fn check(image: Field<'_>, findings: &mut Findings) {
    let text = image.text();
    // A tool or a controller fills these in.
    let is_placeholder = text.trim().is_empty() || text.starts_with("ko://") || text.contains(['$', '{', '<']);
    let before_path = text.rsplit("://").next().and_then(|rest| rest.split_once('/')).map_or("", |(host, _)| host);
    if before_path.contains('@') && !is_placeholder {
        findings.add(&IMAGE, image, "has credentials in it, so it cannot be pulled; put them in imagePullSecrets");
    } else if let Some(cause) = parse_image(text).err().filter(|_| !is_placeholder) {
        findings.add(&IMAGE, image, format!("{} is no image reference, so it cannot be pulled; {cause}", quote(text)));
    }
}

/// The parts of a reference, as they are written.
pub struct ImageReference<'t> {
    pub host: Option<&'t str>,
    pub path: &'t str,
    pub tag: Option<&'t str>,
    pub digest: Option<&'t str>,
}

/// The error says what a reference must be like.
pub fn parse_image(reference: &str) -> Result<ImageReference<'_>, &'static str> {
    if reference.contains("://") {
        return Err("leave the scheme out");
    }
    let (rest, digest) = reference.split_once('@').map_or((reference, None), |(rest, digest)| (rest, Some(digest)));
    let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost" || first != first.to_lowercase();
    let (host, rest) = rest
        .split_once('/')
        .filter(|(first, _)| is_host(first))
        .map_or((None, rest), |(host, rest)| (Some(host), rest));
    let (path, tag) = rest.split_once(':').map_or((rest, None), |(path, tag)| (path, Some(tag)));
    let faults = [
        (host.is_none_or(is_valid_host), "the registry must be a host name with an optional port"),
        (
            path.len() <= LONGEST_PATH && path.split('/').all(is_valid_component),
            "each part of its path must be lower-case letters and digits, joined by '.', '_' or '-'",
        ),
        (tag.is_none_or(is_valid_tag), "a tag is 1 to 128 letters, digits, '_', '.' and '-', after one colon"),
        (digest.is_none_or(is_valid_digest), "a digest is sha256: and 64 lower-case hexadecimal digits"),
    ];
    let fault = faults.into_iter().find(|(is_valid, _)| !is_valid);
    fault.map_or(Ok(ImageReference { host, path, tag, digest }), |(_, cause)| Err(cause))
}

fn is_valid_host(host: &str) -> bool {
    let is_port = |port: &str| !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit());
    let name = host.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(host, |(name, _)| name);
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    (name.starts_with('[') && name.ends_with(']')) || name.split('.').all(is_label)
}

fn is_valid_component(component: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_separator = |between: &str| matches!(between, "." | "_" | "__") || between.bytes().all(|byte| byte == b'-');
    component.starts_with(is_plain) && component.ends_with(is_plain) && component.split(is_plain).all(is_separator)
}

fn is_valid_tag(tag: &str) -> bool {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    tag.len() <= LONGEST_TAG
        && tag.starts_with(is_word)
        && tag.chars().all(|letter| is_word(letter) || ".-".contains(letter))
}

fn is_valid_digest(digest: &str) -> bool {
    let (algorithm, digits) = digest.split_once(':').unwrap_or_default();
    matches!((algorithm, digits.len()), ("sha256", 64) | ("sha384", 96) | ("sha512", 128))
        && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::parse_image;

    #[test]
    fn references() {
        let digest = format!("a:1@sha256:{}", "0f".repeat(32));
        for valid in ["nginx", "localhost:5000/a", "Registry/a__b--c.d:V1_a.b-c", "[::1]:5000/a", "a/b/c:1", &digest] {
            assert_eq!(parse_image(valid).err(), None, "{valid}");
        }
        for invalid in [
            "Nginx",
            "a:",
            ":1",
            "a::1",
            "a:1+b",
            "a//b",
            "a/",
            "https://a/b",
            "a@sha256:0f",
            "a b",
            "a.-b",
            "a:1/b:2:3",
            "a:-1",
        ] {
            assert!(parse_image(invalid).is_err(), "{invalid}");
        }
    }
}
