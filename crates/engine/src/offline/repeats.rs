//! A fault in a base is found again in each overlay that includes it. It is shown once, with all the ways to it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use porteiro_core::Severity;
use porteiro_core::syntax::text::quote;
use porteiro_input::Position;

use crate::report::{ObjectReport, Placed, Visibility};

/// What two builds' findings share if they are one fault.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Fault {
    file: String,
    at: Option<Position>,
    kind: String,
    rule: String,
    severity: Severity,
    path: String,
    message: String,
}

impl Fault {
    fn of(object: &ObjectReport, placed: &Placed) -> Fault {
        // Overlays rename an object, move it to a namespace, and add to its lists.
        let names = [&object.identity.name, &object.identity.namespace].into_iter().flatten();
        Fault {
            file: object.file_of(placed).unwrap_or_default().to_owned(),
            at: placed.at,
            kind: object.identity.kind.clone(),
            rule: placed.finding.rule.to_string(),
            severity: placed.finding.severity,
            path: placed.path_without_positions(),
            message: names.fold(placed.finding.message.clone(), |message, name| message.replace(&quote(name), "")),
        }
    }
}

/// Takes the reports of each build.
pub fn merge(builds: &mut [Vec<ObjectReport>]) {
    let mut first_mentions = HashMap::new();
    let mut other_routes = Vec::new();
    for (build, reports) in builds.iter_mut().enumerate() {
        // Within one build they are different faults, as when a template makes two objects.
        let mut counts: HashMap<Fault, usize> = HashMap::new();
        for (object, report) in reports.iter_mut().enumerate() {
            for position in 0..report.findings.len() {
                if report.findings[position].visibility != Visibility::Shown {
                    continue;
                }
                let fault = Fault::of(report, &report.findings[position]);
                let count = counts.entry(fault.clone()).and_modify(|count| *count += 1).or_default();
                match first_mentions.entry((fault, *count)) {
                    Entry::Vacant(slot) => drop(slot.insert((build, object, position))),
                    Entry::Occupied(first) => {
                        report.findings[position].visibility = Visibility::Repeat;
                        other_routes.extend(report.route.clone().map(|route| (*first.get(), route)));
                    }
                }
            }
        }
    }
    for ((build, object, position), route) in other_routes {
        builds[build][object].findings[position].other_routes.push(route);
    }
}
