//! Finds the fields that decided an expression, by evaluating its parts again.

use porteiro_core::value::Address;

use super::{Machine, Meter};
use crate::node::{Comprehension, Macro, Node, Step, StepKey};
use crate::{Dict, List, Program, Val};

/// An expression with more parts than this is only explained as far as they go.
const MAX_STEPS: usize = 256;

/// In the meter's units.
const WORK: usize = 16 << 20;

/// A part of some input, or one of its members, which may be absent.
#[derive(Clone, Copy)]
pub struct FieldRef<'a> {
    pub address: Address,
    pub member: Option<&'a str>,
}

struct Explanation<'a> {
    fields: Vec<FieldRef<'a>>,
    steps_left: usize,
}

impl<'a> Explanation<'a> {
    fn add(&mut self, value: Val<'a>, member: Option<&'a str>) -> bool {
        let address = value.address();
        self.fields.extend(address.map(|address| FieldRef { address, member }));
        address.is_some()
    }
}

impl<'a> Machine<'a> {
    /// What made the program give its result. This has a meter of its own, and so changes no later result.
    pub fn explain(&mut self, program: &'a Program) -> Vec<FieldRef<'a>> {
        let mut explanation = Explanation { fields: Vec::new(), steps_left: MAX_STEPS };
        let own_meter = Meter::with_work(self.meter.arena, self.host, WORK);
        let (meter, known_variables) = (std::mem::replace(&mut self.meter, own_meter), self.known_variables.to_vec());
        self.explain_program(program, &mut explanation);
        self.meter = meter;
        self.known_variables.copy_from_slice(&known_variables);
        explanation.fields
    }

    fn explain_program(&mut self, program: &'a Program, out: &mut Explanation<'a>) {
        // An error only ends the explanation early.
        let _ = self.within(program, |machine| {
            machine.explain_node(&program.root, out);
            Ok(Val::Null)
        });
    }

    fn explain_node(&mut self, node: &'a Node, out: &mut Explanation<'a>) {
        let Some(steps_left) = out.steps_left.checked_sub(1) else { return };
        out.steps_left = steps_left;
        match node {
            Node::Scalar(_) | Node::Constant(_) | Node::Bytes(_) | Node::Pattern(_) | Node::Input(_) => {}
            Node::Local(_) | Node::Bound(_) => drop(self.eval(node).map(|value| out.add(value, None))),
            Node::Variable(position) => self.explain_program(&self.variables[*position].program, out),
            Node::Select(of, steps) => self.explain_selection(of, steps, None, out),
            Node::Has(of, name) => match &**of {
                Node::Select(root, steps) => self.explain_selection(root, steps, Some(name), out),
                root => self.explain_selection(root, &[], Some(name), out),
            },
            Node::Not(operand) | Node::Negate(operand) => self.explain_node(operand, out),
            Node::Logic(decisive, terms) => {
                match self.deciding(*decisive, terms.len(), |machine, at| machine.truth(&terms[at]).ok()) {
                    Some(at) => self.explain_node(&terms[at], out),
                    None => terms.iter().for_each(|term| self.explain_node(term, out)),
                }
            }
            Node::Conditional(parts) => {
                let ([condition, then, otherwise], before) = (&**parts, out.fields.len());
                if let Ok(holds) = self.truth(condition) {
                    self.explain_node(if holds { then } else { otherwise }, out);
                }
                if out.fields.len() == before {
                    self.explain_node(condition, out);
                }
            }
            Node::Binary(_, operands) | Node::Or(operands) | Node::OrValue(operands) => {
                operands.iter().for_each(|operand| self.explain_node(operand, out));
            }
            Node::Call(_, arguments) => arguments.iter().for_each(|argument| self.explain_node(argument, out)),
            Node::List(elements) => elements.iter().for_each(|element| self.explain_node(&element.value, out)),
            Node::Map(_, entries) => entries.iter().for_each(|(_, element)| self.explain_node(&element.value, out)),
            Node::Macro(each) => self.explain_macro(each, out),
            Node::Bind(_, parts) => {
                // This gives the local its value.
                let _ = self.eval(node);
                self.explain_node(&parts[1], out);
            }
        }
    }

    /// The position of the first term that is `decisive`, or else of the first that gives an error.
    fn deciding(
        &mut self,
        decisive: bool,
        count: usize,
        mut term: impl FnMut(&mut Self, usize) -> Option<bool>,
    ) -> Option<usize> {
        let mut first_error = None;
        for at in 0..count {
            match term(self, at) {
                Some(holds) if holds == decisive => return Some(at),
                Some(_) => {}
                None => first_error = first_error.or(Some(at)),
            }
        }
        first_error
    }

    /// The selection is followed as far as it exists. `tested` is the last field of a `has()`.
    fn explain_selection(
        &mut self,
        of: &'a Node,
        steps: &'a [Step],
        tested: Option<&'a str>,
        out: &mut Explanation<'a>,
    ) {
        let Ok(mut value) = self.eval(of) else { return self.explain_node(of, out) };
        let mut last_read = None;
        for step in steps.iter().map(Some).chain(tested.map(|_| None)) {
            if let Val::Optional(content) = value {
                value = content.copied().unwrap_or(Val::Null);
            }
            let (key, name) = match step.map(|step| &step.key) {
                Some(StepKey::Field(name)) => (Ok(Val::Str(name)), Some(name.as_str())),
                Some(StepKey::Index(index)) => (self.eval(index), None),
                None => (Ok(Val::Str(tested.unwrap_or_default())), tested),
            };
            let member = key.and_then(|key| self.member(value, key)).ok().flatten();
            if let Val::Map(Dict::Json(_)) | Val::List(List::Json(_)) = value {
                // A computed key is named only if the object has it, since it may have been made from a secret.
                let own_key = if let (Ok(Val::Str(key)), Some(_)) = (key, member) { Some(key) } else { None };
                last_read = Some((value, name.or(own_key)));
            }
            value = member.unwrap_or(Val::Null);
        }
        match last_read {
            // Defaults may share one text between fields, so its owner tells better where it is.
            Some((owner, member)) => {
                if (member.is_some() && matches!(value, Val::Str(_))) || !out.add(value, None) {
                    out.add(owner, member);
                }
            }
            None if out.add(value, None) => {}
            None => self.explain_node(of, out),
        }
    }

    fn explain_macro(&mut self, each: &'a Comprehension, out: &mut Explanation<'a>) {
        let range = self.eval(&each.range).unwrap_or(Val::Null);
        let count = match range {
            Val::List(list) => list.len(),
            Val::Map(map) => map.len(),
            _ => 0,
        };
        let test = match each.kind {
            Macro::All | Macro::Exists | Macro::ExistsOne | Macro::Filter => Some(&each.body),
            _ => each.filter.as_ref(),
        };
        let found = test.and_then(|test| {
            let at = self.deciding(each.kind != Macro::All, count, |machine, at| {
                machine.bind(each, range, at);
                machine.truth(test).ok()
            })?;
            Some((test, self.bind(each, range, at)?))
        });
        // A list that is filtered mostly holds the offenders, so its first item is one.
        let Some((test, item)) = found else { return self.explain_node(&each.range, out) };
        self.explain_node(test, out);
        let is_placed = match (range, item) {
            (Val::Map(_), Val::Str(key)) => out.add(range, Some(key)),
            _ => out.add(item, None),
        };
        if !is_placed {
            out.add(range, None);
        }
    }
}
