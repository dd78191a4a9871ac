//! Where a text comes from: a file, a pipe or memory.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::{ReadError, arm, encoding};

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// Something that holds documents: a file, a folder, or a text in memory.
#[derive(Clone)]
#[non_exhaustive]
pub enum Input {
    /// A file or a folder.
    Path(PathBuf),
    /// A text. Make one with [`Input::text`].
    #[non_exhaustive]
    Text { name: String, text: Arc<str> },
}

impl Input {
    /// A file or a folder.
    pub fn path(path: impl Into<PathBuf>) -> Input {
        Input::Path(path.into())
    }

    /// A text in memory. Messages call it `name`, and a name that ends in `.json` or `.tf` chooses that syntax.
    pub fn text(name: &str, text: &str) -> Input {
        Input::Text { name: name.to_owned(), text: text.into() }
    }

    /// `None` for a text.
    pub fn as_path(&self) -> Option<&Path> {
        match self {
            Input::Path(path) => Some(path),
            Input::Text { .. } => None,
        }
    }
}

/// The path, or the text's name.
impl std::fmt::Display for Input {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Input::Path(path) => path.display().fmt(out),
            Input::Text { name, .. } => out.write_str(name),
        }
    }
}

/// One file, pipe or text.
pub struct Source {
    /// As it was reached from the argument; `-` for standard input.
    pub name: String,
    pub path: PathBuf,
    /// Its canonical path, by which it is told from other files. Empty if it is not a file.
    pub real_path: PathBuf,
    /// Named by the user, not found in a folder.
    pub is_named: bool,
    pub size: u64,
    content: Content,
}

enum Content {
    File,
    /// A file whose text is kept once it has been read.
    KeptFile(OnceLock<Result<String, ReadError>>),
    /// A pipe can be read only once, so its text is kept.
    Pipe(OnceLock<Result<String, ReadError>>),
    Memory(Arc<str>),
}

impl Source {
    pub fn of(input: &Input) -> Source {
        match input {
            Input::Path(path) => Source::named(path),
            Input::Text { name, text } => Source {
                name: name.clone(),
                path: name.into(),
                real_path: PathBuf::new(),
                is_named: true,
                size: text.len() as u64,
                content: Content::Memory(text.clone()),
            },
        }
    }

    pub fn named(path: &Path) -> Source {
        let metadata = fs::metadata(path).ok().filter(|_| path != "-");
        let is_pipe = path == "-" || metadata.as_ref().is_some_and(|metadata| !metadata.is_file());
        let (real_path, content) = if is_pipe {
            (PathBuf::new(), Content::Pipe(OnceLock::new()))
        } else {
            (fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()), Content::File)
        };
        Source {
            name: path.to_string_lossy().into_owned(),
            path: path.to_owned(),
            real_path,
            is_named: true,
            size: metadata.map_or(0, |metadata| metadata.len()),
            content,
        }
    }

    /// The file at `path`, which was reached as `shown`.
    pub(crate) fn found_in_folder(shown: &Path, path: &Path) -> Source {
        Source { name: shown.to_string_lossy().into_owned(), is_named: false, ..Source::named(path) }
    }

    /// The same for a file whose canonical path and size are known, which spares four system calls.
    pub(crate) fn plain_file_in_folder(shown: &Path, path: &Path, real_path: &Path, size: u64) -> Source {
        let (name, path, real_path) = (shown.to_string_lossy().into_owned(), path.to_owned(), real_path.to_owned());
        Source { name, path, real_path, is_named: false, size, content: Content::File }
    }

    /// What two sources share if they are the same file or pipe. `None` for a text in memory.
    pub(crate) fn identity(&self) -> Option<&Path> {
        match self.content {
            Content::File | Content::KeptFile(_) => Some(&self.real_path),
            Content::Pipe(_) => Some(&self.path),
            Content::Memory(_) => None,
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.real_path.parent()
    }

    /// For a file that will be read several times.
    pub fn keep_text(&mut self) {
        if let Content::File = self.content {
            self.content = Content::KeptFile(OnceLock::new());
        }
    }

    pub fn read(&self) -> Result<String, ReadError> {
        if self.size > MAX_FILE_BYTES {
            return Err(self.too_large());
        }
        match &self.content {
            Content::File => self.decode(&self.read_bytes()?),
            Content::KeptFile(text) | Content::Pipe(text) => {
                text.get_or_init(|| self.decode(&self.read_bytes()?)).clone()
            }
            Content::Memory(text) => self.decode(text.as_bytes()),
        }
    }

    fn read_bytes(&self) -> Result<Vec<u8>, ReadError> {
        let mut bytes = Vec::with_capacity(self.size as usize + 1);
        let mut read = |input: &mut dyn Read| input.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
        let outcome = if self.path == Path::new("-") {
            read(&mut io::stdin())
        } else {
            File::open(&self.path).and_then(|mut file| read(&mut file))
        };
        let length = outcome.map_err(|error| ReadError::new(&self.name, format!("cannot be read: {error}")))?;
        if length as u64 > MAX_FILE_BYTES { Err(self.too_large()) } else { Ok(bytes) }
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, ReadError> {
        encoding::decode(bytes).map(arm::to_json).map_err(|error| error.in_file(&self.name))
    }

    fn too_large(&self) -> ReadError {
        ReadError::new(&self.name, format!("larger than the limit of {} MiB; split it", MAX_FILE_BYTES >> 20))
    }
}
