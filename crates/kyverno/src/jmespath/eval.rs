//! Evaluates the tree of an expression.

use std::cmp::Ordering;

use porteiro_cel::{Error, Outcome, Val};

use super::functions::{self, Function};
use super::{Comparator, Environment, KeyFunction, Node, Projection};
use crate::values;

/// Keeps variables that read one another within the stack.
const MAX_DEPTH: usize = 300;

/// With no `subject`, fields are the environment's variables.
pub fn evaluate<'a>(node: &Node, subject: Option<Val<'a>>, environment: &mut dyn Environment<'a>) -> Outcome<'a> {
    environment.meter().visit(1)?;
    if *environment.depth() >= MAX_DEPTH {
        return Err(Error::Failed("variables are nested too deeply"));
    }
    *environment.depth() += 1;
    let outcome = Evaluator { environment, subject }.node(node);
    *environment.depth() -= 1;
    outcome
}

fn is_truthy(value: Val<'_>) -> bool {
    !matches!(value, Val::Null | Val::Bool(false)) && !value.is_empty()
}

fn or_null(outcome: Outcome<'_>) -> Outcome<'_> {
    if let Err(Error::NoSuchKey(_)) = outcome { Ok(Val::Null) } else { outcome }
}

struct Evaluator<'e, 'a> {
    environment: &'e mut dyn Environment<'a>,
    subject: Option<Val<'a>>,
}

impl<'a> Evaluator<'_, 'a> {
    fn node(&mut self, node: &Node) -> Outcome<'a> {
        match node {
            Node::Current => Ok(self.subject.unwrap_or(Val::Null)),
            Node::Field(name) => self.field(self.subject, name),
            Node::Template => {
                let start = self.subject.unwrap_or(Val::Null);
                self.environment.path_to_template().iter().try_fold(start, |value, name| self.field(Some(value), name))
            }
            Node::Literal(value) => values::adopt(self.environment.meter(), value),
            Node::Index(index) => {
                let Some(Val::List(list)) = self.subject else { return Ok(Val::Null) };
                let position = if *index < 0 { index + list.len() as i64 } else { *index };
                Ok(usize::try_from(position).ok().and_then(|position| list.get(position)).unwrap_or(Val::Null))
            }
            Node::Child(sides) => {
                if let (None, [Node::Field(variable), Node::Field(member)]) = (self.subject, &**sides)
                    && let Some(value) = self.environment.shortcut(variable, member)
                {
                    return Ok(value);
                }
                let parent = evaluate(&sides[0], self.subject, self.environment)?;
                evaluate(&sides[1], Some(parent), self.environment)
            }
            Node::Pipe(sides) => self.operand(&sides[0]).and_then(|input| self.on(input, &sides[1])),
            Node::Or(sides) => match self.decider(&sides[0])? {
                first if is_truthy(first) => Ok(first),
                _ => self.operand(&sides[1]),
            },
            Node::And(sides) => match self.decider(&sides[0])? {
                first if is_truthy(first) => evaluate(&sides[1], self.subject, self.environment),
                first => Ok(first),
            },
            Node::Not(operand) => Ok(Val::Bool(!is_truthy(self.decider(operand)?))),
            Node::Compare(comparator, sides) => self.compare(*comparator, sides),
            Node::Project(projection, sides) => self.project(projection, sides),
            Node::List(_) | Node::Hash(_) if matches!(self.subject, Some(Val::Null)) => Ok(Val::Null),
            Node::List(items) => self.operands(items).and_then(|items| self.environment.meter().list(items)),
            Node::Hash(members) => self.hash(members),
            Node::Call(function, arguments) => self.call(function, arguments),
            Node::CallWithKey(function, arguments) => self.call_with_key(*function, arguments),
        }
    }

    fn field(&mut self, of: Option<Val<'a>>, name: &str) -> Outcome<'a> {
        match of {
            None => self.environment.variable(name),
            Some(Val::Map(map)) => match map.field(name) {
                Some(member) => Ok(member),
                None => Err(Error::NoSuchKey(self.environment.meter().keep_text(name)?)),
            },
            // The text may stand for an object that is filled in later.
            Some(text @ Val::Str(_)) => self.environment.notice(text).map(|()| Val::Null),
            Some(_) => Ok(Val::Null),
        }
    }

    fn operand(&mut self, node: &Node) -> Outcome<'a> {
        or_null(evaluate(node, self.subject, self.environment))
    }

    fn operands(&mut self, nodes: &[Node]) -> Outcome<'a, Vec<Val<'a>>> {
        nodes.iter().map(|node| self.operand(node)).collect()
    }

    /// An operand whose truth is asked.
    fn decider(&mut self, node: &Node) -> Outcome<'a> {
        let value = self.operand(node)?;
        if let Val::Str(_) = value {
            self.environment.notice(value)?;
        }
        Ok(value)
    }

    fn on(&mut self, subject: Val<'a>, node: &Node) -> Outcome<'a> {
        or_null(evaluate(node, Some(subject), self.environment))
    }

    fn compare(&mut self, comparator: Comparator, [left, right]: &[Node; 2]) -> Outcome<'a> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        self.environment.notice(left)?;
        self.environment.notice(right)?;
        let holds = match comparator {
            Comparator::Equal | Comparator::NotEqual => {
                let are_equal = values::are_equal(self.environment.meter(), left, right)?;
                return Ok(Val::Bool(are_equal == (comparator == Comparator::Equal)));
            }
            Comparator::Less => Ordering::is_lt,
            Comparator::LessOrEqual => Ordering::is_le,
            Comparator::Greater => Ordering::is_gt,
            Comparator::GreaterOrEqual => Ordering::is_ge,
        };
        let order = left.as_double().zip(right.as_double()).and_then(|(left, right)| left.partial_cmp(&right));
        Ok(order.map_or(Val::Null, |order| Val::Bool(holds(order))))
    }

    fn project(&mut self, projection: &Projection, [source, each]: &[Node; 2]) -> Outcome<'a> {
        let mut items = Vec::new();
        match (projection, self.decider(source)?) {
            (Projection::Values, Val::Map(map)) => {
                items.extend(values::members(map).into_iter().map(|(_, value)| value))
            }
            (Projection::Items | Projection::Filtered(_), Val::List(list)) => items.extend(list.iter()),
            (Projection::Flattened, Val::List(list)) => {
                for item in list.iter() {
                    match item {
                        Val::List(inner) => self
                            .environment
                            .meter()
                            .work(inner.len() * size_of::<Val<'_>>())
                            .map(|()| items.extend(inner.iter()))?,
                        other => items.push(other),
                    }
                }
            }
            (Projection::Slice(bounds), Val::List(list)) => {
                items.extend(slice(*bounds, list.len() as i64)?.filter_map(|position| list.get(position)));
            }
            _ => return Ok(Val::Null),
        }
        let mut results = Vec::new();
        for item in items {
            if let Projection::Filtered(condition) = projection
                && !is_truthy(self.on(item, condition)?)
            {
                continue;
            }
            results.extend(Some(self.on(item, each)?).filter(|result| !matches!(result, Val::Null)));
        }
        self.environment.meter().list(results)
    }

    fn hash(&mut self, members: &[(String, Node)]) -> Outcome<'a> {
        let mut built = Vec::with_capacity(members.len());
        for (key, node) in members {
            built.push((self.environment.meter().keep_text(key)?, self.operand(node)?));
        }
        values::map(self.environment.meter(), built)
    }

    fn call(&mut self, function: &Function, arguments: &[Node]) -> Outcome<'a> {
        let arguments = self.operands(arguments)?;
        for argument in &arguments {
            if function.reads_inside_arguments() || matches!(argument, Val::Str(_)) {
                self.environment.notice(*argument)?;
            }
        }
        let now = self.environment.now();
        function.call(self.environment.meter(), now, &arguments)
    }

    fn call_with_key(&mut self, function: KeyFunction, [list, key]: &[Node; 2]) -> Outcome<'a> {
        let Val::List(list) = self.operand(list)? else { return Err(Error::Failed("an &expression needs a list")) };
        let mut keyed = Vec::with_capacity(list.len());
        for item in list.iter() {
            keyed.push((self.on(item, key)?, item));
        }
        let meter = self.environment.meter();
        if let KeyFunction::Map = function {
            return meter.list(keyed.into_iter().map(|(result, _)| result));
        }
        let mut sorted = functions::sort_by_keys(meter, keyed)?.into_iter();
        match function {
            KeyFunction::MinBy => Ok(sorted.next().unwrap_or(Val::Null)),
            KeyFunction::MaxBy => Ok(sorted.next_back().unwrap_or(Val::Null)),
            _ => meter.list(sorted),
        }
    }
}

/// The positions, as in Python.
fn slice([start, stop, step]: [Option<i64>; 3], length: i64) -> Outcome<'static, impl Iterator<Item = usize>> {
    let step = step.unwrap_or(1);
    if step == 0 {
        return Err(Error::Failed("a slice's step must not be 0"));
    }
    let (first, last) = if step > 0 { (0, length) } else { (length - 1, -1) };
    let bound = |given: i64| if given < 0 { given + length } else { given }.clamp(first.min(last), first.max(last));
    let (start, stop) = (start.map_or(first, bound), stop.map_or(last, bound));
    let positions = std::iter::successors(Some(start), move |position| position.checked_add(step));
    Ok(positions
        .take_while(move |position| if step > 0 { *position < stop } else { *position > stop })
        .map(|at| at as usize))
}
