//! Runs Kustomize and Helm, within limits and with none of the user's plugins or credentials.

use std::env;
use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use crate::Settings;
use crate::failure::{Failure, Outcome};
use crate::memo::Memo;
use crate::stage::Stage;

/// The limit for one run.
const MAX_OUTPUT_BYTES: usize = 64 << 20;
/// The limit for all runs together, since all that they print is held until it is judged.
const MAX_TOTAL_BYTES: usize = 1 << 30;

/// What a program that runs offline still gets of the environment. Version managers' shims need these.
const KEPT_VARIABLES: [&str; 3] = ["PATH", "HOME", "TMPDIR"];
const KEPT_PREFIXES: [&str; 4] = ["ASDF_", "MISE_", "AQUA_", "XDG_"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Program {
    Kustomize,
    Helm,
}

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Program::Kustomize => "kustomize",
            Program::Helm => "helm",
        }
    }

    pub fn how_to_install(self) -> &'static str {
        match self {
            Program::Kustomize => {
                "install kustomize or kubectl (https://kubectl.docs.kubernetes.io/installation/), or give its path with --kustomize"
            }
            Program::Helm => "install Helm (https://helm.sh/docs/intro/install/), or give its path with --helm",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Network {
    /// The stage names nothing remote, and the program gets no credentials.
    Unused,
    /// The user has allowed downloads, which may need the proxy and credentials of the environment.
    Used,
}

pub struct Programs<'s> {
    settings: &'s Settings,
    kustomize: Option<PathBuf>,
    helm: Option<PathBuf>,
    /// By a hash of the whole run. Many clusters often build the same thing.
    outputs: Memo<u64, Outcome<Arc<str>>>,
    hasher: RandomState,
    total_bytes: AtomicUsize,
}

impl<'s> Programs<'s> {
    pub fn find(settings: &'s Settings) -> Programs<'s> {
        let locate = |given: &Option<PathBuf>, names: &[&str]| match given {
            Some(path) if path.components().count() > 1 => std::path::absolute(path).ok().filter(|path| path.is_file()),
            Some(name) => on_path(name),
            None => names.iter().find_map(|name| on_path(Path::new(name))),
        };
        Programs {
            settings,
            kustomize: locate(&settings.kustomize, &["kustomize", "kubectl"]),
            helm: locate(&settings.helm, &["helm"]),
            outputs: Memo::default(),
            hasher: RandomState::new(),
            total_bytes: AtomicUsize::new(0),
        }
    }

    /// The subcommand that builds a kustomization.
    pub fn build_command(&self) -> &'static str {
        let is_kubectl =
            self.kustomize.as_deref().and_then(Path::file_stem).is_some_and(|name| name == "kubectl" || name == "oc");
        if is_kubectl { "kustomize" } else { "build" }
    }

    /// What the program prints when it runs at the top of `stage`.
    pub fn run(&self, program: Program, arguments: &[String], stage: &Stage, network: Network) -> Outcome<Arc<str>> {
        let path = match program {
            Program::Kustomize => &self.kustomize,
            Program::Helm => &self.helm,
        };
        let path = path.as_deref().ok_or(Failure::MissingProgram(program))?;
        let output = self.outputs.get(self.hasher.hash_one((program, arguments, stage, network)), || {
            self.check_total(0)?;
            let folder = tempfile::Builder::new().prefix("porteiro-").tempdir()?;
            let top = folder.path().canonicalize()?;
            stage.write(&top)?;
            let child = command(path, &top, network).args(arguments).spawn();
            let child =
                child.map_err(|error| Failure::Stopped(format!("{} cannot be run: {error}", path.display())))?;
            self.finish(program, child, &top)
        })?;
        self.check_total(output.len())?;
        Ok(output)
    }

    fn check_total(&self, more: usize) -> Outcome<()> {
        if self.total_bytes.fetch_add(more, Ordering::Relaxed) + more <= MAX_TOTAL_BYTES {
            return Ok(());
        }
        let limit = MAX_TOTAL_BYTES >> 20;
        Err(Failure::Stopped(format!("all builds together are past the limit of {limit} MiB; check a part at a time")))
    }

    fn finish(&self, program: Program, mut child: Child, top: &Path) -> Outcome<Arc<str>> {
        let streams = self.read_streams(program, &mut child);
        if streams.is_err() {
            let _already_ended = child.kill();
        }
        let status = child.wait()?;
        let [output, stderr] = streams?;
        if status.success() {
            return Ok(String::from_utf8_lossy(&output).into());
        }
        let stderr = String::from_utf8_lossy(&stderr).replace(&format!("{}/", top.display()), "");
        // Warnings about deprecated fields come first, and Helm ends with advice on a flag that porteiro does not have.
        let is_cause = |line: &&str| !line.starts_with("# Warning") && !line.starts_with("Use --debug flag");
        let cause = stderr.lines().filter(is_cause).collect::<Vec<_>>().join("\n");
        let cause = cause.trim().trim_start_matches("Error: ");
        Err(Failure::Rejected(
            program,
            if cause.is_empty() { format!("it ended with {status}") } else { cause.to_owned() },
        ))
    }

    /// Standard output and standard error, to their ends.
    fn read_streams(&self, program: Program, child: &mut Child) -> Outcome<[Vec<u8>; 2]> {
        let (sender, receiver) = mpsc::channel();
        spawn_reader(child.stdout.take(), 0, sender.clone());
        spawn_reader(child.stderr.take(), 1, sender);
        let (name, timeout, started) = (program.name(), self.settings.timeout, Instant::now());
        let mut streams = [Vec::new(), Vec::new()];
        for _ in 0..streams.len() {
            let (which, bytes) = receiver.recv_timeout(timeout.saturating_sub(started.elapsed())).map_err(|_| {
                let seconds = timeout.as_secs();
                Failure::Stopped(format!(
                    "{name} ran past the limit of {seconds} s and was stopped; see --render-timeout"
                ))
            })?;
            streams[which] = bytes?;
            if streams[which].len() > MAX_OUTPUT_BYTES {
                let limit = MAX_OUTPUT_BYTES >> 20;
                return Err(Failure::Stopped(format!(
                    "{name} printed more than the limit of {limit} MiB; split the build"
                )));
            }
        }
        Ok(streams)
    }
}

/// The thread is not joined, since a program's own children may keep the stream open.
fn spawn_reader(
    stream: Option<impl Read + Send + 'static>,
    which: usize,
    sender: mpsc::Sender<(usize, io::Result<Vec<u8>>)>,
) {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = stream.map_or(Ok(0), |stream| stream.take(MAX_OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes));
        let _too_late = sender.send((which, read.map(|_| bytes)));
    });
}

fn command(program: &Path, top: &Path, network: Network) -> Command {
    let mut command = Command::new(program);
    command.current_dir(top).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if network == Network::Unused {
        let is_kept = |name: &OsStr| {
            let name = name.to_string_lossy();
            KEPT_VARIABLES.contains(&&*name) || KEPT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        };
        command.env_clear().envs(env::vars_os().filter(|(name, _)| is_kept(name)));
        command.env("HELM_CONFIG_HOME", top.join("absent"));
    }
    for variable in ["HELM_PLUGINS", "KUSTOMIZE_PLUGIN_HOME", "KUBECONFIG"] {
        command.env(variable, top.join("absent"));
    }
    command.env("HELM_CACHE_HOME", top.join("cache")).env("KUBERC", "off");
    // Git's other transports run local programs.
    command.env("GIT_ALLOW_PROTOCOL", "http:https:ssh").env("GIT_TERMINAL_PROMPT", "0");
    command
}

/// A relative entry of `PATH` could lead into the repository, so it is passed over.
fn on_path(name: &Path) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}
