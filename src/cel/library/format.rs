//! Named formats of strings, such as `format.dns1123Label()`.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Function, parse_date, parse_timestamp, url};
use crate::cel::Val::{self, Optional, Str};
use crate::syntax::formats::is_uuid;
use crate::syntax::names::{self, Verdict};

#[derive(Debug)]
pub struct Format {
    name: &'static str,
    check: fn(&str) -> Verdict,
}

/// Declares the table of formats, and a function `format.NAME()` for each.
macro_rules! formats {
    ($($name:literal => $check:expr,)+; $($others:tt)+) => {
        static FORMATS: &[Format] = &[$(Format { name: $name, check: $check }),+];

        pub const FUNCTIONS: &[Function] = functions! {
            $(concat!("format.", $name, "() -> format") => |_, []| Ok(named($name).unwrap_or(Val::Null)),)+
            $($others)+
        };
    };
}

formats! {
    "dns1123Label" => names::dns_label,
    "dns1123Subdomain" => names::dns_subdomain,
    "dns1035Label" => names::dns_1035_label,
    "dns1123LabelPrefix" => |text| names::dns_label(&names::completed(text)),
    "dns1123SubdomainPrefix" => |text| names::dns_subdomain(&names::completed(text)),
    "dns1035LabelPrefix" => |text| names::dns_1035_label(&names::completed(text)),
    "qualifiedName" => names::qualified_name,
    "labelValue" => names::label_value,
    "uri" => |text| url::is_url(text).then_some(()).ok_or("invalid URI for request"),
    "uuid" => |text| is_uuid(text).then_some(()).ok_or("does not match the UUID format"),
    "byte" => |text| BASE64_STANDARD.decode(text).ok().filter(|_| !text.is_empty()).map(drop).ok_or("invalid base64"),
    "date" => |text| parse_date(text).map(drop).ok_or("invalid date"),
    "datetime" => |text| is_date_time(text).then_some(()).ok_or("invalid datetime"),
    ;
    "format.named(string) -> optional<format>" => |machine, [Str(name)]| machine.meter.optional(named(name)),
    "<format>.validate(string) -> optional<list<string>>" => |machine, [Val::Format(format), Str(text)]| {
        machine.meter.traverse(text)?;
        let Err(broken) = (format.check)(text) else { return Ok(Optional(None)) };
        let messages = machine.meter.list([Str(broken)])?;
        machine.meter.optional(Some(messages))
    },
}

fn named(name: &str) -> Option<Val<'static>> {
    FORMATS.iter().find(|format| format.name == name).map(Val::Format)
}

/// OpenAPI's format, in which letter case does not count and the hour has two digits.
fn is_date_time(text: &str) -> bool {
    text.find(':') == Some("2025-01-31T12".len()) && parse_timestamp(&text.to_ascii_uppercase()).is_some()
}
