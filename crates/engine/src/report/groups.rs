//! Findings with one cause, gathered so that the cause is told once.

use std::collections::HashMap;

use porteiro_core::{RuleResult, Severity};
use porteiro_input::{Excerpt, Position};

use super::{Identity, ObjectReport, Placed};

#[derive(Default)]
pub struct Groups {
    all: Vec<Group>,
    positions: HashMap<(Cause, String), usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Cause {
    pub severity: Severity,
    pub rule: String,
    pub message: String,
}

pub struct Group {
    pub cause: Cause,
    /// The first is always there.
    pub occurrences: Vec<Occurrence>,
    /// With those that were not kept.
    pub count: usize,
    /// The first one's.
    pub excerpt: Option<Excerpt>,
    /// Each occurrence is wanted by name.
    pub is_listed_whole: bool,
}

pub struct Occurrence {
    pub file: Option<String>,
    pub at: Option<Position>,
    pub identity: Identity,
    pub path: String,
    pub via: Option<String>,
}

impl Groups {
    /// A group keeps no more than `most` occurrences, unless it is listed whole.
    pub fn add(&mut self, object: &ObjectReport, placed: &Placed, most: usize) {
        let message = placed.listed_under.clone().unwrap_or_else(|| placed.message());
        let cause = Cause { severity: placed.finding.severity, rule: placed.rule(), message };
        // That something was not checked has one cause, whichever field it was.
        let field = if placed.finding.result == RuleResult::NotChecked {
            String::new()
        } else {
            placed.path_without_positions()
        };
        let position = *self.positions.entry((cause, field)).or_insert_with_key(|(cause, _)| {
            let (excerpt, is_listed_whole) = (placed.excerpt.clone(), placed.listed_under.is_some());
            self.all.push(Group { cause: cause.clone(), occurrences: Vec::new(), count: 0, excerpt, is_listed_whole });
            self.all.len() - 1
        });
        let group = &mut self.all[position];
        group.count += 1;
        if group.count <= most || group.is_listed_whole {
            group.occurrences.push(Occurrence {
                file: object.file_of(placed).map(str::to_owned),
                at: placed.at,
                identity: object.identity.clone(),
                path: placed.path(),
                via: object.via(placed),
            });
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// In the order of their first findings. It leaves none.
    pub fn take(&mut self) -> Vec<Group> {
        std::mem::take(self).all
    }
}
