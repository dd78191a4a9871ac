//! JMESPath (<https://jmespath.org/specification.html>) in Kyverno's dialect.
//!
//! There a key that an object lacks is an error, if a plain path such as `a.b[0].c` leads to it. Operators,
//! projections and function calls take such a key for null. No crate can tell the two apart, or stop a runaway
//! expression, which is why this is not one.

mod eval;
mod functions;
mod lexer;
mod parser;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use porteiro_cel::{Meter, Outcome, Val};
use porteiro_core::value::Value;

use self::functions::Function;

/// What an expression is evaluated against.
pub trait Environment<'a> {
    fn meter(&mut self) -> &mut Meter<'a>;

    /// A name at the start of a path, such as `request`.
    fn variable(&mut self, name: &str) -> Outcome<'a>;

    /// `variable.member`, if that can be had without building the whole variable.
    fn shortcut(&self, _variable: &str, _member: &str) -> Option<Val<'a>> {
        None
    }

    /// The fields that lead from a workload to its Pod template, if a rule for Pods is run on one.
    fn path_to_template(&self) -> &'static [&'static str];

    /// Told of each value that decides something or goes into another, as opposed to being passed along.
    fn notice(&mut self, value: Val<'a>) -> Outcome<'a, ()>;

    /// How deeply evaluations are nested, those of variables included.
    fn depth(&mut self) -> &mut usize;

    fn now(&self) -> Timestamp;
}

pub struct Expression(Node);

impl Expression {
    /// The error quotes nothing of `source`, which may hold users' values.
    pub fn parse(source: &str) -> Result<Expression, String> {
        parser::parse(lexer::tokens(source)?).map(Expression)
    }

    /// With no `subject`, it reads the environment's variables.
    pub fn evaluate<'a>(&self, subject: Option<Val<'a>>, environment: &mut dyn Environment<'a>) -> Outcome<'a> {
        eval::evaluate(&self.0, subject, environment)
    }
}

enum Node {
    /// `@`.
    Current,
    Field(String),
    /// Not written: it leads into a workload's Pod template.
    Template,
    Literal(Value<'static>),
    Index(i64),
    /// `a.b` and `a[0]`.
    Child(Box<[Node; 2]>),
    Pipe(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    And(Box<[Node; 2]>),
    Not(Box<Node>),
    Compare(Comparator, Box<[Node; 2]>),
    /// The source, and what is evaluated for each of its items.
    Project(Box<Projection>, Box<[Node; 2]>),
    List(Vec<Node>),
    Hash(Vec<(String, Node)>),
    Call(&'static Function, Vec<Node>),
    /// A function that takes a list and an `&expression`, in that order.
    CallWithKey(KeyFunction, Box<[Node; 2]>),
}

enum Projection {
    /// `[*]`.
    Items,
    /// `*`.
    Values,
    /// `[]`.
    Flattened,
    /// `[?condition]`.
    Filtered(Node),
    /// `[start:stop:step]`.
    Slice([Option<i64>; 3]),
}

#[derive(Clone, Copy, PartialEq)]
enum Comparator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy)]
enum KeyFunction {
    Map,
    SortBy,
    MaxBy,
    MinBy,
}
