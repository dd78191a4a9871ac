//! Which places in an object hold secrets.
//!
//! The object may be wrong in any way, since that is when porteiro has something to say about it. So whatever is near
//! a secret's place, and is not known to be public, counts as secret too.

use super::MASK;
use crate::value::Value;

/// Annotations in which a tool keeps a copy of the whole object.
const COPIES_OF_THE_OBJECT: [&str; 3] =
    ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"];

/// Members whose keys are public and whose values are secret, in any kind of object.
pub(super) const SECRET_MAPS: [&str; 4] =
    ["stringData", "vault_secrets", "configurationProtectedSettings", "protectedSettings"];

/// How the name of a list of variables ends, in lower case.
const VARIABLE_LISTS: [&str; 5] = ["env", "envs", "envvars", "environment", "httpheaders"];

/// How the name of a field that holds a credential ends, in lower case. Names such as `secretName` and `tlsSecret`
/// refer to a Secret, and are public.
const CREDENTIALS: [&str; 14] = [
    "password",
    "passwd",
    "passphrase",
    "token",
    "credentials",
    "authorization",
    "apikey",
    "accesskey",
    "privatekey",
    "clientsecret",
    "_secret",
    "_key",
    "-secret",
    "-key",
];

/// The value of a name such as `DB_PASS` is secret if the name has one of these words.
const CREDENTIAL_WORDS: [&str; 7] = ["PASS", "PASSWORD", "PWD", "SECRET", "TOKEN", "KEY", "CREDENTIALS"];

/// Under a credential's name, these say where the credential is kept or what sort it is.
const REFERENCES: [&str; 9] =
    ["name", "namespace", "key", "kind", "type", "path", "optional", "secretName", "description"];

const PUBLIC_IN_A_SECRET: [&str; 4] = ["apiVersion", "kind", "type", "immutable"];

const METADATA: [&str; 15] = [
    "name",
    "generateName",
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "labels",
    "annotations",
    "ownerReferences",
    "finalizers",
    "managedFields",
    "selfLink",
];

/// What a value is, as far as secrets go. It follows from the way that leads to the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Zone {
    /// Public itself, though there may be secrets inside it.
    Open,
    /// Public with everything inside it, such as labels.
    Public,
    Annotations,
    SecretList,
    SecretItems,
    SecretObject,
    SecretMetadata,
    /// A list such as `env`.
    Variables,
    Variable,
    /// A map under a credential's name. It may hold the credential, or only refer to it.
    Credential,
    /// A command line with a flag such as `--password`, whose value is the next item.
    Arguments,
    /// A map with public keys and secret values.
    SecretMap,
    /// Secret with everything inside it.
    Secret,
}

impl Zone {
    /// For a whole object, or a value whose place says nothing about it.
    pub fn of(value: &Value<'_>) -> Zone {
        match value {
            Value::Str(text) if is_secret_text(text) => Zone::Secret,
            Value::Map(_) if is_secret_object(value) => Zone::SecretObject,
            Value::Map(_) if is_secret_list(value) => Zone::SecretList,
            Value::Map(_) if value.get("kind").is_null() && is_variable_name(value.get("name").text()) => {
                Zone::Variable
            }
            Value::List(items) if items.iter().any(|item| is_credential_flag(item.text())) => Zone::Arguments,
            _ => Zone::Open,
        }
    }

    pub fn item(self, item: &Value<'_>) -> Zone {
        match (self, item) {
            (Zone::Public, _) => Zone::Public,
            (Zone::SecretItems, Value::Map(_)) => Zone::SecretObject,
            (Zone::Variables, Value::Map(_)) => Zone::Variable,
            (Zone::Secret | Zone::SecretItems | Zone::Variables, _) => Zone::Secret,
            (Zone::Arguments, _) if !item.text().starts_with('-') => Zone::Secret,
            _ => Zone::of(item),
        }
    }

    pub fn member(self, parent: &Value<'_>, name: &str, value: &Value<'_>) -> Zone {
        match self {
            Zone::Public => Zone::Public,
            Zone::Secret | Zone::SecretMap => Zone::Secret,
            Zone::Annotations if COPIES_OF_THE_OBJECT.contains(&name) || is_serialized_object(value.text()) => {
                Zone::Secret
            }
            Zone::Annotations if value.children().next().is_some() => Zone::Secret,
            Zone::Annotations => Zone::Public,
            Zone::SecretList if name == "items" && value.as_list().is_some() => Zone::SecretItems,
            Zone::SecretObject if name == "metadata" && value.as_map().is_some() => Zone::SecretMetadata,
            Zone::SecretObject if PUBLIC_IN_A_SECRET.contains(&name) => Zone::Open,
            Zone::SecretObject => Zone::secret_values(value),
            Zone::SecretMetadata | Zone::SecretList if !METADATA.contains(&name) && !is_of_list(name) => {
                Zone::secret_values(value)
            }
            // A name with `=` or a space in it has taken in the value.
            Zone::Variable if name == "name" && value.as_str().is_some_and(|text| !text.contains(['=', ':', ' '])) => {
                Zone::Public
            }
            Zone::Variable if name == "valueFrom" && value.as_map().is_some() => Zone::Open,
            Zone::Variable => Zone::Secret,
            Zone::Credential if REFERENCES.contains(&name) => Zone::Open,
            Zone::Credential if value.as_map().is_none() => Zone::of_credential(value),
            _ => Zone::by_name(parent, name, value),
        }
    }

    /// What to show in place of a member's key, if a secret may have become part of it. That happens in
    /// `{key:value}` with no space after the colon, and to what follows a comma in `{key: a,b}`.
    pub fn masked_key(self, name: &str, value: Option<&Value<'_>>) -> Option<String> {
        if self == Zone::Secret {
            return Some(MASK.to_owned());
        }
        let is_beside_secrets = matches!(
            self,
            Zone::SecretMap | Zone::Credential | Zone::Variable | Zone::SecretObject | Zone::SecretMetadata
        );
        // The `=` at the end of base64 separates nothing.
        if let Some(at) = name.trim_end_matches('=').bytes().position(|byte| matches!(byte, b':' | b'='))
            && (is_beside_secrets
                || self != Zone::Public && (is_credential_name(&name[..at]) || is_secret_assignment(name)))
        {
            return Some(format!("{}{MASK}", &name[..=at]));
        }
        let is_field = || {
            METADATA.contains(&name)
                || PUBLIC_IN_A_SECRET.contains(&name)
                || ["data", "stringData", "metadata", "value", "valueFrom"].contains(&name)
        };
        let has_no_value = value.is_some_and(|value| value.is_null() || value.as_str() == Some(""));
        (is_beside_secrets && has_no_value && !is_field()).then(|| MASK.to_owned())
    }

    fn secret_values(value: &Value<'_>) -> Zone {
        if value.as_map().is_some() { Zone::SecretMap } else { Zone::Secret }
    }

    fn of_credential(value: &Value<'_>) -> Zone {
        match value {
            Value::Map(_) => Zone::Credential,
            Value::Bool(_) => Zone::Open,
            Value::List(items) if items.iter().all(|item| item.as_map().is_some()) => Zone::Open,
            _ => Zone::Secret,
        }
    }

    fn by_name(parent: &Value<'_>, name: &str, value: &Value<'_>) -> Zone {
        let is_text_or_number = matches!(value, Value::Str(_) | Value::Int(_) | Value::Float(_));
        if SECRET_MAPS.iter().any(|known| is_misspelling(name, known)) {
            return Zone::secret_values(value);
        }
        if VARIABLE_LISTS.iter().any(|ending| ends_with(name, ending)) {
            return match value {
                Value::List(_) => Zone::Variables,
                // One variable that has lost its dash.
                Value::Map(members) if members.get("name").is_some() => Zone::Variable,
                Value::Map(_) => Zone::SecretMap,
                Value::Str(text) if text.contains(['=', ':', ' ']) => Zone::Secret,
                // Such as `environment: production`.
                _ => Zone::Open,
            };
        }
        // A `value` beside `env` is a variable's, with too little indentation.
        let is_value_of_variable = || {
            name.eq_ignore_ascii_case("value")
                && (!parent.get("env").is_null() || is_credential_name(parent.get("name").text()))
        };
        match name {
            "labels" | "matchLabels" | "nodeSelector" | "managedFields" if value.as_str().is_none() => Zone::Public,
            "annotations" if value.as_map().is_some() => Zone::Annotations,
            "automountServiceAccountToken" | "serviceAccountToken" if !is_text_or_number => Zone::Public,
            // Beside a reference, these only name a Secret or one of its keys.
            "secret" | "secretKey" if is_text_or_number && !has_reference(parent) => Zone::Secret,
            _ if is_credential_name(name) => Zone::of_credential(value),
            _ if is_text_or_number && is_value_of_variable() => Zone::Secret,
            _ if COPIES_OF_THE_OBJECT.contains(&name) => Zone::Secret,
            _ => Zone::of(value),
        }
    }
}

/// `{kind: Secret, name: a}` only refers to one.
fn is_secret_object(value: &Value<'_>) -> bool {
    let kind = value.get("kind").text();
    let has = |name: &str| !value.get(name).is_null();
    // Of the core group's kinds, only these two have `data`.
    let is_core_data = has("data") && value.get("apiVersion").text() == "v1" && !is_misspelling(kind, "ConfigMap");
    is_core_data
        || (is_misspelling(kind, "Secret") && (has("apiVersion") && !has("name") || has("metadata") || has("data")))
}

/// Its items do not repeat their kind. With no kind of its own, a list may be one of Secrets too.
fn is_secret_list(value: &Value<'_>) -> bool {
    match value.get("kind").as_str() {
        Some(kind) => is_misspelling(kind, "SecretList"),
        None => value.get("apiVersion").text() == "v1" && value.get("items").as_list().is_some(),
    }
}

fn is_of_list(name: &str) -> bool {
    matches!(name, "apiVersion" | "kind" | "metadata")
}

fn is_secret_text(text: &str) -> bool {
    // Most texts are one word, which is none of the three.
    text.bytes().any(|byte| matches!(byte, b'=' | b'"' | ..=b' '))
        && (is_secret_assignment(text) || is_command_with_credential(text) || is_serialized_object(text))
}

/// A copy of an object in JSON, such as an annotation that a tool writes.
fn is_serialized_object(text: &str) -> bool {
    text.contains("\"apiVersion\"")
}

fn has_reference(parent: &Value<'_>) -> bool {
    ["remoteRef", "secretName", "key"].iter().any(|name| !parent.get(name).is_null())
}

/// It starts with an assignment such as `DB_HOST=a`, or has one such as `--password=a` anywhere.
fn is_secret_assignment(text: &str) -> bool {
    let Some((before_last, _)) = text.rsplit_once('=') else { return false };
    let last_word = |piece| str::rsplit(piece, char::is_whitespace).next().unwrap_or_default();
    before_last.split('=').next().is_some_and(is_variable_name)
        || before_last.split('=').map(last_word).any(is_credential_name)
}

/// Such as `login --password a`.
fn is_command_with_credential(text: &str) -> bool {
    text.split_ascii_whitespace().rev().skip(1).any(is_credential_flag)
}

fn is_credential_flag(text: &str) -> bool {
    text.starts_with('-') && !text.contains(['=', ' ']) && is_credential_name(text)
}

fn is_variable_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_') && name.contains('_')
}

fn is_credential_name(name: &str) -> bool {
    CREDENTIALS.iter().any(|ending| ends_with(name, ending))
        || (is_variable_name(name) && name.split('_').any(|word| CREDENTIAL_WORDS.contains(&word)))
}

/// In any letter case.
fn ends_with(name: &str, ending: &str) -> bool {
    let mut letters = name.bytes().rev();
    ending.bytes().rev().all(|wanted| letters.next().is_some_and(|letter| letter.eq_ignore_ascii_case(&wanted)))
}

/// Whether `word` is `known`, except perhaps for letter case and one slip of the keyboard.
fn is_misspelling(word: &str, known: &str) -> bool {
    // Every name in an object comes here. In five letters or more, one slip leaves the first two or the last two.
    debug_assert!(known.len() >= 5);
    let keeps_an_end = || {
        let starts_alike =
            word.as_bytes().get(..2).is_some_and(|start| start.eq_ignore_ascii_case(&known.as_bytes()[..2]));
        starts_alike || ends_with(word, &known[known.len() - 2..])
    };
    word.len().abs_diff(known.len()) <= 1
        && keeps_an_end()
        && (word == known || strsim::osa_distance(&word.to_ascii_lowercase(), &known.to_ascii_lowercase()) <= 1)
}
