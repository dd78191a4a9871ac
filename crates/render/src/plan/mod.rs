//! Decides what to build, runs the jobs side by side, and follows the deployers that come out of them.

mod checkout;
mod deployer;
mod entries;
mod planner;
mod references;
mod results;
mod scan;
mod selection;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use porteiro_core::secrets::without_texts;
use porteiro_core::syntax::names;
use porteiro_input::ReadError;
use porteiro_input::trace::{FileName, Origin, Trail};
use rayon::prelude::*;

pub use self::checkout::Checkout;
use self::deployer::{Controller, Deployer};
use self::entries::{Entries, Entry, Kind};
pub use self::planner::Planner;
use self::references::{Lineage, ReferenceIndex};
use self::results::{Finished, Results};
use self::scan::Scan;
use crate::failure::Outcome;
use crate::file_cache::FileCache;
use crate::flux::Artifacts;
use crate::helm::{CHART_FILE, Chart, ChartCache, Release};
use crate::job::{Job, Recipe};
use crate::kustomize::Target;
use crate::programs::Programs;
use crate::repository::Repository;
use crate::tools::Tools;
use crate::tree::{OUTSIDE, Tree};
use crate::{Inputs, Rendered, Rendering, Route, Settings};

/// A deployer that renames and deploys itself would otherwise never end.
const MAX_DEPTH: usize = 20;
const MAX_JOBS: usize = 20_000;

/// `progress` is told how many jobs are done, and how many are known so far.
pub fn render(inputs: Inputs<'_>, settings: &Settings, progress: &(dyn Fn(usize, usize) + Sync)) -> Rendering {
    let scan = Scan::of(inputs);
    let tools = Tools {
        settings,
        programs: Programs::find(settings),
        files: FileCache::new(inputs),
        charts: ChartCache::default(),
        api_versions: settings.api_versions.iter().chain(&scan.api_versions).cloned().collect(),
    };
    let mut scheduler = Scheduler {
        tools: &tools,
        inputs,
        artifacts: Artifacts::default(),
        references: index_as_written(inputs, &scan),
        waiting: Vec::new(),
        followed: HashSet::new(),
        results: Results::default(),
        numbers_given: 0,
        roots: inputs
            .named
            .iter()
            .map(|path| Repository::root_of(&path.canonicalize().unwrap_or_default(), inputs.named))
            .collect(),
    };
    let mut entries = Entries::find(inputs, &scan);
    loop {
        let tasks = if scheduler.waiting.is_empty() {
            let next = entries
                .take_next(|entry| scheduler.results.has_reached(&entry.path, matches!(entry.kind, Kind::File(_))));
            if next.is_empty() {
                let mut rendering = scheduler.results.into_rendering(inputs);
                let is_excluded = |file: &&PathBuf| (inputs.is_excluded)(tools.files.name(file).shown.as_ref(), file);
                rendering.excluded_files = rendering.used_files.iter().filter(is_excluded).cloned().collect();
                return rendering;
            }
            next.into_iter().filter_map(|entry| scheduler.start(entry)).collect()
        } else {
            scheduler.plan_waiting()
        };
        scheduler.run(tasks, progress);
    }
}

fn index_as_written(inputs: Inputs<'_>, scan: &Scan<'_>) -> ReferenceIndex {
    let mut known = ReferenceIndex::default();
    let in_files = scan
        .files
        .iter()
        .flat_map(|(source, documents)| documents.iter().map(|document| (document.value(), source.real_path.clone())));
    let in_context = inputs.context.iter().map(|object| (&object.value, PathBuf::new()));
    for (object, path) in in_files.chain(in_context) {
        known.add(object, "", &Lineage { jobs: Vec::new(), path }, &Arc::default());
    }
    known
}

/// A job, with where it stands.
struct Task {
    job: Job,
    route: Route,
    lineage: Lineage,
    repository: Arc<Repository>,
    /// `None` for an entry's own job.
    deployer: Option<Arc<Deployer>>,
}

impl Task {
    /// What a message calls the build.
    fn subject(&self) -> String {
        match (self.route.deployers.last(), &self.job.recipe) {
            (Some(deployer), _) => deployer.clone(),
            (None, Recipe::Helm(..)) => format!("the chart {}, with only its default values,", self.route.entry.shown),
            (None, _) => format!("the kustomization {}", self.route.entry.shown),
        }
    }
}

/// A deployer that has not been planned yet.
struct Waiting {
    deployer: Deployer,
    route: Route,
}

/// What a finished build has added to the queue.
#[derive(PartialEq)]
enum Queued {
    Children,
    /// The build changes its own deployer, as Flux's bootstrap does. It is built again with the new settings, and that
    /// build counts instead.
    OwnDeployer,
}

struct Scheduler<'w> {
    tools: &'w Tools<'w>,
    inputs: Inputs<'w>,
    artifacts: Artifacts,
    references: ReferenceIndex,
    waiting: Vec<Waiting>,
    /// The number of its entry, its label and its `spec`, for each deployer that has been taken up.
    followed: HashSet<(usize, String, String)>,
    results: Results,
    numbers_given: usize,
    /// The repositories of the named paths. A link may have led an entry out of them.
    roots: HashSet<PathBuf>,
}

impl Scheduler<'_> {
    fn next_number(&mut self) -> usize {
        self.numbers_given += 1;
        self.numbers_given
    }

    /// The entry's own job. A file has none: its deployers are queued instead.
    fn start(&mut self, Entry { kind, path, repository, .. }: Entry) -> Option<Task> {
        if !repository.root.ancestors().any(|folder| self.roots.contains(folder)) {
            let error =
                ReadError::new(&self.tools.files.name(&path).shown, format!("a link leads here, but it {OUTSIDE}"));
            self.results.add_error(error);
            return None;
        }
        let lineage = Lineage { jobs: vec![self.next_number()], path: path.clone() };
        let tree = Arc::new(Tree::of_repository(&repository.root));
        let files = &self.tools.files;
        let job = match kind {
            Kind::Kustomization => {
                let place = files.name(&porteiro_input::kustomize::file_in(&path)?).start();
                Job::new(
                    Recipe::Kustomize(Box::new(Target {
                        tree,
                        folder: path.clone(),
                        generated_resources: None,
                        edits: None,
                    })),
                    place,
                )
            }
            Kind::Chart => {
                let file = files.name(&path.join(CHART_FILE));
                if !is_installable(files, &file) {
                    return None;
                }
                let release =
                    Release::new(Chart::Local(tree, path.clone()), likely_release_name(&path), "", file.start());
                Job::new(Recipe::Helm(Box::new(release), Vec::new()), file.start())
            }
            Kind::File(documents) => {
                for document in documents {
                    let value = document.value().clone();
                    let route = Route { entry: document.file().clone(), deployers: Vec::new(), values_at: None };
                    let trail = Trail::of(Origin::Document(document));
                    let deployer = Deployer::new(value, "", trail, &lineage, &repository, Arc::default())?;
                    self.queue(Waiting { deployer, route });
                }
                return None;
            }
        };
        Some(Task {
            job,
            route: Route { entry: files.name(&path), deployers: Vec::new(), values_at: None },
            lineage,
            repository,
            deployer: None,
        })
    }

    /// False if the same deployer has been followed from this entry already.
    fn queue(&mut self, waiting: Waiting) -> bool {
        let deployer = &waiting.deployer;
        let is_new = self.followed.insert((
            deployer.lineage.entry_number(),
            deployer.label(),
            deployer.value.get("spec").to_string(),
        ));
        if is_new {
            self.waiting.push(waiting);
        }
        is_new
    }

    /// Plans the deployers whose references have all been found. If none is ready, it plans all, so that none waits forever.
    fn plan_waiting(&mut self) -> Vec<Task> {
        let waiting = std::mem::take(&mut self.waiting);
        let plans: Vec<_> = waiting
            .par_iter()
            .map(|waiting| Planner::plan(self.tools, &self.artifacts, &self.references, &waiting.deployer))
            .collect();
        let is_any_settled = plans.iter().any(|plan| plan.is_settled);
        let mut tasks = Vec::new();
        for (waiting, plan) in waiting.into_iter().zip(plans) {
            if plan.is_settled || !is_any_settled {
                self.add_tasks(waiting, plan.jobs, &mut tasks);
            } else {
                self.waiting.push(waiting);
            }
        }
        tasks
    }

    fn add_tasks(&mut self, Waiting { deployer, mut route }: Waiting, jobs: Vec<Outcome<Job>>, tasks: &mut Vec<Task>) {
        let deployer = Arc::new(deployer);
        route.deployers.push(without_texts(&deployer.label(), &deployer.secrets));
        for job in jobs {
            let within_limits = job.and_then(|job| match self.exceeded_limit(&route) {
                Some(message) => Err(job.place.error(message).into()),
                None => Ok(job),
            });
            match within_limits {
                Ok(job) if job.folder().is_some_and(|folder| self.is_excluded(&self.tools.files.name(folder))) => {}
                Ok(mut job) => {
                    job.record.secret_values.extend_from_slice(&deployer.secrets);
                    let mut lineage = deployer.lineage.clone();
                    lineage.jobs.push(self.next_number());
                    let repository = deployer.repository.clone();
                    route.values_at =
                        matches!(job.recipe, Recipe::Helm(..)).then(|| deployer.trail.start(&deployer.value));
                    tasks.push(Task {
                        job,
                        route: route.clone(),
                        lineage,
                        repository,
                        deployer: Some(deployer.clone()),
                    });
                }
                Err(failure) => self.results.add_unplanned(failure, deployer.clone()),
            }
        }
    }

    fn exceeded_limit(&self, route: &Route) -> Option<String> {
        if route.deployers.len() > MAX_DEPTH {
            return Some(format!(
                "more than {MAX_DEPTH} objects deploy one another here; see whether one deploys itself"
            ));
        }
        (self.numbers_given >= MAX_JOBS)
            .then(|| format!("this is past the limit of {MAX_JOBS} builds; check a part at a time"))
    }

    fn is_excluded(&self, file: &FileName) -> bool {
        (self.inputs.is_excluded)(file.shown.as_ref(), &file.path)
    }

    fn run(&mut self, mut tasks: Vec<Task>, progress: &(dyn Fn(usize, usize) + Sync)) {
        let (done, known) = (AtomicUsize::new(self.results.len()), self.results.len() + tasks.len());
        let run = |task: &mut Task| {
            let objects = task.job.run(self.tools, &task.subject());
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, known);
            objects
        };
        let outcomes: Vec<_> = tasks.par_iter_mut().with_max_len(1).map(run).collect();
        for (task, objects) in tasks.into_iter().zip(outcomes) {
            let deployers = objects.as_ref().map_or(Vec::new(), |objects| self.index(&task, objects));
            let is_replaced = self.queue_all(&task, deployers) == Queued::OwnDeployer;
            let Task { job, route, lineage, deployer, .. } = task;
            self.results.add(Finished { job, route, lineage, is_entry: deployer.is_none(), objects, is_replaced });
        }
    }

    /// Adds a build's objects to the index, and gives its deployers.
    fn index(&mut self, task: &Task, objects: &[Rendered]) -> Vec<Waiting> {
        let namespace = task.job.namespace.as_deref().unwrap_or_default();
        let mut deployers = Vec::new();
        for object in objects {
            let value = object.value();
            self.references.add(&value, namespace, &task.lineage, &object.secrets);
            if Controller::of(&value).is_some() && !self.is_excluded(object.trail.file()) {
                let deployer = Deployer::new(
                    value.to_static(),
                    namespace,
                    object.trail.clone(),
                    &task.lineage,
                    &task.repository,
                    object.secrets.clone(),
                );
                deployers.extend(deployer.map(|deployer| Waiting { deployer, route: task.route.clone() }));
            }
        }
        deployers
    }

    fn queue_all(&mut self, task: &Task, mut deployers: Vec<Waiting>) -> Queued {
        let own_label = task.deployer.as_ref().map(|own| own.label());
        if let Some(at) = deployers.iter().position(|found| Some(found.deployer.label()) == own_label) {
            let itself = deployers.remove(at);
            if self.queue(itself) {
                return Queued::OwnDeployer;
            }
        }
        for deployer in deployers {
            self.queue(deployer);
        }
        Queued::Children
    }
}

/// A chart that is written for one release often has that name in its templates. Empty if Helm would refuse it.
fn likely_release_name(chart: &Path) -> &str {
    let name = chart.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    if name.len() <= 30 && names::dns_1035_label(name).is_ok() { name } else { "" }
}

/// A library renders nothing, and a `Chart.yaml` with no name is not Helm's. One that is broken is for Helm to report.
fn is_installable(files: &FileCache, chart_file: &FileName) -> bool {
    let Ok(documents) = files.documents(chart_file) else { return true };
    documents
        .first()
        .is_some_and(|chart| chart.value().get("type").text() != "library" && !chart.value().get("name").is_null())
}
