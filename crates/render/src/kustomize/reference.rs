//! How Kustomize reads the keys and paths of its files. What it would treat specially must not get past unnoticed.

use porteiro_core::value::Value;

/// Go's JSON reader takes a key in any letter case, and even `ſ` for `s`.
pub fn is_key(written: &str, name: &str) -> bool {
    written.to_uppercase().to_lowercase() == name.to_lowercase()
}

/// Gives each key of `object` that Kustomize would take for one of `names` exactly that spelling.
pub fn normalize_key_case(object: &mut Value<'static>, names: &[&'static str]) {
    let Value::Map(members) = object else { return };
    let normalized = std::mem::take(members).into_iter().map(|(key, member)| {
        let name = names.iter().find(|name| is_key(&key, name));
        (name.map_or(key, |name| (*name).into()), member)
    });
    *members = normalized.collect();
}

/// Whether Kustomize would try to download this: a URL, an address as `scp` writes it, or a path on GitHub.
pub fn is_remote(reference: &str) -> bool {
    let reference = reference.to_lowercase();
    let first = reference.split('/').next().unwrap_or_default();
    let is_scp_address =
        first.split_once('@').is_some_and(|(_, host)| host.contains([':', '.']) && reference.contains([':', '/']));
    reference.contains("://")
        || is_scp_address
        || ["github.com", "git::", "http:", "https:"].iter().any(|start| first.starts_with(start))
}

/// Whether a remote reference is one that a user who allows downloads has agreed to. Kustomize hands the `ref` in its
/// query to Git as an argument.
pub fn is_plain_download(reference: &str) -> bool {
    let reference = reference.to_lowercase();
    let scheme = reference.trim_start_matches("git::").split_once("://").map(|(scheme, _)| scheme);
    let has_option = ["=-", "=%2d"].iter().any(|start| reference.contains(start));
    matches!(scheme, None | Some("http" | "https" | "ssh")) && !has_option
}

#[cfg(test)]
mod tests {
    use porteiro_input::testing::yaml;

    use super::*;

    #[test]
    fn every_form_of_a_remote_base_is_known() {
        for remote in [
            "https://example.com/a.yaml",
            "HTTP://example.com",
            "GitHub.com/a/b?ref=v1",
            "git@example.com:a/b",
            "git::x",
            "file:///a",
        ] {
            assert!(is_remote(remote), "{remote}");
        }
        for local in ["../base", "./github.com/a", "icon@2x.png", "a/b@example.com:c"] {
            assert!(!is_remote(local), "{local}");
        }
        assert!(is_plain_download("git@example.com:a/b?ref=v1"));
        assert!(!is_plain_download("file:///a") && !is_plain_download("ssh://example.com/a/b?ref=--upload-pack=x"));
    }

    #[test]
    fn keys_are_respelt_as_go_reads_them() {
        let mut kustomization = yaml("{Reſources: [a], PATCHES: [b], other: 1}");
        normalize_key_case(&mut kustomization, &["resources", "patches"]);
        assert_eq!(kustomization, yaml("{resources: [a], patches: [b], other: 1}"));
    }
}
