//! The `urlPath` of an `apiCall`: <https://kubernetes.io/docs/reference/using-api/api-concepts/#resource-uris>.

use percent_encoding::percent_decode_str;
use porteiro_core::value::Value;

use super::Query;

pub enum Url<'u> {
    Objects(Query<'u>),
    Version,
    AccessReview,
}

impl<'u> Url<'u> {
    /// `None` for anything else, such as a subresource.
    pub fn parse(url: &'u str) -> Option<Url<'u>> {
        let (path, parameters) = url.split_once('?').unwrap_or((url, ""));
        let (api_version, rest) = match path.trim_matches('/').split_once('/') {
            None if path.trim_matches('/') == "version" => return Some(Url::Version),
            Some(("api", rest)) => rest.split_once('/')?,
            Some(("apis", rest)) => rest.split_at(rest.match_indices('/').nth(1)?.0),
            _ => return None,
        };
        let (namespace, plural, name) = match rest.trim_start_matches('/').split('/').collect::<Vec<_>>()[..] {
            ["subjectaccessreviews"] => return Some(Url::AccessReview),
            [plural] => ("", plural, ""),
            [plural, name] => ("", plural, name),
            ["namespaces", namespace, plural] => (namespace, plural, ""),
            ["namespaces", namespace, plural, name] => (namespace, plural, name),
            _ => return None,
        };
        let selector = |wanted: &str| {
            let text = parameters.split('&').find_map(|parameter| parameter.strip_prefix(wanted)).unwrap_or_default();
            parse_selector(&percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy())
        };
        let (labels, fields) = (selector("labelSelector="), selector("fieldSelector="));
        Some(Url::Objects(Query { api_version, plural, namespace, name, labels, fields, may_name_secret: false }))
    }
}

/// From a text such as `a=b,!c,d in (e,f)` to a LabelSelector.
fn parse_selector(text: &str) -> Value<'static> {
    let mut is_in_set = false;
    let requirements = text.split(|letter| {
        is_in_set = letter == '(' || (is_in_set && letter != ')');
        letter == ',' && !is_in_set
    });
    let requirements: Vec<_> =
        requirements.map(str::trim).filter(|text| !text.is_empty()).map(parse_requirement).collect();
    Value::from([("matchExpressions", requirements.into())])
}

fn parse_requirement(text: &str) -> Value<'static> {
    let signs = [("!=", "NotIn"), ("==", "In"), ("=", "In"), (" notin ", "NotIn"), (" in ", "In")];
    let compared = signs.iter().find_map(|(sign, operator)| Some((text.split_once(sign)?, *operator)));
    let (key, operator, values) = match (compared, text.strip_prefix('!')) {
        (Some(((key, values), operator)), _) => {
            (key, operator, values.trim_matches([' ', '(', ')']).split(',').map(str::trim).collect())
        }
        (None, Some(key)) => (key, "DoesNotExist", Vec::new()),
        (None, None) => (text, "Exists", Vec::new()),
    };
    Value::from([("key", key.trim().into()), ("operator", operator.into()), ("values", values.into())]).to_static()
}
