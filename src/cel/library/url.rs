//! URLs, read as Go's `net/url` reads them.

use std::collections::BTreeMap;

use super::Function;
use crate::cel::Val::{self, Bool, Str};
use crate::cel::eval::Meter;
use crate::cel::{Dict, Error, Outcome};

/// What a path may hold without escaping, beside letters and digits.
const PATH_MARKS: &[u8] = b"-_.~$&+,/:;=@";

pub const FUNCTIONS: &[Function] = functions! {
    "url(string) -> url" => |machine, [Str(text)]| {
        machine.meter.traverse(text)?;
        let url = Url::parse(text).ok_or(Error::Failed("URL parse error during conversion from string"))?;
        machine.meter.keep(url).map(Val::Url)
    },
    "isURL(string) -> bool" => |machine, [Str(text)]| machine.meter.scan(text.len()).map(|()| Bool(is_url(text))),
    "<url>.getScheme() -> string" => |machine, [Val::Url(url)]| machine.meter.string(&url.scheme.to_ascii_lowercase()),
    "<url>.getHost() -> string" => |_, [Val::Url(url)]| Ok(Str(url.host)),
    "<url>.getHostname() -> string" => |_, [Val::Url(url)]| Ok(Str(split_port(url.host).0.trim_matches(['[', ']']))),
    "<url>.getPort() -> string" => |_, [Val::Url(url)]| Ok(Str(split_port(url.host).1)),
    "<url>.getEscapedPath() -> string" => |machine, [Val::Url(url)]| machine.meter.string(&escaped_path(url.path)),
    "<url>.getQuery() -> map<string,list<string>>" => |machine, [Val::Url(url)]| query(&mut machine.meter, url.query),
};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Url<'a> {
    scheme: &'a str,
    user: &'a str,
    /// With its port.
    host: &'a str,
    path: &'a str,
    /// What follows the scheme of a URL such as `mailto:ana@example.com`.
    opaque: &'a str,
    query: &'a str,
    fragment: &'a str,
}

/// An absolute URL, or an absolute path.
pub fn is_url(text: &str) -> bool {
    text == "*" || Url::split(text).is_some_and(|url| !url.scheme.is_empty() || text.starts_with('/'))
}

impl<'a> Url<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        Some(Url { fragment, ..Url::split(rest).filter(|_| is_url(text))? })
    }

    fn split(text: &'a str) -> Option<Self> {
        let is_scheme =
            |scheme: &str| scheme.starts_with(|first: char| first.is_ascii_alphabetic()) && consists_of(scheme, b"+-.");
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Url { scheme, query, ..Url::default() };
        match rest.strip_prefix("//").filter(|rest| !scheme.is_empty() || !rest.starts_with('/')) {
            Some(rest) => {
                let authority;
                (authority, url.path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                (url.user, url.host) = authority.rsplit_once('@').unwrap_or(("", authority));
            }
            None if scheme.is_empty() || rest.starts_with('/') => url.path = rest,
            None => url.opaque = rest,
        }
        let is_valid = !text.bytes().any(|byte| byte.is_ascii_control())
            && consists_of(url.user, b"-._:~!$&'()*+,;=%@")
            && is_host(url.host)
            && unescape(url.user).and(unescape(url.path)).is_some();
        is_valid.then_some(url)
    }
}

fn consists_of(text: &str, marks: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""))
}

fn is_host(host: &str) -> bool {
    let (name, port) = split_port(host);
    let is_bracketed = name.starts_with('[');
    let is_allowed = |byte: u8| {
        !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:[]<>\"".contains(&byte)
            // Only the zone of an IPv6 address is escaped.
            || (byte == b'%' && is_bracketed)
    };
    port.bytes().all(|byte| byte.is_ascii_digit())
        && name.bytes().all(is_allowed)
        && (!is_bracketed || name.ends_with(']'))
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2).filter(|(digits, _)| !digits.starts_with('+'))?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(bytes)
}

/// The path as it was written if that is escaped enough; otherwise it is escaped anew.
fn escaped_path(path: &str) -> String {
    if consists_of(path, &[PATH_MARKS, b"!'()*[]%"].concat()) {
        return path.to_owned();
    }
    let escape = |byte: u8| {
        let is_plain = byte.is_ascii_alphanumeric() || PATH_MARKS.contains(&byte);
        if is_plain { char::from(byte).to_string() } else { format!("%{byte:02X}") }
    };
    unescape(path).unwrap_or_default().into_iter().map(escape).collect()
}

/// Each key with all its values. A pair that is malformed is left out.
fn query<'a>(meter: &mut Meter<'a>, query: &str) -> Outcome<'a> {
    meter.work(query.len() * size_of::<Val<'_>>())?;
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for pair in query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        if let [Some(key), Some(value)] = [key, value].map(|part| unescape(&part.replace('+', " "))) {
            let key = meter.keep_text(&String::from_utf8_lossy(&key))?;
            values.entry(key).or_default().push(meter.string(&String::from_utf8_lossy(&value))?);
        }
    }
    let entries = values.into_iter().map(|(key, values)| Ok((Str(key), meter.list(values)?)));
    let entries: Vec<_> = entries.collect::<Result<_, _>>()?;
    Ok(Val::Map(Dict::Built(meter.keep_all(entries)?)))
}
