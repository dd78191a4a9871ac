//! What is applied now, against which the inputs are judged as updates.
//!
//! A base can be a whole cluster's dump, so its objects wait in a temporary file, and only an index is in memory.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use porteiro_core::TypeName;
use porteiro_core::value::{Value, parse_json};
use porteiro_input::ReadError;
use porteiro_kubernetes::apiserver::is_exported;

use super::objects::{Location, Sighting};
use super::{Files, Run};

/// The folders from which the paths of the base and of the inputs correspond. All are canonical.
pub struct Roots {
    pub of_base: Vec<PathBuf>,
    pub of_inputs: Vec<PathBuf>,
}

pub struct Base {
    spool: File,
    objects: Vec<BaseObject>,
    /// From the digests of an input's identity and location to a position in `objects`.
    /// `None` if the base has several objects that it could stand for.
    pairs: HashMap<Digests, Option<usize>>,
    removed: Vec<usize>,
    hasher: RandomState,
    input_roots: Vec<PathBuf>,
}

pub struct BaseObject {
    offset: u64,
    length: usize,
    is_exported: bool,
    /// As [`Sighting::may_change`].
    pub may_change: bool,
    pub file: String,
    pub line: usize,
    pub secrets: Arc<[String]>,
}

/// What the base has of an input.
pub enum Counterpart<'b> {
    Absent,
    /// Objects of its kind and name, none of them at its own location.
    Ambiguous,
    Found(&'b BaseObject),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Digests {
    identity: u64,
    location: u64,
}

/// The locations of the objects of one identity.
#[derive(Default)]
struct Namesakes {
    /// Each with its position in the base.
    stored: Vec<(u64, usize)>,
    inputs: Vec<u64>,
}

impl Base {
    /// With the errors of the base's files.
    pub(super) fn read(run: &Run, files: &Files, roots: Roots) -> io::Result<(Base, Vec<ReadError>)> {
        let hasher = RandomState::new();
        let mut spool = BufWriter::new(tempfile::tempfile()?);
        let (mut objects, mut offset, mut written) = (Vec::new(), 0, Ok(()));
        let mut by_identity: HashMap<u64, Namesakes> = HashMap::new();

        let of_base = |seen: Sighting<'_>| {
            let digests = digests(&hasher, &roots.of_base, &seen.value, seen.namespace, seen.location)?;
            let json = seen.value.to_string();
            let is_exported = is_exported(&seen.value);
            let object = BaseObject {
                offset: 0,
                length: json.len(),
                is_exported,
                may_change: seen.may_change,
                file: seen.file.to_owned(),
                line: seen.line,
                secrets: seen.secrets,
            };
            Some((digests, json, object))
        };
        let errors = run.each_object(
            files,
            |_| true,
            of_base,
            |(digests, json, object)| {
                by_identity.entry(digests.identity).or_default().stored.push((digests.location, objects.len()));
                objects.push(BaseObject { offset, ..object });
                offset += json.len() as u64;
                if written.is_ok() {
                    written = spool.write_all(json.as_bytes());
                }
            },
        );
        written?;
        let of_input =
            |seen: Sighting<'_>| digests(&hasher, &roots.of_inputs, &seen.value, seen.namespace, seen.location);
        run.each_object(
            &run.files,
            |_| true,
            of_input,
            |digests| {
                by_identity.entry(digests.identity).and_modify(|namesakes| namesakes.inputs.push(digests.location));
            },
        );

        let spool = spool.into_inner().map_err(io::IntoInnerError::into_error)?;
        let mut base =
            Base { spool, objects, pairs: HashMap::new(), removed: Vec::new(), hasher, input_roots: roots.of_inputs };
        by_identity.into_iter().for_each(|(identity, namesakes)| base.pair(identity, namesakes));
        base.removed.sort_unstable();
        Ok((base, errors))
    }

    /// Several overlays may each have an object of this identity. Each is paired with the one at its own location.
    fn pair(&mut self, identity: u64, Namesakes { stored, inputs }: Namesakes) {
        let stored: HashMap<u64, usize> = stored.into_iter().collect();
        let inputs: HashSet<u64> = inputs.into_iter().collect();
        let left_over: Vec<usize> =
            stored.iter().filter(|(location, _)| !inputs.contains(location)).map(|(_, at)| *at).collect();
        let is_every_input_paired = inputs.iter().all(|location| stored.contains_key(location));
        for location in inputs {
            let counterpart = match (stored.get(&location), &left_over[..]) {
                (Some(at), _) => Some(*at),
                (None, []) => continue,
                // The base has just one: its manifest has moved, or the base is a dump.
                (None, [only]) if stored.len() == 1 => Some(*only),
                (None, _) => None,
            };
            self.pairs.insert(Digests { identity, location }, counterpart);
        }
        if is_every_input_paired {
            // Applying does not remove what a cluster has beside the inputs.
            let is_removed = |at: &usize| !self.objects[*at].is_exported && !self.objects[*at].may_change;
            self.removed.extend(left_over.into_iter().filter(is_removed));
        }
    }

    pub(super) fn find(&self, object: &Value<'_>, namespace: &str, location: Location<'_>) -> Counterpart<'_> {
        let digests = digests(&self.hasher, &self.input_roots, object, namespace, location);
        match digests.and_then(|digests| self.pairs.get(&digests)) {
            None => Counterpart::Absent,
            Some(None) => Counterpart::Ambiguous,
            Some(Some(at)) => Counterpart::Found(&self.objects[*at]),
        }
    }

    pub(super) fn removed(&self) -> impl Iterator<Item = &BaseObject> {
        self.removed.iter().map(|at| &self.objects[*at])
    }

    pub(super) fn value(&self, object: &BaseObject) -> io::Result<Value<'static>> {
        let mut json = vec![0; object.length];
        self.spool.read_exact_at(&mut json, object.offset)?;
        let json = String::from_utf8(json).map_err(io::Error::other)?;
        parse_json(&json).map(|value| value.to_static()).map_err(|_| io::ErrorKind::InvalidData.into())
    }
}

/// `None` for an object with no name of its own, which is new each time.
fn digests(
    hasher: &RandomState,
    roots: &[PathBuf],
    object: &Value<'_>,
    namespace: &str,
    location: Location<'_>,
) -> Option<Digests> {
    let (kind, name) = (TypeName::of(object), object.at(&["metadata", "name"]).as_str()?);
    let from_root = |path: &Path| {
        let below = roots.iter().filter_map(|root| path.strip_prefix(root).ok());
        below.min_by_key(|inside| inside.as_os_str().len()).unwrap_or(path).to_owned()
    };
    let location = match location {
        Location::File(path) => hasher.hash_one(from_root(path)),
        Location::Build(build) => hasher.hash_one((from_root(&build.route.entry.path), &build.route.deployers)),
    };
    Some(Digests { identity: hasher.hash_one((kind.group, kind.name, namespace, name)), location })
}
