//! Which of the finished builds count.
//!
//! An entry may turn out to be deployed by something else, whose settings then apply. And for a file that was named by
//! itself, other parts of the repository are built only to see whether they lead to it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::references::Lineage;
use super::results::Finished;
use crate::Inputs;

pub struct Selection {
    /// The numbers of the entries that another entry deploys. All that they led to is dropped with them.
    superseded: HashSet<usize>,
    /// The folders that the remaining builds took in, and the files of those that worked.
    reached_folders: HashSet<PathBuf>,
    used_files: HashSet<PathBuf>,
    /// `None` if every build is of the named paths.
    named: Option<Named>,
}

struct Named {
    files: HashSet<PathBuf>,
    /// The numbers of the jobs that used one of them.
    jobs: HashSet<usize>,
}

impl Selection {
    pub fn of(finished: &[Finished], inputs: Inputs<'_>) -> Selection {
        let superseded = superseded_entries(finished);
        let remaining = || finished.iter().filter(|build| !superseded.contains(&build.lineage.entry_number()));
        let reached_folders = remaining().flat_map(Finished::other_folders).cloned().collect();
        let worked = remaining().filter(|build| build.objects.is_ok());
        let used_files = worked.flat_map(|build| &build.job.record.files).cloned().collect();
        let named = (!inputs.surroundings.is_empty()).then(|| {
            let files: HashSet<PathBuf> = inputs.sources.iter().map(|source| source.real_path.clone()).collect();
            let users = finished.iter().filter(|build| build.job.record.files.iter().any(|file| files.contains(file)));
            Named { jobs: users.filter_map(|build| build.lineage.jobs.last().copied()).collect(), files }
        });
        Selection { superseded, reached_folders, used_files, named }
    }

    pub fn keeps(&self, build: &Finished) -> bool {
        // A chart may only work as another's dependency, with the values that that one gives it.
        let works_elsewhere = build.objects.is_err() && self.used_files.contains(&build.job.place.file.path);
        let is_built_elsewhere =
            build.is_entry && (works_elsewhere || self.reached_folders.contains(&build.lineage.path));
        !build.is_replaced && !is_built_elsewhere && self.keeps_all_of(&build.lineage)
    }

    /// Whether what stands at this point counts, and so what it deploys.
    pub fn keeps_all_of(&self, lineage: &Lineage) -> bool {
        let leads_to_it = |named: &Named| {
            named.files.contains(&lineage.path) || lineage.jobs.iter().any(|job| named.jobs.contains(job))
        };
        !self.superseded.contains(&lineage.entry_number()) && self.named.as_ref().is_none_or(leads_to_it)
    }
}

/// An entry counts if only entries that do not count deploy it. Two that deploy each other both count.
fn superseded_entries(finished: &[Finished]) -> HashSet<usize> {
    let entries = finished.iter().filter(|build| build.is_entry);
    let numbers: HashMap<&Path, usize> =
        entries.map(|build| (&*build.lineage.path, build.lineage.entry_number())).collect();
    let mut deploys = HashSet::new();
    for build in finished {
        let others = build.other_folders().filter_map(|folder| numbers.get(folder.as_path()));
        deploys.extend(others.map(|other| (build.lineage.entry_number(), *other)));
    }
    let one_way = || deploys.iter().filter(|(from, to)| !deploys.contains(&(*to, *from)));
    let deployed: HashSet<usize> = one_way().map(|(_, to)| *to).collect();
    one_way().filter(|(from, _)| !deployed.contains(from)).map(|(_, to)| *to).collect()
}
