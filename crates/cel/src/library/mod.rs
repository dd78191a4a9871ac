//! The functions that Kubernetes gives expressions. Each library has a file.

/// Declares overloads: a signature, then what to do with arguments that match a pattern.
#[macro_export]
macro_rules! functions {
    ($($signature:expr => |$machine:pat_param, $arguments:pat_param| $body:expr,)+) => {
        &[$($crate::Function {
            signature: $crate::Signature($signature),
            run: |$machine, arguments| match *arguments {
                $arguments => $body,
                #[allow(unreachable_patterns)]
                _ => Err($crate::Error::NoOverload),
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

pub use self::authorizer::Authorizer;
pub use self::conversions::to_text;
pub use self::format::Format;
pub use self::lists::sort_by_keys;
pub use self::network::Cidr;
pub use self::printf::format_verbs;
pub use self::quantity::Amount;
pub use self::semver::Semver;
pub use self::signature::Signature;
pub use self::time::{Moment, shift};
use super::{Machine, Outcome, Val};

pub const KUBERNETES: [&[Function]; 13] = [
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
