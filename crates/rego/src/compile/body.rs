//! Orders a body so that each variable has its value before it is read, and turns its literals into steps.

use porteiro_core::syntax::text::nearest;

use super::names::{Resolved, Slot};
use super::tree::Tree;
use crate::error::Mistake;
use crate::plan::{Branch, Expr, Iteration, Key, Pattern, Replacement, Root, Step};
use crate::syntax::{self, Form, Literal, Statement, Term, WILDCARD};

/// How often the literals of one branch may be tried. A literal that has to wait is tried again with all that it holds.
const MAX_ATTEMPTS: usize = 100_000;

pub const WITH_ON_RULE: &str = "Rego's `with` on a rule or a function";

/// What the definitions of one rule need.
#[derive(Default)]
pub struct Uses {
    /// Each rule that it reads or calls, with the depth of evaluation at that place.
    pub rules: Vec<(usize, usize)>,
    pub depth: usize,
    pub inventory_keys: Option<Vec<String>>,
}

/// Why a literal cannot be turned into steps.
pub enum Obstacle {
    /// It reads a variable that has no value yet. A later literal may give it one.
    Unbound {
        slot: usize,
        at: usize,
    },
    Mistake(Mistake),
}

impl From<Mistake> for Obstacle {
    fn from(mistake: Mistake) -> Obstacle {
        Obstacle::Mistake(mistake)
    }
}

/// What steps that run apart from the others may bind.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    /// The variables of the body around them, as under `with`.
    SameScope,
    /// Only their own.
    NewScope,
    /// None. A comprehension among them is a scope, which binds its own.
    Negation,
}

pub type Planned<T> = Result<T, Obstacle>;

pub struct Planner<'p> {
    pub tree: &'p Tree,
    pub uses: &'p mut Uses,
    pub slots: Vec<Slot>,
    /// The slots that have a value at this point of the body.
    pub bound: hashbrown::HashSet<usize>,
    /// Of the innermost body.
    pub steps: Vec<Step>,
    pub scope: usize,
    /// See [`Nesting::Negation`].
    pub is_negated: bool,
    /// How many loops and expressions enclose this point, which is how deep the evaluation is here.
    pub depth: usize,
    attempts: usize,
}

impl<'p> Planner<'p> {
    /// Also gives the number of slots.
    pub fn plan(resolved: Resolved, tree: &'p Tree, uses: &'p mut Uses) -> Result<(Branch, usize), Mistake> {
        let Resolved { arguments, body, head, slots } = resolved;
        let bound = (0..arguments.len()).collect();
        let mut planner =
            Planner { tree, uses, slots, bound, steps: Vec::new(), scope: 0, is_negated: false, depth: 0, attempts: 0 };
        let mut keys = planner.plan_branch(&arguments, &body, &head).map_err(|obstacle| planner.explain(obstacle))?;
        let value = keys.pop().unwrap_or(Expr::Undefined);
        let variables = planner.slots.iter().enumerate().filter(|(at, slot)| {
            slot.scope == 0 && !slot.name.is_empty() && slot.name != WILDCARD && planner.bound.contains(at)
        });
        let variables = variables.map(|(at, slot)| (slot.name.clone(), at)).collect();
        // OPA's index passes over a definition that fails such a test, so none of its other steps can give an error.
        planner.steps.sort_by_key(|step| !is_plain_test_of_input(step));
        Ok((Branch { steps: planner.steps, keys, value, variables }, planner.slots.len()))
    }

    fn plan_branch(&mut self, arguments: &[Term], body: &[Literal], head: &[Term]) -> Planned<Vec<Expr>> {
        for (slot, argument) in arguments.iter().enumerate() {
            let is_plain = matches!(argument.form, Form::Local(own) if own == slot || self.slots[own].name == WILDCARD);
            if !is_plain {
                self.match_with(argument, Expr::Local(slot))?;
            }
        }
        self.body(body)?;
        self.values(head)
    }

    fn explain(&self, obstacle: Obstacle) -> Mistake {
        let (slot, at) = match obstacle {
            Obstacle::Mistake(mistake) => return mistake,
            Obstacle::Unbound { slot, at } => (slot, at),
        };
        let name = self.slots[slot].name.as_str();
        let others =
            self.slots.iter().map(|other| other.name.as_str()).filter(|other| *other != name && other.len() > 2);
        let advice = match nearest(name, others.chain(["input"])) {
            _ if name == WILDCARD => {
                "`_` can only loop as a key, and not under `not`; loop in a rule of its own".into()
            }
            Some(near) if name.len() > 2 => format!("did you mean {near}?"),
            _ => "assign it with :=, or use it as a key".to_owned(),
        };
        Mistake::new(at, format!("the variable {name} is unsafe, since nothing gives it a value; {advice}"))
    }

    fn body(&mut self, body: &[Literal]) -> Planned<()> {
        let mut waiting: Vec<&Literal> = body.iter().collect();
        loop {
            let (before, mut first_obstacle) = (waiting.len(), None);
            for literal in std::mem::take(&mut waiting) {
                match self.attempt(literal.at, |planner| planner.literal(literal)) {
                    Err(unbound @ Obstacle::Unbound { .. }) => {
                        waiting.push(literal);
                        first_obstacle.get_or_insert(unbound);
                    }
                    other => other?,
                }
            }
            match first_obstacle {
                None => return Ok(()),
                Some(obstacle) if waiting.len() == before => return Err(obstacle),
                Some(_) => {}
            }
        }
    }

    /// If `plan` fails, nothing of it is left.
    pub fn attempt<T>(&mut self, at: usize, plan: impl FnOnce(&mut Self) -> Planned<T>) -> Planned<T> {
        self.attempts += 1 + self.bound.len() / 32;
        if self.attempts > MAX_ATTEMPTS {
            return Err(Mistake::new(at, "this rule is too long or too tangled to order; split it").into());
        }
        let (bound, steps, slots, depth) = (self.bound.clone(), self.steps.len(), self.slots.len(), self.depth);
        plan(self).inspect_err(|_| {
            self.steps.truncate(steps);
            self.slots.truncate(slots);
            (self.bound, self.depth) = (bound, depth);
        })
    }

    /// Plans steps that run apart from the others.
    fn nested_steps<T>(
        &mut self,
        nesting: Nesting,
        plan: impl FnOnce(&mut Self) -> Planned<T>,
    ) -> Planned<(T, Vec<Step>)> {
        let (outer, scope, depth) = (std::mem::take(&mut self.steps), self.scope, self.depth);
        let is_negated = self.is_negated;
        self.scope += usize::from(nesting == Nesting::NewScope);
        self.is_negated = nesting == Nesting::Negation;
        self.descend();
        let result = plan(self);
        (self.scope, self.is_negated) = (scope, is_negated);
        if nesting != Nesting::SameScope {
            self.depth = depth;
        }
        let steps = std::mem::replace(&mut self.steps, outer);
        Ok((result?, steps))
    }

    /// The body of a comprehension, and what it yields.
    pub fn inner_body(&mut self, body: &[Literal], results: &[Term]) -> Planned<(Vec<Expr>, Vec<Step>)> {
        self.nested_steps(Nesting::NewScope, |planner| planner.body(body).and_then(|()| planner.values(results)))
    }

    pub fn descend(&mut self) {
        self.depth += 1;
        self.uses.depth = self.uses.depth.max(self.depth);
    }

    fn literal(&mut self, literal: &Literal) -> Planned<()> {
        if literal.replacements.is_empty() {
            return self.statement(&literal.statement);
        }
        let replacements = literal.replacements.iter().map(|(target, value)| self.replacement(target, value));
        let replacements = replacements.collect::<Planned<_>>()?;
        let ((), steps) = self.nested_steps(Nesting::SameScope, |planner| planner.statement(&literal.statement))?;
        self.steps.push(Step::With(replacements, steps));
        Ok(())
    }

    fn replacement(&mut self, target: &Term, value: &Term) -> Planned<Replacement> {
        let (root, path) = match target.as_dotted_name().as_deref() {
            Some([input, path @ ..]) if input == "input" => (Root::Input, path.to_vec()),
            Some([_, inventory, path @ ..]) if inventory == "inventory" => (Root::Inventory, path.to_vec()),
            _ => return Err(Mistake::unsupported(target.at, WITH_ON_RULE).into()),
        };
        Ok(Replacement { root, path, value: self.value(value)? })
    }

    fn statement(&mut self, statement: &Statement) -> Planned<()> {
        let step = match statement {
            Statement::Declare(_) => return Ok(()),
            Statement::Unify(left, right) | Statement::Assign(left, right) => return self.unify(left, right),
            Statement::Test(term) => return self.test(term),
            Statement::Each(each) => {
                let collection = self.value(&each.collection)?;
                let iteration = self.iteration(collection, each)?;
                self.descend();
                Step::Each(iteration)
            }
            Statement::Every(each, body) => {
                let collection = self.value(&each.collection)?;
                let (iteration, steps) = self.nested_steps(Nesting::NewScope, |planner| {
                    let iteration = planner.iteration(collection, each)?;
                    planner.body(body).map(|()| iteration)
                })?;
                Step::Every(iteration, steps)
            }
            Statement::Not(body) => Step::Not(self.inner_body(body, &[])?.1),
            Statement::NotOfOperands(negated) => {
                Step::Not(self.nested_steps(Nesting::Negation, |planner| planner.statement(negated))?.1)
            }
        };
        self.steps.push(step);
        Ok(())
    }

    fn iteration(&mut self, collection: Expr, each: &syntax::Iteration) -> Planned<Iteration> {
        Ok(Iteration { collection, key: self.pattern(&each.key)?, value: self.pattern(&each.value)? })
    }

    fn unify(&mut self, left: &Term, right: &Term) -> Planned<()> {
        let (pattern, value) = match (self.has_unbound(left), self.has_unbound(right)) {
            (true, true) => return self.unify_parts(left, right),
            (false, true) => (right, left),
            (_, false) => (left, right),
        };
        let value = self.value(value)?;
        self.match_with(pattern, value)
    }

    /// `[a, 1] = [2, b]`.
    fn unify_parts(&mut self, left: &Term, right: &Term) -> Planned<()> {
        match (&left.form, &right.form) {
            (Form::Array(lefts), Form::Array(rights)) | (Form::Object(lefts), Form::Object(rights))
                if lefts.len() == rights.len() =>
            {
                let pair = |(left, right): (&Term, &Term)| Literal {
                    at: left.at,
                    statement: Statement::Unify(left.clone(), right.clone()),
                    replacements: Vec::new(),
                };
                self.body(&lefts.iter().zip(rights).map(pair).collect::<Vec<_>>())
            }
            // A loop in one of its references may still bind the rest, as in `pair := [key, map[key]]`.
            _ => {
                let value = self.value(right)?;
                self.match_with(left, value)
            }
        }
    }

    pub fn match_with(&mut self, pattern: &Term, value: Expr) -> Planned<()> {
        let pattern = self.pattern(pattern)?;
        self.steps.push(Step::Match(pattern, value));
        Ok(())
    }
}

/// `input.a.b`, or `input.a.b == "c"`.
fn is_plain_test_of_input(step: &Step) -> bool {
    let is_field = |expression: &Expr| match expression {
        Expr::Select(of, keys) => {
            matches!(**of, Expr::Root(Root::Input)) && keys.iter().all(|key| matches!(key, Key::Field(_)))
        }
        _ => false,
    };
    let is_constant = |expression: &Expr| matches!(expression, Expr::Constant(_) | Expr::Number(_));
    let compares = |one, other| (is_field(one) && is_constant(other)) || (is_constant(one) && is_field(other));
    match step {
        Step::Test(Expr::Equal(true, operands)) => compares(&operands[0], &operands[1]),
        Step::Match(Pattern::Equals(one), other) => compares(one, other),
        Step::Test(test) => is_field(test),
        _ => false,
    }
}
