use porteiro_core::testing::{any_value, damaged, seeded};
use porteiro_core::value::{FieldPath, Value};
use proptest::prelude::*;

use super::*;
use crate::testing::yaml;

fn only_document<'t>(name: &str, text: &'t str) -> Result<Document<'t>, SyntaxError> {
    chunks(name, text).last().unwrap().parse().pop().unwrap()
}

fn error(name: &str, text: &str) -> String {
    only_document(name, text).err().unwrap().in_file(name).to_string()
}

#[test]
fn documents_are_cut_as_kubectl_cuts_them() {
    let text = "%YAML 1.1\n---\n# nothing\n--- # one\na: |\n  ---\n...\n---\r\n\u{feff}b: 1\r\n--- {c: 2}\n---\n{\"d\": 3} {\"e\": 4}\n---";
    assert_eq!(Value::List(parse_yaml(text).unwrap()), yaml(r#"[{a: "---\n"}, {b: 1}, {c: 2}, {d: 3}, {e: 4}]"#));
}

#[test]
fn merges_follow_kubectl() {
    let document =
        only_document("a.yaml", "base: &base {a: 1, b: 1}\nown: {a: 0, <<: [*base, {b: 9, c: 9}], c: 2}").unwrap();
    assert_eq!(*document.value.get("own"), yaml("{a: 1, b: 1, c: 2}"));
    assert!(document.duplicate_keys.is_empty());
}

#[test]
fn a_duplicate_key_is_found_in_both_syntaxes() {
    for (name, text) in [("a.yaml", "a:\n- b: 1\n  b: 2\n"), ("a.json", "{\"a\":\n[{\"b\": 1,\n  \"b\": 2}]}")] {
        let document = only_document(name, text).unwrap();
        assert_eq!(document.duplicate_keys, [FieldPath::of(&["a"]).index(0).field("b")]);
        assert_eq!(document.layout.position(&document.duplicate_keys[0]), Position { line: 3, column: 3 });
        assert_eq!(document.value, yaml("a: [b: 2]"));
    }
}

#[test]
fn an_absent_field_is_placed_at_its_parent() {
    let path = FieldPath::of(&["spec", "é", "absent"]);
    for (name, text, line, column) in
        [("a.yaml", "x: 1\n---\nspec: {ü: 1, é: {}}", 3, 14), ("a.json", "{}\n {\"spec\": {\"é\": {}}}", 2, 12)]
    {
        assert_eq!(only_document(name, text).unwrap().layout.position(&path), Position { line, column });
    }
}

#[test]
fn errors_give_the_place_and_the_cause() {
    assert!(error("a.yaml", "a: 1\n---\nb:\n\tc: 1").starts_with("a.yaml:4:1: invalid YAML"));
    assert!(error("a.yaml", "a: 1\nb: \u{7}").starts_with("a.yaml:2:4: invalid YAML: a control character"));
    assert!(error("a.json", "{\"é\": 1,,}").starts_with("a.json:1:9: invalid JSON"));
    assert!(error("a.tf", "a = 1\nb = = 2\n").starts_with("a.tf:2:"));
    assert!(error("a.yaml", "a: 1\nb: [!c,d]").starts_with("a.yaml:2:4: invalid YAML"));
    assert!(error("a.json", "// a\n{}").ends_with("it has no comments; remove this one"));
    assert!(error("a.yaml", "a:\u{a0}1\nb: 2").contains("no-break space"));
    assert!(error("a.yaml", "a: *missing").contains("names no anchor"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let bomb: String =
        (1..12).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{}, ", level - 1).repeat(9))).collect();
    assert!(error("a.yaml", &format!("a0: &a0 x\n{bomb}")).contains("aliases expand past the limit"));
    assert!(error("a.yaml", &format!("a: {}", "[".repeat(100_000))).contains("limit of 256 levels"));
    assert!(error("a.yaml", &format!("{}a", "- ".repeat(100_000))).contains("limit of 256 levels"));
    assert!(error("a.tf", &format!("a = {}", "(".repeat(100_000))).contains("limit of 100 levels"));
    assert!(error("a.tf", &format!("a = {}1", "!".repeat(100_000))).contains("limit of 100 levels"));
}

#[test]
fn encodings_give_the_same_text() {
    let utf16 = |unit: fn(u16) -> [u8; 2], text: &str| text.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    let forms = [
        "\u{feff}a: 🚀\n".into(),
        "a: 🚀\r".into(),
        utf16(u16::to_le_bytes, "\u{feff}a: 🚀\n"),
        utf16(u16::to_be_bytes, "\u{feff}a: 🚀\n"),
    ];
    for bytes in forms {
        assert_eq!(encoding::decode(&bytes).unwrap(), "a: 🚀\n");
    }
    assert_eq!(encoding::decode(b"a: 1\nb: \xE9").unwrap_err().at, Position { line: 2, column: 4 });
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        assert!(encoding::decode(&utf16(unit, "a: 1\n")).unwrap_err().message.contains("no byte-order mark"));
    }
}

/// Whether the quick reader takes the text. If it does, it must give the full parser's value and positions.
fn is_read_quickly(text: &str) -> bool {
    let Some(quick) = simple_yaml::parse::<Value<'_>>(text, 1) else { return false };
    let full = yaml::parse(text, 1).ok().flatten().filter(|full| full.duplicate_keys.is_empty());
    assert_eq!(Some(quick), full.map(|full| (full.value, full.start)), "{text:?}");
    let outline = simple_yaml::parse(text, 1).map(|(outline, _)| outline);
    assert_eq!(outline, layout::outline_of_yaml(text, 1), "{text:?}");
    true
}

#[test]
fn the_quick_reader_takes_ordinary_manifests() {
    for text in [
        "# a\r\nspec:  # b\r\n  list:\n  - name: 'a b'  # c\n    args:\n      - --port=1\n      - \"\"\n  - - 0644\n\n  url: http://a/#b\n  none:\n  empty: {}\n",
        "rules:\n-\n  verbs: [\"gét\", list, a:b ] # a\n  selector: {app: web, ports: [1, {a: ~}]}\n",
        "script: |\r\n  a: b\r\n\r\n    # c\r\n\r\nfolded: >-\n  a\n  b\n\n   c\n  d\nlast: |-\n  e",
        "description: Names a\n  - \"field\"\n\n  of ¿it?\nnext:\n  (on its\n  own line)\n",
        "a: 'it''s: one \n\n  text'\nb: \"a\\n\\\"b\\\"\\\n  \\ c\"\n",
    ] {
        assert!(is_read_quickly(text), "{text:?}");
    }
}

/// Lines that are nearly plain YAML.
fn near_yaml() -> impl Strategy<Value = String> {
    let scalar = r##"(a|b c|é|1|0x1|no|~|\.inf|-1|-|a:b|a#b|'a'|''|"a"|--a|\$a|<<|\.\.\.|\?a)"##;
    let flow = format!(r"\[({scalar}(, ?)?){{0,3}}\]|\{{([ab]: ?({scalar}|\[a\])(, ?)?){{0,2}}\}}");
    let line = format!(r##"( {{2}}){{0,2}}(- ){{0,2}}([a-f]:|"[a-f]":|on:|<<:)?( ({scalar}|{flow}))?( #a)?"##);
    prop::collection::vec(prop::string::string_regex(&line).unwrap(), 1..6).prop_map(|lines| lines.join("\n"))
}

/// A scalar of any style that goes on over several lines, or nearly does.
fn near_multiline() -> impl Strategy<Value = String> {
    let start = r#"(a:|-|a:\n-|a:\n  b:|- a:|a:\n ) (\|-?|>-?|\|\+|a|1|'a?|"a?)( | #a)?"#;
    let line = r#" {0,5}(a|b c|é|- a|#a|a #b|a: b|\\|\\ a|\\n|''|---)?( |\\)?\r?"#;
    let end = r#"( {0,3}['"] ?)?(\n {0,2}(c: 1|- c|#c))?\n?"#;
    (start, prop::collection::vec(line, 0..5), end)
        .prop_map(|(start, lines, end)| format!("{start}\n{}{end}", lines.join("\n")))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_is_read_back(value in any_value()) {
        let document = Value::from([("root", value)]);
        let text = to_yaml(&document);
        prop_assert_eq!(&yaml::parse(&text, 1).unwrap().unwrap().value, &document, "{}", text);
    }

    #[test]
    fn the_quick_reader_agrees_with_the_full_one(texts in prop::collection::vec(prop_oneof![near_yaml(), near_multiline(), damaged(prop_oneof![near_yaml(), near_multiline(), any_value().prop_map(|value| to_yaml(&value))])], 24)) {
        for text in &texts {
            is_read_quickly(text);
        }
    }

    #[test]
    fn a_damaged_file_gives_documents_or_errors_inside_it(text in damaged(any_value().prop_flat_map(|value| prop_oneof![Just(to_yaml(&value)), Just(value.to_string())]))) {
        let lines = 1..=text.split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).count() + 1;
        for name in ["a.yaml", "a.json", "a.tf"] {
            for parsed in chunks(name, &text).iter().flat_map(Chunk::parse) {
                let at = parsed.map_or_else(|error| error.at, |document| document.layout.position(&FieldPath::of(&["a"])));
                prop_assert!(lines.contains(&at.line), "{} {:?}", name, at);
            }
        }
    }
}
