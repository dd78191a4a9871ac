use super::*;
use crate::value::parse_json;

#[test]
fn secrets_are_masked_and_what_is_beside_them_is_not() {
    for (object, expected) in [
        (
            r#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"type":"a","data":{"a":"a"},"dta":{"a":"a"}}"#,
            r#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"a"},"type":"a","data":{"a":"***"},"dta":{"a":"***"}}"#,
        ),
        (
            r#"{"kind":"SecretList","items":[{"metadata":{"name":"a"},"data":{"a":"a"}}]}"#,
            r#"{"kind":"SecretList","items":[{"metadata":{"name":"a"},"data":{"a":"***"}}]}"#,
        ),
        (
            r#"{"env":[{"name":"A","Value":"a"},"A=a",{"name":"A=a"},{"name":"A","valueFrom":{"a":"a"}}]}"#,
            r#"{"env":[{"name":"A","Value":"***"},"***",{"name":"***"},{"name":"A","valueFrom":{"a":"a"}}]}"#,
        ),
        (r#"{"stringData":{"k:a":null,"YQ==":null}}"#, r#"{"stringData":{"k:***":"***","***":"***"}}"#),
        (r#"{"args":["--token=a","--port=1"],"dbPassword":1}"#, r#"{"args":["***","--port=1"],"dbPassword":"***"}"#),
        (
            r#"{"args":["--password","a","--v"],"run":"X=1 TOKEN=a"}"#,
            r#"{"args":["--password","***","--v"],"run":"***"}"#,
        ),
        (r#"{"password":["a"],"token":{"name":"a","b":"a"}}"#, r#"{"password":"***","token":{"name":"a","b":"***"}}"#),
        (r#"{"secretKey":1,"DB_PASS":1,"MAX_SIZE":1}"#, r#"{"secretKey":"***","DB_PASS":"***","MAX_SIZE":1}"#),
    ] {
        assert_eq!(masked(&parse_json(object).unwrap()).to_string(), expected);
    }
}

#[test]
fn what_only_names_a_secret_is_public() {
    for object in [
        r#"{"apiVersion":"external-secrets.io/v1","kind":"ExternalSecret","spec":{"data":[{"secretKey":"a","remoteRef":{}}]}}"#,
        r#"{"password":{"secretKeyRef":{"name":"a","key":"a"}},"serviceAccountToken":{"audience":"a"}}"#,
        r#"{"valuesFrom":[{"kind":"Secret","name":"a"}],"secretName":"a","existingSecret":"a","topologyKey":"a"}"#,
        r#"{"metadata":{"labels":{"env":"a b","token":"a"}},"environment":"production"}"#,
        r#"{"apiVersion":"v1","kind":"ConfigMap","data":{"a":"a"}}"#,
    ] {
        assert!(!holds_any(&parse_json(object).unwrap()), "{object}");
    }
}

#[test]
fn only_a_quoted_value_is_taken_out_of_a_message() {
    let message = r#"unknown field "Value" holds "a\"b"; did you mean "value"?"#;
    assert_eq!(
        without_quoted_texts(message, r#""Value""#),
        r#"unknown field "Value" holds "***"; did you mean "value"?"#
    );
}

#[test]
fn a_slip_at_any_letter_of_a_secret_maps_name_is_seen_through() {
    let name = "stringData";
    for at in 0..name.len() - 1 {
        let (start, letter, next, end) = (&name[..at], &name[at..=at], &name[at + 1..at + 2], &name[at + 2..]);
        for middle in [[next, letter], [next, ""], [letter, ""], ["x", next], [letter, "x"]] {
            let object = format!(r#"{{"{start}{}{end}":{{"a":"a"}}}}"#, middle.concat());
            assert!(holds_any(&parse_json(&object).unwrap()), "{object}");
        }
    }
}

#[test]
fn shared_secrets_are_those_of_the_objects_that_are_asked_about() {
    let [first, second, unshared] =
        [r#"{"token":"a"}"#, r#"{"token":"b"}"#, r#"{"token":"c"}"#].map(|json| parse_json(json).unwrap());
    let shared = SharedSecrets::new([&first, &second]);
    let found =
        |texts: SecretTexts| [&first, &second, &unshared].map(|object| texts.contains(object.get("token").text()));
    assert_eq!(found(shared.texts_of(&[&first, &unshared])), [true, false, true]);
    assert_eq!(found(shared.texts_of(&[&second, &first])), [true, true, false]);
    assert!(shared.texts_of(&[&Value::Null]).is_empty());
}
