//! Runs programs.

mod bind;
mod comprehension;
mod explain;
mod json;
mod meter;
mod operators;
mod select;
mod show;
mod watch;

use porteiro_core::value::Value;

pub use self::explain::FieldRef;
pub use self::meter::Meter;
use self::watch::Watch;
use super::collections::{Entry, Key};
use super::library::Function;
use super::node::{Element, Node};
use super::{Arena, Dict, Error, Outcome, Program, Val, Variable};

/// The limit on the number of a host's inputs.
const MAX_INPUTS: usize = 10;

/// The limit on a function's arguments, including its receiver.
const MAX_ARGUMENTS: usize = 4;

/// In bytes.
const MAX_MESSAGE: usize = 5 << 10;

/// What expressions are evaluated against.
pub trait Host {
    /// The input with this number in the [`super::Environment`]. A machine asks at most once. The host of a bare
    /// [`Meter`] is never asked.
    fn input<'a>(&'a self, _input: usize, _arena: &'a Arena) -> Outcome<'a> {
        Ok(Val::Null)
    }

    /// Asked now and then during a long evaluation, which fails with [`Error::Cancelled`] if this is true.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// The `status` of a SubjectAccessReview with this `spec`, if a cluster has answered it.
    fn authorize(&self, _spec: &Value<'_>) -> Option<&Value<'static>> {
        None
    }

    /// Runs a function that a language has added and that needs more than its arguments, such as the time.
    fn call<'a>(&'a self, _function: &str, _arguments: &[Val<'a>], _meter: &mut Meter<'a>) -> Outcome<'a> {
        Err(Error::NoOverload)
    }
}

/// Evaluates expressions that share inputs, variables and a budget.
pub struct Machine<'a> {
    pub(super) host: &'a dyn Host,
    pub(super) meter: Meter<'a>,
    variables: &'a [Variable],
    known_inputs: [Option<Val<'a>>; MAX_INPUTS],
    known_variables: &'a mut [Option<Outcome<'a>>],
    locals: &'a mut [Val<'a>],
    watch: Option<Watch<'a>>,
}

impl<'a> Machine<'a> {
    /// `variables` are those that the programs were compiled with.
    pub fn new(arena: &'a Arena, host: &'a dyn Host, variables: &'a [Variable]) -> Self {
        Machine {
            host,
            meter: Meter::new(arena, host),
            variables,
            known_inputs: [None; MAX_INPUTS],
            known_variables: arena.alloc_slice_fill_copy(variables.len(), None),
            locals: &mut [],
            watch: None,
        }
    }

    /// For a library's functions, to count their cost and to keep what they build.
    pub fn meter(&mut self) -> &mut Meter<'a> {
        &mut self.meter
    }

    /// See [`Host::call`].
    pub fn call_host(&mut self, function: &str, arguments: &[Val<'a>]) -> Outcome<'a> {
        self.host.call(function, arguments, &mut self.meter)
    }

    /// What the programs still to run may cost together.
    pub fn budget(&mut self) -> &mut u64 {
        &mut self.meter.budget
    }

    pub fn run(&mut self, program: &'a Program) -> Outcome<'a> {
        self.within(program, |machine| machine.eval(&program.root))
    }

    /// Gives `evaluate` the program's locals, and the allowance of one expression.
    #[inline]
    fn within(&mut self, program: &Program, evaluate: impl FnOnce(&mut Self) -> Outcome<'a>) -> Outcome<'a> {
        let locals = self.meter.arena.alloc_slice_fill_copy(program.locals, Val::Null);
        let outer_locals = std::mem::replace(&mut self.locals, locals);
        let outer_allowance = self.meter.begin_expression();
        let outcome = evaluate(self);
        self.locals = outer_locals;
        self.meter.end_expression(outer_allowance).and(outcome)
    }

    /// Runs a program that must give a boolean.
    pub fn test(&mut self, program: &'a Program) -> Outcome<'a, bool> {
        match self.run(program)? {
            Val::Bool(holds) => Ok(holds),
            _ => Err(Error::Failed("must evaluate to bool")),
        }
    }

    /// Runs a `messageExpression`. The API server uses only a result that is one line and not too long.
    pub fn message(&mut self, program: &'a Program) -> Option<&'a str> {
        let Ok(Val::Str(text)) = self.run(program) else { return None };
        Some(text.trim()).filter(|text| (1..=MAX_MESSAGE).contains(&text.len()) && !text.contains('\n'))
    }

    /// Leaves are most of what runs, so they are dealt with here, without a call.
    #[inline]
    fn eval(&mut self, node: &'a Node) -> Outcome<'a> {
        match node {
            Node::Constant(value) => Ok(Val::from(value)),
            Node::Local(local) => self.meter.spend(1).map(|()| self.locals[*local]),
            Node::Select(of, steps) => self.meter.work(1).and_then(|()| self.select(of, steps)),
            _ => self.eval_branch(node),
        }
    }

    /// The larger cases are kept out of line, so that the common ones do not pay for their stack frames.
    fn eval_branch(&mut self, node: &'a Node) -> Outcome<'a> {
        // Some nodes cost nothing, and a loop may hold thousands of them.
        self.meter.work(1)?;
        match node {
            Node::Constant(_) | Node::Local(_) | Node::Select(..) => self.eval(node),
            Node::Scalar(value) => Ok(*value),
            Node::Bytes(bytes) => Ok(Val::Bytes(bytes)),
            Node::Pattern(regex) => Ok(Val::Pattern(regex)),
            Node::Input(input) => self.input(*input),
            Node::Variable(variable) => self.variable(*variable),
            Node::Has(of, name) => self.has(of, name),
            Node::Not(operand) => self.meter.spend(1).and_then(|()| self.truth(operand)).map(|holds| Val::Bool(!holds)),
            Node::Negate(operand) => self.negate(operand),
            Node::Logic(decisive, terms) => self.logic(*decisive, terms),
            Node::Binary(operator, operands) => self.binary(*operator, operands),
            Node::Conditional(parts) => {
                let [condition, then, otherwise] = &**parts;
                let branch = if self.condition(condition)? { then } else { otherwise };
                self.eval(branch)
            }
            Node::Or(operands) => self.fallback(operands, |value| Val::Optional(Some(value))),
            Node::OrValue(operands) => self.fallback(operands, |value| *value),
            Node::Call(overloads, arguments) => self.call(overloads, arguments),
            Node::List(elements) => self.list(elements),
            Node::Map(type_name, entries) => self.map(type_name.as_deref(), entries),
            Node::Macro(comprehension) => self.comprehension(comprehension),
            Node::Bind(local, parts) => self.bind_local(*local, parts),
            Node::Bound(local) => self.bound_value(*local),
        }
    }

    #[inline]
    fn truth(&mut self, node: &'a Node) -> Outcome<'a, bool> {
        match self.eval(node)? {
            Val::Bool(holds) => Ok(holds),
            other => Err(self.wrong_type(other)),
        }
    }

    fn optional(&mut self, node: &'a Node) -> Outcome<'a, Option<&'a Val<'a>>> {
        match self.eval(node)? {
            Val::Optional(content) => Ok(content),
            _ => Err(Error::NoOverload),
        }
    }

    #[cold]
    fn wrong_type(&mut self, value: Val<'a>) -> Error<'a> {
        self.doubt_if_unknown(value);
        Error::NoOverload
    }

    fn input(&mut self, input: usize) -> Outcome<'a> {
        self.meter.spend(1)?;
        match self.known_inputs[input] {
            Some(value) => Ok(value),
            None => Ok(*self.known_inputs[input].insert(self.host.input(input, self.meter.arena)?)),
        }
    }

    #[inline(never)]
    fn variable(&mut self, position: usize) -> Outcome<'a> {
        self.meter.spend(1)?;
        if let Some(outcome) = self.known_variables[position] {
            self.notice_variable(position);
            return outcome;
        }
        let Variable { name, program } = &self.variables[position];
        let outcome = self.run_variable(position, program).map_err(|error| match error {
            Error::Undecided | Error::OutOfBudget | Error::WorkLimit | Error::Cancelled => error,
            _ => self.meter.failure(format_args!("composited variable \"{name}\" fails to evaluate: {error}")),
        });
        self.known_variables[position] = Some(outcome);
        outcome
    }

    #[inline(never)]
    fn logic(&mut self, decisive: bool, terms: &'a [Node]) -> Outcome<'a> {
        if self.watch.is_some() {
            return self.watched_logic(decisive, terms);
        }
        let mut vote = Vote::new(decisive);
        for term in terms {
            if vote.is_decided_by(self.truth(term)) {
                break;
            }
        }
        vote.outcome.map(Val::Bool)
    }

    fn fallback(&mut self, [first, second]: &'a [Node; 2], present: impl Fn(&'a Val<'a>) -> Val<'a>) -> Outcome<'a> {
        match self.eval(first)? {
            Val::Optional(Some(value)) => Ok(present(value)),
            Val::Optional(None) => self.eval(second),
            // As in the API server, a value that is not optional is returned as it is.
            other => Ok(other),
        }
    }

    #[inline(never)]
    fn call(&mut self, overloads: &[&'static Function], nodes: &'a [Node]) -> Outcome<'a> {
        let mut arguments = [Val::Null; MAX_ARGUMENTS];
        for (argument, node) in arguments.iter_mut().zip(nodes) {
            *argument = self.eval(node)?;
        }
        let arguments = &arguments[..nodes.len()];
        // The API server converts constants at load, and charges for most other calls by size.
        let is_free =
            matches!(nodes, [Node::Constant(_) | Node::Scalar(_)]) || arguments.iter().any(|given| given.is_empty());
        self.meter.spend(usize::from(!is_free))?;
        self.notice_arguments(overloads, arguments);
        for function in overloads {
            match (function.run)(self, arguments) {
                Err(Error::NoOverload) => {}
                outcome => return outcome,
            }
        }
        Err(Error::NoOverload)
    }

    fn element(&mut self, element: &'a Element) -> Outcome<'a, Option<Val<'a>>> {
        if element.optional { Ok(self.optional(&element.value)?.copied()) } else { self.eval(&element.value).map(Some) }
    }

    #[inline(never)]
    fn list(&mut self, elements: &'a [Element]) -> Outcome<'a> {
        let mut items = Vec::with_capacity(elements.len());
        for element in elements {
            items.extend(self.element(element)?);
        }
        self.meter.list(items)
    }

    #[inline(never)]
    fn map(&mut self, type_name: Option<&'a str>, nodes: &'a [(Node, Element)]) -> Outcome<'a> {
        let mut entries = Vec::with_capacity(nodes.len());
        // Of two entries with one key the later wins, and `sorted` keeps the first it is given.
        for (key, element) in nodes.iter().rev() {
            let key = self.eval(key)?;
            entries.extend(self.element(element)?.map(|value| (key, value)));
        }
        let entries = self.sorted(entries)?;
        Ok(Val::Map(match type_name {
            Some(name) => Dict::Struct(self.meter.keep((name, entries))?),
            None => Dict::Built(entries),
        }))
    }

    /// The entries of a new map, with only the first of each key.
    fn sorted(&mut self, mut entries: Vec<Entry<'a>>) -> Outcome<'a, &'a [Entry<'a>]> {
        if entries.iter().any(|(key, _)| Key::of(*key).is_none()) {
            return Err(Error::Failed("unsupported key type"));
        }
        entries.sort_by_key(|(key, _)| Key::of(*key));
        entries.dedup_by_key(|(key, _)| Key::of(*key));
        self.meter.keep_all(entries)
    }
}

/// The outcome so far of `||`, `&&`, `exists` or `all`, where one decisive term outweighs any error.
struct Vote<'a> {
    decisive: bool,
    outcome: Outcome<'a, bool>,
}

impl<'a> Vote<'a> {
    fn new(decisive: bool) -> Self {
        Vote { decisive, outcome: Ok(!decisive) }
    }

    #[inline]
    fn is_decided_by(&mut self, term: Outcome<'a, bool>) -> bool {
        let decided = term.map_or_else(Error::is_fatal, |holds| holds == self.decisive);
        // A term that is undecided might have been decisive, so it outweighs an error as well.
        if decided || term.is_err_and(|error| self.outcome.is_ok() || error == Error::Undecided) {
            self.outcome = term;
        }
        decided
    }
}
