//! The repository that is being checked, and whether a source's URL means it.

use std::path::{Path, PathBuf};

use porteiro_input::git;

pub struct Repository {
    /// Canonical. Nothing outside it is read.
    pub root: PathBuf,
    remotes: Vec<Address>,
    branches: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    Own,
    /// There is no remote to compare with.
    Assumed,
    Foreign,
}

impl Repository {
    /// The root of the repository that holds the canonical `path`: Git's, or else the outermost of the `named` folders
    /// that holds it. For standard input, and for a file that was named by itself, the working folder stands in.
    pub fn root_of(path: &Path, named: &[PathBuf]) -> PathBuf {
        let working_folder = Path::new(".").canonicalize().unwrap_or_default();
        let path = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&working_folder);
        let holds_path = |folder: &PathBuf| folder.is_dir() && path.starts_with(folder);
        let folders = named.iter().filter_map(|folder| folder.canonicalize().ok()).filter(holds_path);
        let root = git::root_of(path)
            .map(Path::to_owned)
            .or_else(|| folders.min())
            .or_else(|| Some(working_folder.clone()).filter(holds_path));
        root.unwrap_or_else(|| path.to_owned())
    }

    pub fn at(root: &Path) -> Repository {
        let remotes = git::remote_urls(root).iter().filter_map(|url| Address::parse(url)).collect();
        Repository { root: root.to_owned(), remotes, branches: git::current_branches(root) }
    }

    pub fn has_remote(&self) -> bool {
        !self.remotes.is_empty()
    }

    pub fn ownership(&self, url: &str) -> Ownership {
        match Address::parse(url) {
            _ if self.remotes.is_empty() => Ownership::Assumed,
            Some(address) if self.remotes.iter().any(|remote| remote.is_of(&address)) => Ownership::Own,
            _ => Ownership::Foreign,
        }
    }

    /// Whether the checked-out files are, or are about to be merged into, this branch or reference.
    pub fn is_current(&self, revision: &str) -> bool {
        let branch = revision.trim_start_matches("refs/heads/");
        matches!(branch, "" | "HEAD" | "main" | "master") || self.branches.iter().any(|known| known == branch)
    }
}

/// What the HTTPS and SSH URLs of one repository have in common.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Address {
    host: String,
    path: String,
}

impl Address {
    /// `None` for a local path.
    pub fn parse(url: &str) -> Option<Address> {
        let url = url.trim().to_lowercase();
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?.trim_start_matches("ssh.");
        let path = path.trim_matches('/').trim_end_matches(".git");
        // Azure DevOps and Bitbucket Server put these into only one of the two URLs.
        let path = path.trim_start_matches("v3/").trim_start_matches("scm/").replace("/_git/", "/");
        (!host.is_empty()).then(|| Address { host: host.to_owned(), path })
    }

    /// A remote's host may be an alias from the user's SSH configuration, such as `github-work` or `github.com-work`.
    fn is_of(&self, source: &Address) -> bool {
        let is_alias = !self.host.contains('.') || self.host.starts_with(&format!("{}-", source.host));
        self.path == source.path && (self.host == source.host || is_alias)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_repository_is_known_by_each_of_its_urls() {
        let ownership = |remote: &str, source: &str| {
            let remotes = Address::parse(remote).into_iter().collect();
            Repository { root: PathBuf::new(), remotes, branches: Vec::new() }.ownership(source)
        };
        for (remote, source, expected) in [
            ("git@example.com:Shop/Fleet.git", "https://example.com/shop/fleet/", Ownership::Own),
            ("https://token@example.com/shop/fleet", "ssh://git@ssh.example.com:443/shop/fleet.git", Ownership::Own),
            ("git@work:shop/fleet", "https://example.com/shop/fleet", Ownership::Own),
            ("git@ssh.dev.azure.com:v3/shop/it/fleet", "https://dev.azure.com/shop/it/_git/fleet", Ownership::Own),
            ("https://example.com/shop/fleet", "https://example.com/shop/fleet-old", Ownership::Foreign),
            ("https://example.com/shop/fleet", "https://example.org/shop/fleet", Ownership::Foreign),
            ("/srv/git/fleet", "https://example.com/shop/fleet", Ownership::Assumed),
        ] {
            assert!(ownership(remote, source) == expected, "{remote} {source}");
        }
    }
}
