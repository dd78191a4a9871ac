//! The files of an earlier Git revision, in a temporary folder.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use tempfile::TempDir;

/// No manifest or chart is larger.
const MAX_FILE_BYTES: u64 = 256 << 20;

struct Blob {
    id: String,
    path: PathBuf,
    is_link: bool,
}

/// Writes the files of `revision` that are `wanted`. Git's checkout and archive would run the filters that the
/// repository names, so the blobs are read as they are.
pub fn check_out(root: &Path, revision: &str, is_wanted: impl Fn(&Path) -> bool) -> anyhow::Result<TempDir> {
    let mut blobs = list(root, revision)?;
    blobs.retain(|blob| blob.is_link || is_wanted(&blob.path));
    // No file may be written through a link.
    blobs.sort_by_key(|blob| blob.is_link);

    let folder = tempfile::Builder::new().prefix("porteiro-").tempdir()?;
    let mut git = git(root).args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut requests, answers) = git.stdin.take().zip(git.stdout.take()).context("git has no pipes")?;
    let mut answers = BufReader::new(answers);
    let written = blobs.iter().try_for_each(|blob| {
        writeln!(requests, "{}", blob.id)?;
        write(&mut answers, blob, folder.path())
            .with_context(|| format!("{} cannot be read from Git", blob.path.display()))
    });
    drop((requests, answers));
    git.wait()?;
    written?;
    // The remotes say which sources are this repository.
    fs::write(
        folder.path().join(".git"),
        [b"gitdir: ", porteiro_input::git::git_folder(root).as_os_str().as_bytes()].concat(),
    )?;
    Ok(folder)
}

fn git(root: &Path) -> Command {
    let mut command = Command::new("git");
    // A partial clone would otherwise download what it lacks.
    command.arg("-C").arg(root).env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    command
}

fn list(root: &Path, revision: &str) -> anyhow::Result<Vec<Blob>> {
    let listing = git(root).args(["ls-tree", "-r", "-z", "-l", "--full-tree", "--end-of-options", revision]).output();
    let listing = listing.context("git cannot be run; install it, or give a copy of the old files with --base")?;
    if !listing.status.success() {
        let cause = String::from_utf8_lossy(&listing.stderr);
        bail!(
            "git says: {}; name one commit, branch or tag, and in a shallow clone fetch it first",
            cause.trim().trim_start_matches("fatal: ")
        );
    }
    let blob = |line: &[u8]| {
        let tab = line.iter().position(|byte| *byte == b'\t')?;
        let [mode, "blob", id, size] = str::from_utf8(&line[..tab]).ok()?.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let path = Path::new(OsStr::from_bytes(&line[tab + 1..]));
        let is_plain =
            path.components().all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")));
        (is_plain && size.parse().is_ok_and(|size: u64| size <= MAX_FILE_BYTES)).then(|| Blob {
            id: id.to_owned(),
            path: path.to_owned(),
            is_link: mode == "120000",
        })
    };
    Ok(listing.stdout.split(|byte| *byte == 0).filter_map(blob).collect())
}

/// Takes one answer of `git cat-file --batch`.
fn write(answers: &mut impl BufRead, blob: &Blob, folder: &Path) -> anyhow::Result<()> {
    let mut header = String::new();
    answers.read_line(&mut header)?;
    let size =
        header.split_whitespace().nth(2).and_then(|size| size.parse().ok()).context("the clone does not have it")?;
    let (path, mut content) = (folder.join(&blob.path), answers.by_ref().take(size));
    anyhow::ensure!(!path.ancestors().take_while(|part| *part != folder).any(Path::is_symlink), "it is behind a link");
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    if blob.is_link {
        std::os::unix::fs::symlink(io::read_to_string(content)?, path)?;
    } else {
        io::copy(&mut content, &mut File::create_new(path)?)?;
    }
    answers.read_line(&mut header)?;
    Ok(())
}
