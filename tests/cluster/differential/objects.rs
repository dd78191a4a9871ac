//! `porteiro check` against `dryRun=All&fieldValidation=Strict`. `OBJECTS` and `SEED` set the run.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufWriter, Write};

use serde_json::{Value, json};

use super::generator::{Generator, Mutant};
use super::verdict::Verdict;
use crate::support::api::{Api, Outcome};
use crate::support::cluster::Cluster;
use crate::support::objects::group_and_version;
use crate::support::process::{eventually, repository};
use crate::support::{read_yaml, setting};

pub const CRD: &str = "crates/kubernetes/fixtures/crd.yaml";
const BATCH: u64 = 2000;

pub fn schema_of<'s>(object: &Value, definitions: &'s Value, crd: &'s Value) -> &'s Value {
    if object["kind"] == crd["spec"]["names"]["kind"] {
        return &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    }
    let (group, version) = group_and_version(object["apiVersion"].as_str().unwrap());
    let wanted = json!([{"group": group, "version": version, "kind": object["kind"]}]);
    definitions
        .as_object()
        .unwrap()
        .values()
        .find(|schema| schema["x-kubernetes-group-version-kind"] == wanted)
        .unwrap()
}

/// The CRD, which is installed, and the fixtures of the kinds that the server has.
pub fn valid_objects(cluster: &Cluster) -> (Value, Vec<Value>) {
    let crd = read_yaml(CRD).remove(0);
    cluster.admin.ensure(&crd);
    let fixtures = ["valid", "variants"].map(|name| read_yaml(&format!("crates/kubernetes/fixtures/{name}.yaml")));
    let is_served = |object: &Value| {
        let listed = cluster.admin.read(&format!("/apis/{}", object["apiVersion"].as_str().unwrap())).body;
        let has_kind =
            listed["resources"].as_array().into_iter().flatten().any(|known| known["kind"] == object["kind"]);
        has_kind || object["apiVersion"] == "v1" || object["kind"] == crd["spec"]["names"]["kind"]
    };
    let valid = fixtures.concat().into_iter().filter(is_served).collect();
    (crd, valid)
}

/// A dry run allocates no node port, and so passes numbers that are no ports at all.
pub fn has_impossible_node_port(object: &Value) -> bool {
    let spec = &object["spec"];
    let ports = spec["ports"].as_array().into_iter().flatten().map(|port| &port["nodePort"]);
    ports.chain([&spec["healthCheckNodePort"]]).filter_map(Value::as_i64).any(|number| u16::try_from(number).is_err())
}

fn ask_server(api: &Api, object: &Value) -> Outcome {
    let outcome = api.dry_run(object);
    if outcome.is_success() && has_impossible_node_port(object) { api.create(object) } else { outcome }
}

pub fn check(cluster: &Cluster, objects: impl Iterator<Item = Value>) -> Vec<Verdict> {
    cluster.sandbox.write("objects.json", &objects.map(|object| format!("{object}\n")).collect::<String>());
    let line = format!(
        "check objects.json -o json --unknown-kinds ignore --crds {} --kubernetes-version {}",
        repository(CRD),
        cluster.version()
    );
    let report = cluster.sandbox.run(&line).json();
    assert_eq!(report["errors"], json!([]));
    report["results"].as_array().unwrap().iter().map(Verdict::of_porteiro).collect()
}

/// `serve` has other code for what the server has validated already, and must not refuse any of that.
fn refusals_of_the_webhook(cluster: &Cluster, accepted: &[Value]) -> BTreeSet<String> {
    let server = cluster.guard(&format!("--unknown-kinds ignore --crds {}", repository(CRD)));
    let refusals = accepted.iter().map(|object| cluster.admin.dry_run(object).message().to_owned());
    let refusals = refusals.filter(|message| message.contains("webhook")).collect();
    assert!(server.metric("admission_requests_total", &[]) > accepted.len() as f64 / 2.0);
    refusals
}

#[derive(Default)]
struct Tally {
    kinds: BTreeSet<String>,
    compared: usize,
    set_aside: usize,
    refused: usize,
    false_denials: usize,
    silent_passes: usize,
    /// Refused by both, with a field named by the server.
    located: usize,
    /// The server's warnings about accepted objects, and those for which porteiro has none.
    warnings: usize,
    missed_warnings: usize,
    /// Of those, not at a field as the server spelt it; and not even roughly so.
    spelt_otherwise: usize,
    misplaced: usize,
    /// A line of JSON each.
    disagreements: String,
}

impl Tally {
    fn add(&mut self, mutant: &Mutant, server: Option<&Verdict>, ours: &Verdict) {
        let Some(server) = server else { return self.set_aside += 1 };
        self.kinds.insert(mutant.object["kind"].to_string());
        self.compared += 1;
        self.refused += usize::from(server.is_refusal);
        let missed = if server.is_refusal { Vec::new() } else { ours.misses_warnings_of(server) };
        self.warnings += if server.is_refusal { 0 } else { server.warnings.len() };
        self.missed_warnings += missed.len();
        if !server.is_refusal && (!missed.is_empty() || (server.warnings.is_empty() && !ours.warnings.is_empty())) {
            let line =
                json!({"fault": "warnings", "server": missed, "porteiro": ours.warnings, "object": mutant.object});
            self.disagreements += &format!("{line}\n");
        }
        let is_located = ours.is_refusal && !server.fields.is_empty();
        self.located += usize::from(is_located);
        self.spelt_otherwise += usize::from(is_located && !ours.points_where(server));
        let (count, fault) = match (server.is_refusal, ours.is_refusal) {
            (false, true) => (&mut self.false_denials, "false denial"),
            (true, false) => (&mut self.silent_passes, "silent pass"),
            _ if is_located && !ours.points_roughly_where(server) => (&mut self.misplaced, "other field"),
            _ => return,
        };
        *count += 1;
        let Mutant { object, change, .. } = mutant;
        let line = json!({"fault": fault, "change": change, "server": server.reasons, "porteiro": ours.reasons, "object": object});
        self.disagreements += &format!("{line}\n");
    }
}

#[test]
#[ignore = "needs tools/with-cluster"]
fn changed_objects_get_the_servers_verdict() {
    let cluster = Cluster::take();
    let (crd, mut valid) = valid_objects(&cluster);
    // An older server refuses the fixtures that have newer fields, and so must porteiro.
    let mut ours = check(&cluster, valid.iter().cloned()).into_iter();
    valid.retain(|object| {
        eventually("the kind is served", || cluster.admin.dry_run(object).status != 404);
        let (answer, ours) = (cluster.admin.dry_run(object), ours.next().unwrap());
        assert_eq!(ours.is_refusal, !answer.is_success(), "{}{}", ours.reasons, answer.message());
        answer.is_success()
    });

    let definitions = cluster.admin.read("/openapi/v2").succeeds()["definitions"].take();
    let valid = valid.iter().map(|object| (object.clone(), schema_of(object, &definitions, &crd)));
    let mut generator = Generator::new(setting("SEED", 1), &definitions, valid.collect());
    let mut accepted = Vec::new();
    let folder = env!("CARGO_TARGET_TMPDIR");
    let (mut tally, mut answers) =
        (Tally::default(), BufWriter::new(File::create(format!("{folder}/answers.jsonl")).unwrap()));
    for _ in 0..setting("OBJECTS", 4000).div_ceil(BATCH) {
        let ask = |_| {
            let mutant = generator.next();
            let outcome = ask_server(&cluster.admin, &mutant.object);
            writeln!(answers, "{}", json!({"object": mutant.object, "status": outcome.status, "body": outcome.body}))
                .unwrap();
            if outcome.is_success() {
                generator.keep(&mutant);
                accepted.push(mutant.object.clone());
            }
            (mutant, Verdict::of_server(&outcome))
        };
        let asked: Vec<_> = (0..BATCH).map(ask).collect();
        let ours = check(&cluster, asked.iter().map(|(mutant, _)| mutant.object.clone()));
        assert_eq!(ours.len(), asked.len());
        asked.iter().zip(&ours).for_each(|((mutant, server), ours)| tally.add(mutant, server.as_ref(), ours));
    }

    let Tally {
        kinds,
        compared,
        set_aside,
        refused,
        false_denials,
        silent_passes,
        located,
        warnings,
        missed_warnings,
        spelt_otherwise,
        misplaced,
        disagreements,
    } = tally;
    fs::write(format!("{folder}/disagreements.jsonl"), disagreements).unwrap();
    let percent_without = |faults: usize, all: usize| 100.0 * (all - faults) as f64 / all as f64;
    let (agreed, placed) =
        (percent_without(false_denials + silent_passes, compared), percent_without(misplaced, located));
    let warned = percent_without(missed_warnings, warnings);
    println!(
        "{compared} objects of {} kinds, {refused} of them refused by the server; {set_aside} more rest on the cluster's state\n\
         {agreed:.2}% agree, with {false_denials} false denials and {silent_passes} silent passes\n\
         {placed:.2}% of {located} refusals are at a field that the server named, {:.2}% as it spelt it\n\
         {warned:.2}% of the server's {warnings} warnings are given\n\
         disagreements.jsonl and the server's answers.jsonl are in {folder}",
        kinds.len(),
        percent_without(spelt_otherwise, located),
    );
    assert!(kinds.len() >= 30 && refused > compared / 4 && refused < compared * 3 / 4, "the sample is lopsided");
    assert_eq!(refusals_of_the_webhook(&cluster, &accepted), BTreeSet::new());
    assert!(false_denials == 0 && agreed >= 99.0 && placed >= 97.0 && warned >= 98.0);
}
