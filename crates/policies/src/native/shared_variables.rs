//! Variables that several policies define alike, such as a Pod's containers. Each is evaluated once for a request.
//!
//! Only a value that reads nothing but the two objects, and is quick to make, is shared. Any other, and any error, is
//! left to each policy. So sharing hides no limit, and keeps little memory.

use std::cell::Cell;

use hashbrown::HashMap;
use porteiro_cel::{Arena, Host, Machine, Outcome, Val};
use porteiro_core::value::Value;

use super::inputs::{OBJECT, OLD_OBJECT};
use super::model::Common;

/// Fills in each policy's [`Common::shared_slots`], and gives the number of slots.
pub fn assign_slots(policies: &mut [&mut Common]) -> usize {
    // Two variables are alike if their expressions are, and the variables that those read.
    let mut groups = HashMap::<(&str, Vec<usize>), usize>::new();
    let mut group_sizes = Vec::new();
    let mut groups_by_policy = Vec::new();
    for policy in policies.iter() {
        let mut own: Vec<Option<usize>> = Vec::new();
        for program in policy.variables.iter().map(|variable| &variable.program) {
            let reads_only_objects = program.inputs().iter().all(|input| [OBJECT, OLD_OBJECT].contains(input));
            let read: Option<Vec<usize>> = program.variables().iter().map(|position| own[*position]).collect();
            own.push(read.filter(|_| reads_only_objects).map(|read| {
                let group = *groups.entry((program.source(), read)).or_insert(group_sizes.len());
                group_sizes.resize(groups.len(), 0);
                group_sizes[group] += 1;
                group
            }));
        }
        groups_by_policy.push(own);
    }
    drop(groups);
    let mut slots = HashMap::new();
    for (policy, own) in policies.iter_mut().zip(groups_by_policy) {
        let slot_of = |group: Option<usize>| {
            let next = slots.len();
            group.filter(|group| group_sizes[*group] > 1).map(|group| *slots.entry(group).or_insert(next))
        };
        policy.shared_slots = own.into_iter().map(slot_of).collect();
    }
    slots.len()
}

#[derive(Clone, Copy)]
enum Slot<'r> {
    Unread,
    Known(Val<'r>),
    LeftToEachPolicy,
}

/// The slots of one request.
#[derive(Clone, Copy)]
pub struct SharedVariables<'r> {
    arena: &'r Arena,
    object: &'r Value<'r>,
    old_object: &'r Value<'r>,
    slots: &'r [Cell<Slot<'r>>],
}

impl<'r> SharedVariables<'r> {
    pub fn new(slots: usize, object: &'r Value<'r>, old_object: &'r Value<'r>, arena: &'r Arena) -> Self {
        let slots = arena.alloc_slice_fill_with(slots, |_| Cell::new(Slot::Unread));
        SharedVariables { arena, object, old_object, slots }
    }

    pub fn of_policy(self, policy: &'r Common) -> OfPolicy<'r> {
        OfPolicy { shared: self, policy }
    }
}

/// Answers [`Host::variable`] by one policy's positions.
#[derive(Clone, Copy)]
pub struct OfPolicy<'r> {
    shared: SharedVariables<'r>,
    policy: &'r Common,
}

impl Host for OfPolicy<'_> {
    fn input<'a>(&'a self, input: usize, _: &'a Arena) -> Outcome<'a> {
        Ok(if input == OBJECT { self.shared.object } else { self.shared.old_object }.into())
    }

    fn variable<'a>(&'a self, position: usize) -> Option<Val<'a>> {
        let (arena, variables) = (self.shared.arena, &self.policy.variables);
        let slot = &self.shared.slots[self.policy.shared_slots[position]?];
        if let Slot::Unread = slot.get() {
            let mut machine = Machine::new(arena, arena.alloc(*self), variables).for_quick_expressions();
            slot.set(machine.run(&variables[position].program).map_or(Slot::LeftToEachPolicy, Slot::Known));
        }
        if let Slot::Known(value) = slot.get() { Some(value) } else { None }
    }
}
