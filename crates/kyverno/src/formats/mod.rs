//! The small formats that patterns, JMESPath and CEL share.

pub mod certificate;
pub mod image;
pub mod text;
pub mod time;
pub mod wildcard;
