//! The values of expressions.

use std::cmp::Ordering;
use std::net::IpAddr;

use porteiro_core::syntax::url::Url;
use porteiro_core::value::{Address, Value};
use regex::Regex;

use super::library::{Amount, Authorizer, Cidr, Format, Moment, Semver};
use super::{Dict, List};

#[derive(Clone, Copy, Debug)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(&'a str),
    Bytes(&'a [u8]),
    List(List<'a>),
    Map(Dict<'a>),
    Optional(Option<&'a Val<'a>>),
    Timestamp(Moment),
    /// In nanoseconds.
    Duration(i64),
    Type(&'a str),
    /// A string literal that was compiled at load, as the pattern of `matches`, `find` or `findAll`.
    Pattern(&'a Regex),
    Quantity(&'a Amount),
    Ip(IpAddr),
    Cidr(Cidr),
    Url(&'a Url<'a>),
    Semver(&'a Semver<'a>),
    Format(&'static Format),
    Authorizer(&'a Authorizer<'a>),
    /// The `status` of a SubjectAccessReview.
    Decision(&'a Value<'a>),
}

/// Nothing is copied: lists and maps are read where they are.
impl<'a> From<&'a Value<'a>> for Val<'a> {
    #[inline]
    fn from(value: &'a Value<'a>) -> Self {
        match value {
            Value::Null => Val::Null,
            Value::Bool(flag) => Val::Bool(*flag),
            Value::Int(number) => Val::Int(*number),
            // A manifest's `2.0` reaches the API server as `2`.
            Value::Float(number) => value.as_i64().map_or(Val::Double(*number), Val::Int),
            Value::Str(text) => Val::Str(text),
            Value::List(items) => Val::List(List::Json(items)),
            Value::Map(map) => Val::Map(Dict::Json(map)),
        }
    }
}

impl<'a> Val<'a> {
    /// A length or position.
    pub fn count(count: usize) -> Self {
        Val::Int(count as i64)
    }

    /// Whether this is a string, bytes, a list or a map with nothing in it.
    #[inline]
    pub fn is_empty(self) -> bool {
        match self {
            Val::Str("") | Val::Bytes([]) => true,
            Val::List(list) => list.len() == 0,
            Val::Map(map) => map.len() == 0,
            _ => false,
        }
    }

    /// By which it can be found in the document that it was read from, if it is a map, a list or a string.
    pub fn address(self) -> Option<Address> {
        match self {
            Val::Map(Dict::Json(map)) => Some(Address::of_map(map)),
            Val::List(List::Json(items)) => Address::of_list(items),
            Val::Str(text) => Address::of_text(text),
            _ => None,
        }
    }

    /// What `type()` gives.
    pub fn type_name(self) -> &'a str {
        match self {
            Val::Null => "null_type",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Uint(_) => "uint",
            Val::Double(_) => "double",
            Val::Str(_) | Val::Pattern(_) => "string",
            Val::Bytes(_) => "bytes",
            Val::List(_) => "list",
            Val::Map(map) => map.type_name().unwrap_or("map"),
            Val::Optional(_) => "optional_type",
            Val::Timestamp(_) => "google.protobuf.Timestamp",
            Val::Duration(_) => "google.protobuf.Duration",
            Val::Type(_) => "type",
            Val::Quantity(_) => "kubernetes.Quantity",
            Val::Ip(_) => "net.IP",
            Val::Cidr(_) => "net.CIDR",
            Val::Url(_) => "kubernetes.URL",
            Val::Semver(_) => "kubernetes.Semver",
            Val::Format(_) => "kubernetes.NamedFormat",
            Val::Authorizer(_) => "kubernetes.authorization.Authorizer",
            Val::Decision(_) => "kubernetes.authorization.Decision",
        }
    }

    /// The order of two values, if they have one. Numbers of different types do; NaN does not.
    pub fn compare(self, other: Val<'_>) -> Option<Ordering> {
        match (self, other) {
            (Val::Int(a), Val::Int(b)) | (Val::Duration(a), Val::Duration(b)) => Some(a.cmp(&b)),
            (Val::Str(a), Val::Str(b)) => Some(a.cmp(b)),
            (Val::Bool(a), Val::Bool(b)) => Some(a.cmp(&b)),
            (Val::Bytes(a), Val::Bytes(b)) => Some(a.cmp(b)),
            (Val::Timestamp(a), Val::Timestamp(b)) => Some(a.utc.cmp(&b.utc)),
            (Val::Double(_), _) | (_, Val::Double(_)) => self.as_double()?.partial_cmp(&other.as_double()?),
            _ => Some(self.as_whole()?.cmp(&other.as_whole()?)),
        }
    }

    /// Any number, as a double.
    pub fn as_double(self) -> Option<f64> {
        match self {
            Val::Double(number) => Some(number),
            _ => self.as_whole().map(|number| number as f64),
        }
    }

    /// Any number that has no fraction.
    pub fn as_whole(self) -> Option<i128> {
        match self {
            Val::Int(number) => Some(number.into()),
            Val::Uint(number) => Some(number.into()),
            Val::Double(number) if number.fract() == 0.0 => Some(number as i128),
            _ => None,
        }
    }
}
