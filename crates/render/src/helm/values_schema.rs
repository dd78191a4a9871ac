//! Helm downloads whatever a chart's `values.schema.json` refers to, so it may only check a schema that refers to nothing.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use porteiro_input::normalize;

const FILE_NAME: &str = "values.schema.json";

/// Helm's own limit for an unpacked chart.
const MAX_UNPACKED_BYTES: u64 = 100 << 20;
const MAX_NESTED_ARCHIVES: usize = 5;

/// The drafts of JSON Schema that Helm knows without a download.
const KNOWN_DRAFTS: [&str; 6] = [
    "json-schema.org/schema",
    "json-schema.org/draft-04/schema",
    "json-schema.org/draft-06/schema",
    "json-schema.org/draft-07/schema",
    "json-schema.org/draft/2019-09/schema",
    "json-schema.org/draft/2020-12/schema",
];

/// Whether `file`, which a chart has as `name`, is or holds a schema that could make Helm open a connection.
pub fn may_cause_download(name: &Path, file: &Path) -> bool {
    let mut room = MAX_UNPACKED_BYTES;
    (is_schema(name) || is_archive(name))
        && !File::open(file)
            .and_then(|mut file| is_safe(name, &mut file, MAX_NESTED_ARCHIVES, &mut room))
            .unwrap_or(false)
}

fn is_schema(name: &Path) -> bool {
    // Helm takes a backslash in an archive for a slash.
    name.as_os_str().as_encoded_bytes().ends_with(FILE_NAME.as_bytes())
}

fn is_archive(name: &Path) -> bool {
    name.as_os_str().as_encoded_bytes().ends_with(b".tgz")
}

/// `room` is how many more bytes may be unpacked.
fn is_safe(name: &Path, content: &mut dyn Read, levels: usize, room: &mut u64) -> io::Result<bool> {
    if is_schema(name) {
        return Ok(
            serde_json::from_reader(io::BufReader::new(content)).is_ok_and(|schema| refers_only_to_itself(&schema))
        );
    }
    if !is_archive(name) {
        return Ok(true);
    }
    for entry in tar::Archive::new(MultiGzDecoder::new(content).take(MAX_UNPACKED_BYTES)).entries()? {
        let mut entry = entry?;
        let name = normalize(&entry.path()?);
        let Some(left) = room.checked_sub(entry.size()).filter(|_| levels > 0) else { return Ok(false) };
        *room = left;
        if !is_safe(&name, &mut entry, levels - 1, room)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn refers_only_to_itself(schema: &serde_json::Value) -> bool {
    let is_local = |(key, member): (&String, &serde_json::Value)| match (key.as_str(), member.as_str()) {
        ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => target.starts_with('#'),
        ("$schema", Some(draft)) => {
            let draft = draft.trim_start_matches("http://").trim_start_matches("https://");
            KNOWN_DRAFTS.contains(&draft.trim_end_matches('#'))
        }
        _ => refers_only_to_itself(member),
    };
    schema.as_object().into_iter().flatten().all(is_local)
        && schema.as_array().into_iter().flatten().all(refers_only_to_itself)
}
