//! `--base` and `--since`: the files of what is applied now.

use std::path::{Path, PathBuf};

use anyhow::Context;
use porteiro_engine::config::Prepared;
use porteiro_engine::offline::{Files, Roots};
use porteiro_input::kustomize::is_kustomization;
use porteiro_input::{ReadError, git, has_extension};
use tempfile::TempDir;

use super::{files, say};
use crate::revision;

#[derive(clap::Args)]
#[command(next_help_heading = "Updates")]
#[group(skip)]
pub struct Args {
    /// What is applied now, as manifests or a cluster's dump; objects found there are judged as updates (repeatable)
    #[arg(long, value_name = "PATH", conflicts_with = "since")]
    base: Vec<PathBuf>,
    /// Take what is applied now from the same paths at this Git revision
    #[arg(long, value_name = "REV")]
    since: Option<String>,
}

pub struct BaseFiles {
    files: Files,
    roots: Roots,
    errors: Vec<ReadError>,
    revision: Option<Revision>,
}

/// What `check` needs once its run has the base.
pub struct Comparison {
    revision: Option<Revision>,
    /// If not, objects of the base may only seem to be gone.
    pub is_all_rendered: bool,
}

impl BaseFiles {
    pub fn give_to(self, opened: &mut files::Opened) -> anyhow::Result<Comparison> {
        let is_all_rendered = opened.run.files().gaps_absent_from(&self.files).is_empty();
        for name in self.files.gaps_absent_from(opened.run.files()) {
            say(
                "warning",
                &format!(
                    "{name} of the base cannot be rendered, so its objects are judged as new; use --allow-downloads or --chart-cache"
                ),
            );
        }
        let mut errors =
            opened.run.compare_with(&self.files, self.roots).context("the base cannot be kept in a temporary file")?;
        errors.extend(self.errors);
        match &self.revision {
            // The change may be the very one that repairs them.
            Some(revision) => errors.iter().for_each(|error| {
                say("warning", &revision.rename(&format!("{error} (so what it held is judged as new)")))
            }),
            None => opened.errors.extend(errors),
        }
        Ok(Comparison { revision: self.revision, is_all_rendered })
    }
}

impl Comparison {
    /// The name under which a file of the base is shown.
    pub fn shown(&self, file: String) -> String {
        self.revision.as_ref().map(|revision| revision.rename(&file)).unwrap_or(file)
    }
}

struct Revision {
    name: String,
    /// The canonical path of the folder below.
    root: PathBuf,
    _folder: TempDir,
}

impl Revision {
    /// `main:apps/web.yaml` for that file of the temporary folder.
    fn rename(&self, text: &str) -> String {
        let root = self.root.display();
        text.replace(&format!("{root}/"), &format!("{}:", self.name)).replace(&root.to_string(), &self.name)
    }
}

impl Args {
    /// `None` if there is no base. A flag replaces both of the configuration's keys.
    pub fn find(&self, inputs: &files::Args, prepared: &Prepared<'_>) -> anyhow::Result<Option<BaseFiles>> {
        let (stored, config) = (&prepared.config, &prepared.config.content.check);
        let configured: Vec<PathBuf> = config.base.iter().map(|path| stored.path(path)).collect();
        let has_flag = !self.base.is_empty() || self.since.is_some();
        match if has_flag { (&self.base, &self.since) } else { (&configured, &config.since) } {
            (_, Some(revision)) => {
                at_revision(revision, inputs, prepared).with_context(|| format!("--since {revision}")).map(Some)
            }
            (paths, None) if paths.is_empty() => Ok(None),
            (paths, None) => {
                anyhow::ensure!(
                    !paths.iter().any(|path| path == "-") || !inputs.paths.iter().any(|path| path == "-"),
                    "--base: standard input holds the inputs already; give a file"
                );
                let search = files::Search { paths, ..inputs.search(prepared)? };
                let (files, errors) = search.run(prepared, inputs.rendering(prepared, config.render)?.as_ref());
                let roots = Roots { of_base: canonical(paths), of_inputs: canonical(&inputs.paths) };
                Ok(Some(BaseFiles { files, roots, errors, revision: None }))
            }
        }
    }
}

fn canonical(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().filter_map(|path| path.canonicalize().ok()).collect()
}

fn at_revision(name: &str, inputs: &files::Args, prepared: &Prepared<'_>) -> anyhow::Result<BaseFiles> {
    if let Some(missing) = inputs.paths.iter().find(|path| !path.exists()) {
        anyhow::bail!("{} is no file or folder; correct the path, or use --base", missing.display());
    }
    let paths = canonical(&inputs.paths);
    let root = paths.first().and_then(|path| git::root_of(path));
    let root = root.filter(|root| paths.iter().all(|path| path.starts_with(root)));
    let root = root.context("the checked paths must be in one Git repository; otherwise use --base")?;

    let rendering = inputs.rendering(prepared, prepared.config.content.check.render)?;
    let is_read = |path: &Path| {
        ["yaml", "yml", "json"].iter().any(|end| has_extension(&path.to_string_lossy(), end)) || is_kustomization(path)
    };
    let folder = revision::check_out(root, name, |path| {
        rendering.is_some() || is_read(path) || paths.contains(&root.join(path))
    })?;
    let copy = folder.path().canonicalize()?;

    // What the revision does not have is new.
    let in_copy = paths
        .iter()
        .filter_map(|path| Some(copy.join(path.strip_prefix(root).ok()?).components().collect::<PathBuf>()));
    let old_paths: Vec<PathBuf> = in_copy.filter(|path| path.exists()).collect();
    let search = inputs.search(prepared)?;
    let search = files::Search {
        paths: &old_paths,
        discovery: search.discovery.in_copy(&copy, root),
        skips_non_manifests: true,
    };
    let (files, errors) = search.run(prepared, rendering.as_ref());
    let roots = Roots { of_base: vec![copy.clone()], of_inputs: vec![root.to_owned()] };
    Ok(BaseFiles {
        files,
        roots,
        errors,
        revision: Some(Revision { name: name.to_owned(), root: copy, _folder: folder }),
    })
}
