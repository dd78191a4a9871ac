//! `porteiro check --base` against `kubectl apply --dry-run=server`. `PAIRS` and `SEED` set the run.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use super::generator::{Generator, Mutant};
use super::objects::{CRD, has_impossible_node_port, schema_of, valid_objects};
use super::verdict::{Verdict, rests_on_state};
use crate::support::cluster::Cluster;
use crate::support::objects::{in_namespace, object};
use crate::support::process::{Finished, repository};
use crate::support::setting;

/// To store these would change how the cluster treats the other objects.
const NEVER_STORED: [&str; 7] = [
    "APIService",
    "FlowSchema",
    "IPAddress",
    "MutatingWebhookConfiguration",
    "ServiceCIDR",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// How many objects are stored at a time, and how many changes of each are tried.
const STORED: usize = 140;
const ROUNDS: usize = 6;

/// A quota keeps the controllers from making Pods in the first. The kinds that bound others are in the last.
const NAMESPACES: [&str; 3] = ["updated", "updated-pods", "updated-limits"];

/// An object under a name of its own, if it is safe to store. Controllers act on it, so its counts must be small.
fn storable(mut object: Value, number: usize) -> Option<Value> {
    let kind = object["kind"].as_str()?.to_owned();
    let is_large =
        ["replicas", "parallelism", "completions"].iter().any(|count| object["spec"][count].as_i64() > Some(9));
    if NEVER_STORED.contains(&kind.as_str())
        || is_large
        || object["globalDefault"] == true
        || object["status"].is_object()
    {
        return None;
    }
    let mut name = format!("u{number}-{}", object["metadata"]["name"].as_str()?);
    if kind == "CustomResourceDefinition" {
        object["spec"]["group"] = format!("u{number}.example.com").into();
        name = format!("{}.u{number}.example.com", object["spec"]["names"]["plural"].as_str()?);
    }
    let [others, pods, limits] = NAMESPACES;
    let namespace = object["metadata"]["namespace"].as_str().map(|_| match kind.as_str() {
        "Pod" => pods,
        "ResourceQuota" | "LimitRange" => limits,
        _ => others,
    });
    let metadata = object["metadata"].as_object_mut()?;
    metadata.retain(|key, _| matches!(key.as_str(), "labels" | "annotations"));
    metadata.insert("name".to_owned(), name.into());
    metadata.extend(namespace.map(|namespace| ("namespace".to_owned(), namespace.into())));
    Some(object)
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

/// With a file for each object, so that one that kubectl cannot read does not hide the others.
fn kubectl<'o>(cluster: &Cluster, command: &str, objects: impl Iterator<Item = &'o Value>) -> Finished {
    let folder = cluster.sandbox.path("sent");
    let _absent = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).unwrap();
    objects.for_each(|object| fs::write(folder.join(format!("{}.json", name_of(object))), object.to_string()).unwrap());
    cluster.kubectl(&format!("{command} -f sent"))
}

fn is_listed(answer: &Finished, object: &Value) -> bool {
    answer.stdout.contains(&format!("/{}\n", name_of(object)))
}

/// Applies about [`STORED`] objects, and gives those that were accepted.
fn store(
    cluster: &Cluster,
    generator: &mut Generator<'_>,
    valid: &[Value],
    numbered: &mut usize,
) -> Vec<(usize, Value)> {
    let mut candidates: Vec<(usize, Value)> = valid.iter().cloned().enumerate().collect();
    while candidates.len() < STORED {
        let mutant = generator.next();
        if cluster.admin.dry_run(&mutant.object).is_success() {
            generator.keep(&mutant);
            candidates.push((mutant.family, mutant.object));
        }
    }
    let named = candidates.into_iter().filter_map(|(family, object)| {
        *numbered += 1;
        Some((family, storable(object, *numbered)?))
    });
    let mut stored: Vec<_> = named.collect();
    let answer = kubectl(cluster, "apply -o name", stored.iter().map(|(_, object)| object));
    stored.retain(|(_, object)| is_listed(&answer, object));
    stored
}

#[derive(Default)]
struct Tally {
    kinds: BTreeSet<String>,
    compared: usize,
    set_aside: usize,
    refused: usize,
    false_denials: usize,
    silent_passes: usize,
    disagreements: String,
}

impl Tally {
    fn add(&mut self, old: &Value, mutant: &Mutant, answer: &Finished, ours: &Verdict) {
        let is_refused = !is_listed(answer, old);
        let about = answer
            .stderr
            .split("\nError ")
            .flat_map(|error| error.split("\nerror"))
            .flat_map(|error| error.split("\nThe "));
        let reasons: String = about.filter(|error| error.contains(name_of(old))).collect();
        // kubectl stops at a patch that it cannot work out, and then the server has not been asked.
        let is_unsent = reasons.contains("creating patch")
            || reasons.contains("applying patch locally")
            || (is_refused && reasons.is_empty());
        if is_refused && !ours.is_refusal && (ours.depends_on_state || rests_on_state(&reasons) || is_unsent) {
            return self.set_aside += 1;
        }
        self.kinds.insert(old["kind"].to_string());
        self.compared += 1;
        self.refused += usize::from(is_refused);
        let (count, fault) = match (is_refused, ours.is_refusal) {
            (false, true) => (&mut self.false_denials, "false denial"),
            (true, false) => (&mut self.silent_passes, "silent pass"),
            _ => return,
        };
        *count += 1;
        let line = json!({"fault": fault, "change": mutant.change, "server": reasons, "porteiro": ours.reasons, "old": old, "object": mutant.object});
        self.disagreements += &format!("{line}\n");
    }
}

/// Client-side apply loses parts of some faulty manifests, such as one of two containers of one name. Server-side apply
/// sends all of it.
fn passes_only_by_accident(cluster: &Cluster, manifest: &Value) -> bool {
    let command = "apply --server-side --force-conflicts --dry-run=server -o name";
    !is_listed(&kubectl(cluster, command, std::iter::once(manifest)), manifest)
}

fn try_changes(
    cluster: &Cluster,
    generator: &mut Generator<'_>,
    stored: &[(usize, Value)],
    base: &str,
    tally: &mut Tally,
) {
    let mut change = |(family, old): &(usize, Value)| loop {
        let mutant = generator.mutant_of(*family, old);
        if name_of(&mutant.object) == name_of(old) {
            break mutant;
        }
    };
    let mutants: Vec<Mutant> = stored.iter().map(&mut change).collect();
    let answer = kubectl(cluster, "apply --dry-run=server -o name", mutants.iter().map(|mutant| &mutant.object));
    cluster.sandbox.write("new.json", &mutants.iter().map(|mutant| format!("{}\n", mutant.object)).collect::<String>());
    let line = format!("check new.json --base {base} -o json --unknown-kinds ignore --crds {}", repository(CRD));
    let report = cluster.sandbox.run(&line).json();
    let results = report["results"].as_array().unwrap();
    assert_eq!((&report["errors"], results.len()), (&json!([]), mutants.len()));
    for (((_, old), mutant), result) in stored.iter().zip(&mutants).zip(results) {
        let ours = Verdict::of_porteiro(result);
        let is_unfit = || has_impossible_node_port(&mutant.object) || passes_only_by_accident(cluster, &mutant.object);
        if ours.is_refusal && is_listed(&answer, old) && is_unfit() {
            tally.set_aside += 1;
        } else {
            tally.add(old, mutant, &answer, &ours);
        }
    }
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn applied_changes_get_the_servers_verdict() {
    let cluster = Cluster::take();
    let (crd, valid) = valid_objects(&cluster);
    NAMESPACES.iter().for_each(|name| cluster.add_namespace(name, json!({})));
    cluster.admin.ensure(&in_namespace(
        NAMESPACES[0],
        object("v1", "ResourceQuota", "none", json!({"spec": {"hard": {"pods": 0}}})),
    ));
    let definitions = cluster.admin.read("/openapi/v2").succeeds()["definitions"].take();
    let with_schemas = valid.iter().map(|object| (object.clone(), schema_of(object, &definitions, &crd)));
    let mut generator = Generator::new(setting("SEED", 1), &definitions, with_schemas.collect());

    let (mut tally, mut numbered) = (Tally::default(), 0);
    while tally.compared < setting("PAIRS", 700) as usize {
        let stored = store(&cluster, &mut generator, &valid, &mut numbered);
        let objects = || stored.iter().map(|(_, object)| object);
        cluster.sandbox.write("applied.json", &objects().map(|object| format!("{object}\n")).collect::<String>());
        // The base is the manifests first, and a dump of the cluster once the controllers have had their turn.
        (0..ROUNDS / 2).for_each(|_| try_changes(&cluster, &mut generator, &stored, "applied.json", &mut tally));
        cluster.sandbox.write("dump.json", &kubectl(&cluster, "get -o json", objects()).stdout);
        (0..ROUNDS / 2).for_each(|_| try_changes(&cluster, &mut generator, &stored, "dump.json", &mut tally));
        kubectl(&cluster, "delete --wait=false", objects());
    }
    cluster.kubectl(&format!("delete namespace --wait=false {}", NAMESPACES.join(" "))).exits(0);

    let Tally { kinds, compared, set_aside, refused, false_denials, silent_passes, disagreements } = tally;
    let file = format!("{}/update-disagreements.jsonl", env!("CARGO_TARGET_TMPDIR"));
    fs::write(&file, disagreements).unwrap();
    let agreed = 100.0 * (compared - false_denials - silent_passes) as f64 / compared as f64;
    println!(
        "{compared} updates of {} kinds, {refused} of them refused; {set_aside} more rest on the cluster's state or on kubectl\n\
         {agreed:.2}% agree, with {false_denials} false denials and {silent_passes} silent passes; see {file}",
        kinds.len(),
    );
    assert!(kinds.len() >= 30 && refused > compared / 4 && refused < compared * 3 / 4, "the sample is lopsided");
    assert!(false_denials == 0 && agreed >= 99.0);
}
