//! ConfigMaps and Secrets. No message here repeats a value.

use porteiro_core::syntax::formats::decode_base64;
use porteiro_core::value::Field;
use serde::de::IgnoredAny;

use super::checker::{Checker, is_blank};
use super::forms;

const MAX_BYTES: usize = 1024 * 1024;

pub fn config_map(check: &mut Checker<'_>, map: Field<'_>) {
    let (data, binary) = (map.field("data"), map.field("binaryData"));
    keys(check, data);
    keys(check, binary);
    for (_, value) in data.entries().filter(|(key, _)| binary.field(key).is_set()) {
        check.duplicate(value, "is also a key of binaryData; remove one of the two");
    }
    let plain_size: usize = data.entries().map(|(_, value)| value.text().len()).sum();
    size(check, map, plain_size + decoded_size(binary));
}

/// `stringData` has been folded into `data`, unless it is malformed and so refused already.
pub fn secret(check: &mut Checker<'_>, secret: Field<'_>) {
    let (data, kind) = (secret.field("data"), secret.field("type"));
    keys(check, data);
    size(check, data, decoded_size(data));
    if secret.field("stringData").is_set() {
        return;
    }
    let mut require_key = |key| {
        if !data.field(key).is_set() {
            check.missing(data.field(key), format!("is required in a Secret of type {}; add it", kind.text()));
        }
    };
    match kind.text() {
        "kubernetes.io/tls" => {
            require_key("tls.crt");
            require_key("tls.key");
        }
        "kubernetes.io/basic-auth" if !data.field("password").is_set() => require_key("username"),
        "kubernetes.io/ssh-auth" => {
            check.required_by(data.field("ssh-privatekey"), kind, "for this type");
        }
        "kubernetes.io/dockercfg" => docker_config(check, data.field(".dockercfg")),
        "kubernetes.io/dockerconfigjson" => docker_config(check, data.field(".dockerconfigjson")),
        "kubernetes.io/service-account-token" => {
            let account = secret.field("metadata").field("annotations").field("kubernetes.io/service-account.name");
            check.required_by(account, kind, "for this type");
        }
        _ => {}
    }
}

fn docker_config(check: &mut Checker<'_>, config: Field<'_>) {
    if is_blank(config) {
        check.missing(config, "is required in a Secret of this type; set it to Docker's JSON configuration");
    } else if let Some(bytes) = decode_base64(config.text()) {
        let json = String::from_utf8_lossy(&bytes);
        let is_object = json.trim_start().starts_with(['{', 'n']) && serde_json::from_str::<IgnoredAny>(&json).is_ok();
        if !is_object {
            check.invalid(
                config,
                "is not a JSON object; give it in base64 under data, or as plain text under stringData",
            );
        }
    }
}

fn keys(check: &mut Checker<'_>, data: Field<'_>) {
    data.entries().for_each(|(key, value)| check.text_form(value, key, forms::data_key));
}

fn decoded_size(data: Field<'_>) -> usize {
    let digits = |value: Field<'_>| value.text().bytes().filter(|byte| !b"=\r\n".contains(byte)).count();
    data.entries().map(|(_, value)| digits(value) * 3 / 4).sum()
}

fn size(check: &mut Checker<'_>, holder: Field<'_>, bytes: usize) {
    if bytes > MAX_BYTES {
        check.invalid(
            holder,
            format!("holds {bytes} bytes, and the limit is {MAX_BYTES}; split it among several objects"),
        );
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn config_maps() {
        assert_cases(
            "ConfigMap",
            "",
            "data[a/b] = c\ndata[.env] = c => ok\nbinaryData[a b] = YQ==\ndata[logo.png] = a",
        );
        let full = "a".repeat(1024 * 1024);
        assert_cases("ConfigMap", "", &format!("binaryData = null & data = {{a: {full}}} => ok\ndata.a = {full} => /"));
    }

    #[test]
    fn secrets() {
        let cases = r#"
            stringData[a b] = c => data[a b]
            data.a = [104, 105] => ok
            type = kubernetes.io/tls & data[tls.crt] = '' => data[tls.key]
            type = kubernetes.io/tls & data[tls.crt] = '' & stringData[tls.key] = '' => ok
            type = kubernetes.io/basic-auth => ok
            type = kubernetes.io/basic-auth & data = null & stringData = null => data.username
            type = kubernetes.io/ssh-auth & data.ssh-privatekey = ''
            type = kubernetes.io/dockerconfigjson & stringData[.dockerconfigjson] = '{"auths": {}}' => ok
            type = kubernetes.io/dockerconfigjson & stringData[.dockerconfigjson] = '[]' => data[.dockerconfigjson]
            type = kubernetes.io/dockercfg => data[.dockercfg]
            type = kubernetes.io/service-account-token => metadata.annotations[kubernetes.io/service-account.name]
            type = example.com/anything => ok"#;
        assert_cases("Secret", "", cases);
    }
}
