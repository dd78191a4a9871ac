//! What all jobs share: the settings, the programs, and the caches of files and charts.

use std::path::Path;
use std::sync::Arc;

use porteiro_input::parse_yaml;
use porteiro_input::trace::FileName;

use crate::failure::{Failure, Outcome};
use crate::file_cache::FileCache;
use crate::helm::ChartCache;
use crate::job::BuildRecord;
use crate::programs::{Network, Program, Programs};
use crate::stage::Stage;
use crate::tree::Tree;
use crate::{Settings, secrets};

pub struct Tools<'t> {
    pub settings: &'t Settings,
    pub programs: Programs<'t>,
    pub files: FileCache,
    pub charts: ChartCache,
    /// For `.Capabilities.APIVersions`.
    pub api_versions: Vec<String>,
}

impl Tools<'_> {
    /// What a report calls a file or folder of `tree`.
    pub fn name(&self, tree: &Tree, path: &Path) -> FileName {
        self.files.name(tree.original(path))
    }

    /// Runs a program on `stage`, and takes the secrets out of its message if it refuses.
    pub fn run(
        &self,
        program: Program,
        arguments: &[String],
        stage: &Stage,
        network: Network,
        record: &BuildRecord,
    ) -> Outcome<Arc<str>> {
        self.programs.run(program, arguments, stage, network).map_err(|failure| {
            let Failure::Rejected(_, message) = &failure else { return failure };
            let mut hidden = [&record.secret_values[..], &record.secret_inputs].concat();
            for document in stage.texts().filter_map(|text| parse_yaml(&text).ok()).flatten() {
                secrets::collect(&document, &mut hidden);
            }
            let message = secrets::masked_message(message, &hidden);
            // A template can encode or cut a value before it shows it.
            let is_withheld = program == Program::Helm && !record.secret_values.is_empty();
            Failure::Rejected(program, if is_withheld { secrets::withheld_message(&message) } else { message })
        })
    }
}
