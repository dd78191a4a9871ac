//! The functions that Kubernetes 1.34 gives expressions, one file a library.

/// Declares overloads: a signature, then what to do with arguments that match a pattern.
macro_rules! functions {
    ($($signature:expr => |$machine:pat_param, $arguments:pat_param| $body:expr,)+) => {
        &[$(crate::cel::library::Function {
            signature: crate::cel::library::Signature($signature),
            run: |$machine, arguments| match *arguments {
                $arguments => $body,
                _ => Err(crate::cel::Error::NoOverload),
            },
        }),+]
    };
}

mod authorizer;
mod conversions;
mod format;
mod lists;
mod network;
mod optional;
mod printf;
mod quantity;
mod regex;
mod semver;
mod signature;
mod strings;
mod time;
mod url;

use std::sync::LazyLock;

use hashbrown::HashMap;

pub use self::authorizer::Authorizer;
pub use self::conversions::to_text;
pub use self::format::Format;
pub use self::lists::sort_by_keys;
pub use self::network::Cidr;
pub use self::printf::format_verbs;
pub use self::quantity::Amount;
pub use self::semver::Semver;
pub use self::signature::Signature;
pub use self::time::{Moment, parse_date, parse_timestamp, shift};
pub use self::url::Url;
use super::{Machine, Outcome, Val};

const LIBRARIES: [&[Function]; 13] = [
    authorizer::FUNCTIONS,
    conversions::FUNCTIONS,
    format::FUNCTIONS,
    lists::FUNCTIONS,
    network::FUNCTIONS,
    optional::FUNCTIONS,
    printf::FUNCTIONS,
    quantity::FUNCTIONS,
    regex::FUNCTIONS,
    semver::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
    url::FUNCTIONS,
];

/// Functions that look at the shape of a list, map or optional value and not at what is in it.
const SHAPE_ONLY: [&str; 12] = [
    "size",
    "dyn",
    "type",
    "optional.of",
    "hasValue",
    "value",
    "first",
    "last",
    "slice",
    "reverse",
    "flatten",
    "unwrapOpt",
];

pub struct Function {
    pub signature: Signature,
    pub run: for<'a> fn(&mut Machine<'a>, &[Val<'a>]) -> Outcome<'a>,
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.signature.name()
    }

    pub fn reads_inside_arguments(&self) -> bool {
        !SHAPE_ONLY.contains(&self.name())
    }
}

pub fn all() -> impl Iterator<Item = &'static Function> {
    LIBRARIES.into_iter().flatten()
}

/// The overloads of a function.
pub fn named(name: &str) -> impl Iterator<Item = &'static Function> + use<> {
    static BY_NAME: LazyLock<HashMap<&str, Vec<&Function>>> = LazyLock::new(|| {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        all().for_each(|function| by_name.entry(function.name()).or_default().push(function));
        by_name
    });
    BY_NAME.get(name).into_iter().flatten().copied()
}
