//! Why a job has no objects to show.

use porteiro_input::ReadError;
use porteiro_input::trace::Place;

use crate::programs::Program;
use crate::{DeadPath, Gap};

pub type Outcome<T> = Result<T, Failure>;

#[derive(Clone)]
pub enum Failure {
    /// porteiro refuses the input.
    Error(ReadError),
    /// A program refuses it, in these words.
    Rejected(Program, String),
    /// A program could not be run, or was stopped.
    Stopped(String),
    MissingProgram(Program),
    Gap(Box<Gap>),
    DeadPath(DeadPath),
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Failure {
        Failure::Error(error)
    }
}

impl From<Gap> for Failure {
    fn from(gap: Gap) -> Failure {
        Failure::Gap(Box::new(gap))
    }
}

/// The temporary folder is full or cannot be written.
impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Failure {
        Failure::Stopped(format!("its files cannot be copied to a temporary folder: {error}"))
    }
}

impl Gap {
    pub(crate) fn new(place: Place, kind: &'static str, name: &str, cause: &'static str) -> Gap {
        Gap { place, kind, name: crate::secrets::without_credentials(name), cause, detail: None }
    }

    pub(crate) fn values_in_archive(place: Place, name: &str) -> Gap {
        Gap::new(place, "Values", name, "they are inside the chart's archive, so the release is rendered without them")
    }
}
