//! Assembles what an ArtifactGenerator copies: <https://fluxcd.io/flux/components/source/artifactgenerators/>.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;
use porteiro_core::syntax::text::quote;
use porteiro_core::value::{FieldPath, Value};
use porteiro_input::{FilePatterns, normalize, parse_yaml, to_yaml};

use super::source::{self, SourceIgnore};
use crate::DeadPath;
use crate::failure::{Failure, Outcome};
use crate::memo::Memo;
use crate::plan::{Checkout, Planner};
use crate::stage::{Content, Stage};
use crate::tree::Tree;

/// For each path in an artifact, the file that was copied there, and then those that were merged into it.
type Copies = BTreeMap<PathBuf, Vec<PathBuf>>;

/// The artifacts that have been assembled.
pub type Artifacts = Memo<Copies, Outcome<Arc<Tree>>>;

/// The artifact `name` of `generator`. `field` is where the deployer leads to it.
pub fn checkout(planner: &Planner<'_>, generator: &Value<'_>, name: &str, field: &FieldPath) -> Outcome<Checkout> {
    let spec = generator.get("spec");
    let namespace = generator.at(&["metadata", "namespace"]).text();
    let artifacts = spec.get("artifacts").items().iter().filter(|artifact| artifact.get("name").text() == name);
    let mut copies = Copies::new();
    for operation in artifacts.flat_map(|artifact| artifact.get("copy").items()) {
        let (alias, pattern) = operation.get("from").text().trim_start_matches('@').split_once('/').unwrap_or_default();
        let reference = spec.get("sources").items().iter().find(|source| source.get("alias").text() == alias);
        let is_followed = |source: &&Value<'_>| {
            source.get("kind").text() == "GitRepository" && operation.get("strategy").text() != "Extract"
        };
        let reference = reference
            .filter(is_followed)
            .ok_or_else(|| planner.foreign_source(&format!("ExternalArtifact {name}"), field))?;
        copy(
            planner,
            &source::checkout(planner, reference, namespace, field)?,
            pattern,
            operation,
            field,
            &mut copies,
        )?;
    }
    let tree = planner.artifacts.get(copies.clone(), || assemble(planner, &copies).map(Arc::new))?;
    Ok(Checkout { tree, ..planner.own_checkout() })
}

/// The part of a pattern before the first name with a wildcard.
pub fn fixed_prefix(pattern: &str) -> PathBuf {
    pattern.split('/').take_while(|name| !is_glob(name)).collect()
}

fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', ']'])
}

fn copy(
    planner: &Planner<'_>,
    source: &Checkout,
    pattern: &str,
    operation: &Value<'_>,
    field: &FieldPath,
    copies: &mut Copies,
) -> Outcome<()> {
    let place = planner.place(field);
    let to = operation.get("to").text();
    let target = normalize(Path::new(to.trim_start_matches("@artifact/")));
    if !target.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(place
            .error(format!(
                "its ArtifactGenerator copies to {}, which is outside the artifact; correct that",
                quote(to)
            ))
            .into());
    }
    let start = source.tree.resolve(&source.tree.root, fixed_prefix(pattern), &place)?;
    let selected = if start.is_file() {
        let is_folder = to.ends_with('/') || copies.keys().any(|path| path.starts_with(&target) && *path != target);
        vec![(if is_folder { target.join(start.file_name().unwrap_or_default()) } else { target }, start.clone())]
    } else if start.is_dir() {
        select(source.tree.files_below(&start, &FilePatterns::default(), &place)?, pattern, &target)
    } else {
        Vec::new()
    };
    if selected.is_empty() {
        let message =
            format!("its ArtifactGenerator copies from {}, where there is nothing; correct that path", quote(pattern));
        return Err(Failure::DeadPath(DeadPath { field: field.clone(), message }));
    }
    // A pattern may start at the source's root, or at what is copied.
    let excluded = [&source.tree.root, &start].map(|folder| {
        FilePatterns::new(folder, operation.get("exclude").items().iter().map(Value::text)).unwrap_or_default()
    });
    let mut ignore = SourceIgnore::of(source);
    for (path, file) in selected {
        if !excluded.iter().any(|patterns| patterns.matches(&file)) && !ignore.hides(planner, &file) {
            let files = copies.entry(path).or_default();
            if operation.get("strategy").text() != "Merge" {
                files.clear();
            }
            files.push(file);
        }
    }
    Ok(())
}

/// Those of `files` that `pattern` copies, each with its path in the artifact. `files` are below its fixed prefix.
fn select(files: Vec<(PathBuf, PathBuf)>, pattern: &str, target: &Path) -> Vec<(PathBuf, PathBuf)> {
    let prefix = fixed_prefix(pattern);
    let glob = GlobBuilder::new(pattern).literal_separator(true).build().map(|glob| glob.compile_matcher());
    let below_target = |inside: PathBuf| {
        if !is_glob(pattern) {
            return Some(Path::new(prefix.file_name().unwrap_or_default()).join(inside));
        }
        if pattern.strip_suffix("/**").is_some_and(|folder| !is_glob(folder)) {
            return Some(inside);
        }
        let from_root = prefix.join(inside);
        glob.as_ref()
            .is_ok_and(|glob| from_root.ancestors().any(|path| glob.is_match(path)))
            .then(|| normalize(&from_root))
    };
    files.into_iter().filter_map(|(inside, file)| Some((target.join(below_target(inside)?), file))).collect()
}

fn assemble(planner: &Planner<'_>, copies: &Copies) -> Outcome<Tree> {
    let folder = tempfile::Builder::new().prefix("porteiro-").tempdir()?;
    let root = folder.path().canonicalize()?;
    let mut stage = Stage::default();
    let mut originals = HashMap::new();
    for (path, files) in copies {
        let Some(first) = files.first() else { continue };
        stage.add(
            path,
            if files.len() == 1 { Content::Copy(first.clone()) } else { Content::Text(merged(planner, files)?) },
        );
        originals.insert(root.join(path), first.clone());
        for (copied, original) in path.ancestors().zip(first.ancestors()).skip(1) {
            originals.entry(normalize(&root.join(copied))).or_insert_with(|| original.to_owned());
        }
    }
    stage.write(&root)?;
    Ok(Tree::of_artifact(folder, root, originals))
}

fn merged(planner: &Planner<'_>, files: &[PathBuf]) -> Outcome<String> {
    let mut whole = Value::empty_map();
    for file in files.iter().map(|path| planner.tools.files.name(path)) {
        for document in parse_yaml(&file.read()?).map_err(|error| error.in_file(&file.shown))? {
            merge(&mut whole, document);
        }
    }
    Ok(to_yaml(&whole))
}

/// As Helm merges values files: maps key by key, and all else is replaced.
fn merge(earlier: &mut Value<'static>, later: Value<'static>) {
    match (earlier, later) {
        (Value::Map(members), Value::Map(added)) => {
            added.into_iter().for_each(|(key, member)| merge(members.slot(key), member))
        }
        (earlier, later) => *earlier = later,
    }
}
