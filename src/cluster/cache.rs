//! A watch cache of the objects that rules look at, so that no request waits for the API server.

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arc_swap::{ArcSwap, Guard};
use futures_util::StreamExt;
use kube::Client;
use kube::api::{Api, ApiResource, DynamicObject};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use porteiro_core::value::Value;
use porteiro_core::{Context, Known, KnownObject, Lookup, ObjectSet, PolicySet, TypeName};
use porteiro_engine::admission::RuleSet;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::sleep;

use super::client::{explain, get_within, status_code};
use super::retry_after::retry_after;
use super::watch_health::WatchHealth;
use super::{Served, find_kind};

/// How often to ask whether the API server is there, and whether a missing CRD has come.
const LOOK_EVERY: Duration = Duration::from_secs(3);

/// A kind of object that the cache holds.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Watched(Lookup);

impl Watched {
    /// What these rules look up. A kind that `files` supply to policies comes from there alone.
    pub fn by(rules: &RuleSet, files: &Known) -> Vec<Watched> {
        let is_in_files = |kind: TypeName<'_>| files.objects(kind.group, kind.name).is_some();
        let mut required = vec![Lookup::required("v1", "Namespace")];
        // Two watches of one kind would overwrite each other's objects.
        for lookup in rules.policies.lookups().into_iter().filter(|lookup| !is_in_files(lookup.type_name())) {
            if !required.iter().any(|other| other.is_of(lookup.type_name())) {
                required.push(lookup);
            }
        }
        let is_required = |lookup: &Lookup| required.iter().any(|other| other.is_of(lookup.type_name()));
        let optional: Vec<Lookup> = rules.packs.lookups().filter(|lookup| !is_required(lookup)).collect();
        optional.into_iter().chain(required).map(Watched).collect()
    }

    pub fn type_name(&self) -> TypeName<'_> {
        self.0.type_name()
    }

    pub async fn find(&self, client: &Client) -> kube::Result<Option<Served>> {
        find_kind(client, self.type_name(), self.0.is_required).await
    }

    /// An object as the cache keeps it, with its namespace.
    pub fn keep(&self, mut value: Value<'static>) -> (String, KnownObject) {
        value.get_mut("metadata").and_then(|metadata| metadata.remove("managedFields"));
        if !self.0.is_required {
            value.remove("status");
        }
        (value.at(&["metadata", "namespace"]).text().to_owned(), KnownObject { value, place: String::new() })
    }
}

pub struct Cache {
    client: Client,
    known: ArcSwap<Known>,
    is_connected: AtomicBool,
    watches: Mutex<HashMap<Watched, Running>>,
}

struct Running {
    task: AbortHandle,
    is_loaded: watch::Receiver<bool>,
    health: Arc<WatchHealth>,
}

/// Where the task that follows a kind tells how it fares.
struct Progress {
    loaded: watch::Sender<bool>,
    health: Arc<WatchHealth>,
}

impl Progress {
    fn note_failure(&self, kind: &Watched, cause: &str) {
        self.health.note_failure(cause);
        // Nothing waits for a kind that the rules can do without.
        if !kind.0.is_required {
            self.loaded.send_replace(true);
        }
    }
}

type Objects = BTreeMap<(String, String), Arc<KnownObject>>;

impl Cache {
    pub fn start(client: Client) -> Arc<Cache> {
        let cache = Arc::new(Cache {
            client,
            known: ArcSwap::default(),
            is_connected: AtomicBool::new(true),
            watches: Mutex::default(),
        });
        tokio::spawn(cache.clone().probe());
        cache
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn known(&self) -> Guard<Arc<Known>> {
        self.known.load()
    }

    pub fn is_connected(&self) -> bool {
        self.is_connected.load(Ordering::Relaxed)
    }

    /// Each kind that is watched, and whether that fails.
    pub fn failing_watches(&self) -> BTreeMap<String, bool> {
        let mut kinds = BTreeMap::new();
        for (kind, running) in self.watches.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            *kinds.entry(kind.type_name().qualified()).or_default() |= running.health.is_failing();
        }
        kinds
    }

    /// Starts the watches that are not running, and waits until each has its first answer.
    pub async fn watch(self: &Arc<Self>, kinds: &[Watched]) {
        let start = |kind: &Watched| {
            let (loaded, is_loaded) = watch::channel(false);
            let health = WatchHealth::new(&kind.0.kind);
            let task = tokio::spawn(self.clone().follow(kind.clone(), Progress { loaded, health: health.clone() }));
            Running { task: task.abort_handle(), is_loaded, health }
        };
        let pending: Vec<_> = {
            let mut watches = self.watches.lock().unwrap_or_else(PoisonError::into_inner);
            kinds
                .iter()
                .map(|kind| watches.entry(kind.clone()).or_insert_with(|| start(kind)).is_loaded.clone())
                .collect()
        };
        for mut is_loaded in pending {
            let _ = is_loaded.wait_for(|is_loaded| *is_loaded).await;
        }
    }

    pub fn stop_all_but(&self, kinds: &[Watched]) {
        let mut watches = self.watches.lock().unwrap_or_else(PoisonError::into_inner);
        for (stopped, running) in watches.extract_if(|kind, _| !kinds.contains(kind)) {
            running.task.abort();
            if !kinds.iter().any(|kind| kind.0.is_of(stopped.type_name())) {
                self.forget(&stopped);
            }
        }
    }

    /// A quiet watch looks the same as a dead one, so ask.
    async fn probe(self: Arc<Self>) {
        loop {
            let is_connected = get_within(LOOK_EVERY, &self.client, "/version").await.is_ok();
            match (self.is_connected.swap(is_connected, Ordering::Relaxed), is_connected) {
                (true, false) => tracing::warn!("the API server cannot be reached; serving from the cache"),
                (false, true) => tracing::info!("the API server is back"),
                _ => {}
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// Follows a kind for good, through the coming and going of its CRD.
    async fn follow(self: Arc<Self>, kind: Watched, progress: Progress) {
        loop {
            let mut wait = LOOK_EVERY;
            match kind.find(&self.client).await {
                Ok(Some(served)) => self.stream(&kind, &served, &progress).await,
                Ok(None) => {
                    self.forget(&kind);
                    progress.health.note_success();
                    progress.loaded.send_replace(true);
                }
                Err(error) => {
                    progress.note_failure(&kind, &explain(&error));
                    wait = wait.max(retry_after(&error).unwrap_or_default());
                }
            }
            sleep(wait).await;
        }
    }

    /// Returns when the resource is gone, or must be listed again. Until a new list is whole, the old one stays in
    /// force.
    async fn stream(&self, kind: &Watched, served: &Served, progress: &Progress) {
        let name = served.type_name();
        let resource = ApiResource {
            group: name.group.to_owned(),
            version: name.version.to_owned(),
            api_version: served.api_version.clone(),
            kind: served.kind.clone(),
            plural: served.plural.clone(),
        };
        let events = watcher::watcher(
            Api::<DynamicObject>::all_with(progress.health.observing(&self.client), &resource),
            watcher::Config::default().page_size(250),
        );
        let mut batches = pin!(events.default_backoff().ready_chunks(256));
        let (mut objects, mut listing) = (Objects::new(), Objects::new());
        let key = |object: &DynamicObject| {
            (object.metadata.namespace.clone().unwrap_or_default(), object.metadata.name.clone().unwrap_or_default())
        };
        let keep = |object: &DynamicObject| {
            let mut value = Value::from_json(&serde_json::to_value(object).unwrap_or_default());
            value.set("apiVersion", served.api_version.clone());
            value.set("kind", served.kind.clone());
            Arc::new(kind.keep(value).1)
        };
        while let Some(batch) = batches.next().await {
            let mut has_changed = false;
            let mut failure = None;
            for event in batch {
                has_changed |= matches!(event, Ok(Event::InitDone | Event::Apply(_) | Event::Delete(_)));
                match event {
                    Ok(Event::Init) => listing.clear(),
                    Ok(Event::InitApply(object)) => drop(listing.insert(key(&object), keep(&object))),
                    Ok(Event::InitDone) => objects = std::mem::take(&mut listing),
                    Ok(Event::Apply(object)) => drop(objects.insert(key(&object), keep(&object))),
                    Ok(Event::Delete(object)) => drop(objects.remove(&key(&object))),
                    // The watch has expired, and a new list follows.
                    Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
                    Err(error) => failure = Some(cause_of(error)),
                }
            }
            if has_changed {
                self.publish(kind, &objects).await;
                progress.loaded.send_replace(true);
            }
            let Some(error) = failure else { continue };
            // The watcher would ask for the same lost version for ever.
            if status_code(&error) == Some(410) {
                return;
            }
            let wait = retry_after(&error);
            if wait.is_none() && matches!(kind.find(&self.client).await, Ok(None)) {
                return self.forget(kind);
            }
            progress.note_failure(kind, &explain(&error));
            if let Some(wait) = wait {
                tracing::debug!(kind = served.kind, seconds = wait.as_secs(), "waiting, as the API server asks");
                sleep(wait).await;
            }
        }
    }

    async fn publish(&self, kind: &Watched, objects: &Objects) {
        let mut set = ObjectSet::default();
        objects.iter().for_each(|((namespace, _), object)| set.insert(namespace, object.clone()));
        let set = Arc::new(set);
        // This cannot be stopped, so it is kept off the thread that answers reviews. If it fails, a review does it.
        let (watched, unprepared) = (kind.clone(), set.clone());
        let _ = tokio::task::spawn_blocking(move || porteiro_packs::prepare(watched.type_name(), &unprepared)).await;
        self.known.rcu(|known| known.with(kind.type_name(), Some(set.clone())));
    }

    fn forget(&self, kind: &Watched) {
        self.known.rcu(|known| known.with(kind.type_name(), None));
    }
}

fn cause_of(error: watcher::Error) -> kube::Error {
    match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error) => error,
        watcher::Error::WatchError(status) => kube::Error::Api(status),
        other => kube::Error::Service(other.into()),
    }
}
