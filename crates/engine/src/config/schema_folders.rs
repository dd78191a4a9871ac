//! Folders of JSON Schemas, laid out as kubeconform reads them: `GROUP/KIND_VERSION.json`, in lower case.

use std::io;
use std::path::{Path, PathBuf};

use porteiro_core::TypeName;
use porteiro_core::syntax::names;
use porteiro_input::{Input, read_document};
use porteiro_kubernetes::catalog::{Catalog, ReadSchema, UnreadableSchema};

use super::ConfigError;

/// Where a kind's schema is in such a folder. `None` if no custom resource can have these names.
pub fn schema_file(kind: TypeName<'_>) -> Option<String> {
    let name = kind.name.to_lowercase();
    let is_valid = kind.group.contains('.')
        && names::dns_subdomain(kind.group).is_ok()
        && [&name, kind.version].iter().all(|label| names::dns_label(label).is_ok());
    is_valid.then(|| format!("{}/{name}_{}.json", kind.group, kind.version))
}

/// Accepts the kinds of a folder. Only the files' names are read here.
pub(super) fn add_to(catalog: &mut Catalog, folder: &Path) -> Result<(), ConfigError> {
    let fail = |cause: String| ConfigError(vec![format!("{}: {cause}", folder.display())]);
    let files = list(folder).map_err(|error| fail(format!("cannot be read as a folder of schemas: {error}")))?;
    let mut kinds = files.iter().filter_map(|file| Some((kind_of(file)?, reader(file.clone())))).peekable();
    if kinds.peek().is_none() {
        return Err(fail("holds no schema named GROUP/KIND_VERSION.json, in lower case; check the path".to_owned()));
    }
    catalog.add_deferred(kinds);
    Ok(())
}

/// What is two levels below `folder`.
fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for group in folder.read_dir()? {
        let group = group?.path();
        if group.is_dir() {
            for file in group.read_dir()? {
                files.push(file?.path());
            }
        }
    }
    files.sort_unstable_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    Ok(files)
}

fn kind_of(file: &Path) -> Option<TypeName<'_>> {
    let (name, version) = file.file_name()?.to_str()?.strip_suffix(".json")?.split_once('_')?;
    let kind = TypeName { group: file.parent()?.file_name()?.to_str()?, version, name };
    schema_file(kind).filter(|expected| file.ends_with(expected)).map(|_| kind)
}

fn reader(file: PathBuf) -> ReadSchema {
    Box::new(move || {
        let fail = |cause: &str| UnreadableSchema {
            file: file.display().to_string(),
            cause: format!("{cause}; fetch this schema again, or remove it"),
        };
        // A pipe might never end.
        let document = file.is_file().then(|| read_document(&Input::path(&file))).transpose();
        let schema = document.map_err(|error| fail(&error.message))?.map(|document| document.value);
        schema.filter(|schema| schema.as_map().is_some()).ok_or_else(|| fail("it is not a JSON Schema"))
    })
}
