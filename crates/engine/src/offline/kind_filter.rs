//! Tells from its text that a file or a document has no object of some kinds. Parsing is most of a pass's cost.

use memchr::memmem::Finder;

pub struct KindFilter<'k>(Vec<Finder<'k>>);

impl<'k> KindFilter<'k> {
    pub fn new(kinds: impl IntoIterator<Item = &'k str>) -> Self {
        KindFilter(kinds.into_iter().map(Finder::new).collect())
    }

    pub fn may_be_in(&self, text: &str) -> bool {
        match kind_of_only_object(text) {
            Some(kind) => self.0.iter().any(|wanted| wanted.needle() == kind.as_bytes()),
            None => self.0.iter().any(|wanted| wanted.find(text.as_bytes()).is_some()),
        }
    }
}

/// If the text is plainly one object in block style, which is no list of others.
fn kind_of_only_object(text: &str) -> Option<&str> {
    let mut kinds = Vec::new();
    let later_lines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| &text[at + 1..]);
    for line in [text].into_iter().chain(later_lines) {
        match line.as_bytes().first() {
            None | Some(b' ' | b'\n' | b'\r' | b'#') => {}
            Some(b'a'..=b'z') if !line.starts_with("items") => kinds.extend(line.strip_prefix("kind: ")),
            // A list may be at its key's own column.
            Some(b'-') if line.starts_with("- ") => {}
            // Such as a second document, or a key in quotes.
            _ => return None,
        }
    }
    let [line] = kinds[..] else { return None };
    let kind = line.lines().next()?.trim();
    (!kind.is_empty() && kind.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_text_that_cannot_hold_the_kind_is_ruled_out() {
        let services = KindFilter::new(["Service"]);
        for text in [
            "kind: Service\r\n",
            "apiVersion: v1\nkind: 'Service' # web",
            "kind: CustomResourceDefinition\n---\n{kind: Service}",
            "kind: Role\nspec: {}\nkind: Service",
            "kind: List\nitems:\n  - kind: Service",
            "- k8s:\n    definition:\n      kind: Service",
        ] {
            assert!(services.may_be_in(text), "{text}");
        }
        for text in ["kind: ServiceAccount\n", "# A Service\nkind: Role\nrules:\n- kind: Service", "{kind: Role}"] {
            assert!(!services.may_be_in(text), "{text}");
        }
    }
}
