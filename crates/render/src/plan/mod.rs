//! Decides what to build, runs the jobs side by side, and follows the deployers that come out of them.

mod entries;
mod known;
mod planner;
mod results;
mod scan;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use porteiro_core::secrets::without_texts;
use porteiro_input::trace::{FileName, Origin, Trail};
use rayon::prelude::*;

use self::entries::{Entries, Entry, Kind};
use self::known::{Known, Viewpoint};
pub use self::planner::{Checkout, Planner};
use self::planner::{Controller, Deployer};
use self::results::{Finished, Holder, Results};
use self::scan::Scan;
use crate::failure::Outcome;
use crate::files::Files;
use crate::flux::Artifacts;
use crate::helm::{CHART_FILE, Chart, ChartCache, Release};
use crate::job::{Job, Recipe, Tools};
use crate::kustomize::Target;
use crate::programs::Programs;
use crate::repository::Repository;
use crate::tree::Tree;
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
        files: Files::new(inputs),
        charts: ChartCache::default(),
        api_versions: settings.api_versions.iter().chain(&scan.api_versions).cloned().collect(),
    };
    let mut walk = Walk {
        tools: &tools,
        inputs,
        artifacts: Artifacts::default(),
        known: known_as_written(inputs, &scan),
        waiting: Vec::new(),
        followed: HashSet::new(),
        results: Results::default(),
        numbers_given: 0,
    };
    let mut entries = Entries::find(inputs, &scan);
    loop {
        let tasks = if walk.waiting.is_empty() {
            let next =
                entries.take_next(|entry| walk.results.has_reached(&entry.path, matches!(entry.kind, Kind::File(_))));
            if next.is_empty() {
                return walk.results.into_rendering(inputs);
            }
            next.into_iter().filter_map(|entry| walk.start(entry)).collect()
        } else {
            walk.plan_waiting()
        };
        walk.run(tasks, progress);
    }
}

fn known_as_written(inputs: Inputs<'_>, scan: &Scan<'_>) -> Known {
    let mut known = Known::default();
    let in_files = scan
        .files
        .iter()
        .flat_map(|(source, documents)| documents.iter().map(|document| (document.value(), source.real_path.clone())));
    let in_context = inputs.context.iter().map(|object| (&object.value, PathBuf::new()));
    for (object, path) in in_files.chain(in_context) {
        known.add(object, "", &Viewpoint { jobs: Vec::new(), path }, &Arc::default());
    }
    known
}

/// A job, with where it stands.
struct Task {
    job: Job,
    route: Route,
    viewpoint: Viewpoint,
    repository: Arc<Repository>,
    /// `None` for an entry's own job.
    deployer: Option<Arc<Deployer>>,
}

/// A deployer that has not been planned yet.
struct Waiting {
    deployer: Deployer,
    route: Route,
    holder: Holder,
}

struct Walk<'w> {
    tools: &'w Tools<'w>,
    inputs: Inputs<'w>,
    artifacts: Artifacts,
    known: Known,
    waiting: Vec<Waiting>,
    /// The number of its entry, its label and its `spec`, for each deployer that has been taken up.
    followed: HashSet<(usize, String, String)>,
    results: Results,
    numbers_given: usize,
}

impl Walk<'_> {
    fn next_number(&mut self) -> usize {
        self.numbers_given += 1;
        self.numbers_given
    }

    /// The entry's own job. A file has none: its deployers are queued instead.
    fn start(&mut self, Entry { kind, path, repository, .. }: Entry) -> Option<Task> {
        let viewpoint = Viewpoint { jobs: vec![self.next_number()], path: path.clone() };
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
                        overlay: None,
                    })),
                    place,
                )
            }
            Kind::Chart => {
                let file = files.name(&path.join(CHART_FILE));
                if !is_installable(files, &file) {
                    return None;
                }
                let release = Release::new(Chart::Local(tree, path.clone()), "", "", file.start());
                Job::new(Recipe::Helm(Box::new(release), Vec::new()), file.start())
            }
            Kind::File(documents) => {
                for document in documents {
                    let value = document.value().clone();
                    let route = Route { entry: document.file().clone(), deployers: Vec::new() };
                    let trail = Trail::of(Origin::Document(document));
                    let holder = Holder::File(trail.start(&value));
                    let deployer = Deployer::new(value, "", trail, &viewpoint, &repository, Arc::default())?;
                    self.queue(Waiting { deployer, route, holder });
                }
                return None;
            }
        };
        Some(Task {
            job,
            route: Route { entry: files.name(&path), deployers: Vec::new() },
            viewpoint,
            repository,
            deployer: None,
        })
    }

    /// False if the same deployer has been followed from this entry already.
    fn queue(&mut self, waiting: Waiting) -> bool {
        let deployer = &waiting.deployer;
        let is_new = self.followed.insert((
            deployer.viewpoint.jobs[0],
            deployer.label(),
            deployer.value.get("spec").to_string(),
        ));
        if is_new {
            self.waiting.push(waiting);
        }
        is_new
    }

    /// The tasks of the deployers that have all that they refer to. If none has, those of all.
    fn plan_waiting(&mut self) -> Vec<Task> {
        let waiting = std::mem::take(&mut self.waiting);
        let plans: Vec<_> = waiting
            .par_iter()
            .map(|waiting| Planner::plan(self.tools, &self.artifacts, &self.known, &waiting.deployer))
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

    fn add_tasks(
        &mut self,
        Waiting { deployer, mut route, holder }: Waiting,
        jobs: Vec<Outcome<Job>>,
        tasks: &mut Vec<Task>,
    ) {
        let deployer = Arc::new(deployer);
        route.deployers.push(without_texts(&deployer.label(), &deployer.secrets));
        for job in jobs {
            let within_limits = job.and_then(|job| {
                if route.deployers.len() <= MAX_DEPTH && self.numbers_given < MAX_JOBS {
                    return Ok(job);
                }
                let limits = format!("{MAX_DEPTH} objects that deploy each other, or of {MAX_JOBS} builds");
                Err(job
                    .place
                    .error(format!("this is past the limit of {limits}; see whether it deploys itself"))
                    .into())
            });
            match within_limits {
                Ok(job) if job.folder().is_some_and(|folder| self.is_excluded(&self.tools.files.name(folder))) => {}
                Ok(mut job) => {
                    job.notes.secret_values.extend_from_slice(&deployer.secrets);
                    let mut viewpoint = deployer.viewpoint.clone();
                    viewpoint.jobs.push(self.next_number());
                    let repository = deployer.repository.clone();
                    tasks.push(Task {
                        job,
                        route: route.clone(),
                        viewpoint,
                        repository,
                        deployer: Some(deployer.clone()),
                    });
                }
                Err(failure) => self.results.add_unplanned(failure, &holder, &deployer),
            }
        }
    }

    fn is_excluded(&self, file: &FileName) -> bool {
        (self.inputs.is_excluded)(file.shown.as_ref(), &file.path)
    }

    fn run(&mut self, mut tasks: Vec<Task>, progress: &(dyn Fn(usize, usize) + Sync)) {
        let (done, known) = (AtomicUsize::new(self.results.len()), self.results.len() + tasks.len());
        let run = |task: &mut Task| {
            let objects = task.job.run(self.tools, task.route.deployers.last().unwrap_or(&task.route.entry.shown));
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, known);
            objects
        };
        let outcomes: Vec<_> = tasks.par_iter_mut().with_max_len(1).map(run).collect();
        for (task, objects) in tasks.into_iter().zip(outcomes) {
            let is_replaced = objects.as_ref().is_ok_and(|objects| !self.follow(&task, objects));
            let entry = task.deployer.is_none().then_some(task.viewpoint.path);
            self.results.add(Finished { job: task.job, route: task.route, entry, objects, is_replaced });
        }
    }

    /// Learns a build's objects, and queues its deployers. False if the build changes its own deployer, as Flux's
    /// bootstrap does: it is then built again with the new settings, and that build counts instead.
    fn follow(&mut self, task: &Task, objects: &[Rendered]) -> bool {
        let namespace = task.job.namespace.as_deref().unwrap_or_default();
        let mut deployers = Vec::new();
        for (at, object) in objects.iter().enumerate() {
            let value = object.value();
            self.known.add(&value, namespace, &task.viewpoint, &object.secrets);
            if Controller::of(&value).is_some() && !self.is_excluded(object.trail.file()) {
                let deployer = Deployer::new(
                    value.to_static(),
                    namespace,
                    object.trail.clone(),
                    &task.viewpoint,
                    &task.repository,
                    object.secrets.clone(),
                );
                let holder = Holder::Build { build: self.results.len(), object: at };
                deployers.extend(deployer.map(|deployer| Waiting { deployer, route: task.route.clone(), holder }));
            }
        }
        let own_label = task.deployer.as_ref().map(|own| own.label());
        if let Some(at) = deployers.iter().position(|found| Some(found.deployer.label()) == own_label) {
            let itself = deployers.remove(at);
            if self.queue(itself) {
                return false;
            }
        }
        for deployer in deployers {
            self.queue(deployer);
        }
        true
    }
}

/// A library renders nothing, and a `Chart.yaml` with no name is not Helm's. One that is broken is for Helm to report.
fn is_installable(files: &Files, chart_file: &FileName) -> bool {
    let Ok(documents) = files.documents(chart_file) else { return true };
    documents
        .first()
        .is_some_and(|chart| chart.value().get("type").text() != "library" && !chart.value().get("name").is_null())
}
