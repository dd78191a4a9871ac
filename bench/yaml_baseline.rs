//! The baseline for `check`: reads a folder's files into `serde_json::Value` with the YAML crate, on one thread.
//!
//!     yaml-baseline FOLDER

use libyaml_safer::{EventData, Parser, ScalarStyle};
use serde_json::Value;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    let folder = std::env::args().nth(1).ok_or_else(|| anyhow::anyhow!("usage: yaml-baseline FOLDER"))?;
    let mut objects = 0;
    for entry in std::fs::read_dir(folder)? {
        let text = std::fs::read(entry?.path())?;
        let mut parser = Parser::new();
        parser.set_input(&text[..]);
        loop {
            match parser.parse()?.data {
                EventData::StreamEnd => break,
                EventData::DocumentStart { .. } => {
                    objects +=
                        usize::from(std::hint::black_box(read(&mut parser)?).is_some_and(|value| value.is_object()))
                }
                _ => {}
            }
        }
    }
    println!("{objects} objects");
    Ok(())
}

/// The next value, or `None` at the end of a list or map.
fn read(parser: &mut Parser<&[u8]>) -> anyhow::Result<Option<Value>> {
    Ok(Some(match parser.parse()?.data {
        EventData::Scalar { value, style: ScalarStyle::Plain, .. } => value
            .parse::<i64>()
            .map(Value::from)
            .or_else(|_| value.parse::<bool>().map(Value::from))
            .unwrap_or(Value::String(value)),
        EventData::Scalar { value, .. } => Value::String(value),
        EventData::SequenceStart { .. } => std::iter::from_fn(|| read(parser).transpose()).collect::<Result<_, _>>()?,
        EventData::MappingStart { .. } => {
            let mut members = serde_json::Map::new();
            while let Some(Value::String(key)) = read(parser)? {
                members.insert(key, read(parser)?.unwrap_or_default());
            }
            Value::Object(members)
        }
        _ => return Ok(None),
    }))
}
