//! A compiled expression: a tree in which every name is resolved and every constant prepared.

use porteiro_core::value::Value;
use regex::Regex;

use super::Val;
use super::library::Function;
use super::syntax::Operator;

pub enum Node {
    Scalar(Val<'static>),
    /// A string, or a list of constants.
    Constant(Value<'static>),
    Bytes(Vec<u8>),
    Pattern(Regex),
    /// One of the host's inputs.
    Input(usize),
    /// One of the policy's `variables`.
    Variable(usize),
    /// The variable of an enclosing macro.
    Local(usize),
    /// `of.a.?b[c]`.
    Select(Box<Node>, Vec<Step>),
    /// `has(of.name)`.
    Has(Box<Node>, String),
    Not(Box<Node>),
    Negate(Box<Node>),
    /// `||` if the flag is set, otherwise `&&`. The flag is the value that short-circuits it.
    Logic(bool, Vec<Node>),
    Binary(Operator, Box<[Node; 2]>),
    Conditional(Box<[Node; 3]>),
    /// `a.or(b)`. Like the next, it evaluates `b` only if `a` is empty.
    Or(Box<[Node; 2]>),
    /// `a.orValue(b)`.
    OrValue(Box<[Node; 2]>),
    /// The first overload that takes the arguments runs. A receiver is the first argument.
    Call(Vec<&'static Function>, Vec<Node>),
    List(Vec<Element>),
    /// With a type's name, this is `Object.spec{…}` or the like.
    Map(Option<String>, Vec<(Node, Element)>),
    Macro(Box<Comprehension>),
    /// `cel.bind`: the local that it sets, the value and the body.
    Bind(usize, Box<[Node; 2]>),
    /// The variable of an enclosing `cel.bind`.
    Bound(usize),
}

pub struct Step {
    pub key: StepKey,
    pub optional: bool,
}

pub enum StepKey {
    Field(String),
    Index(Node),
}

/// An item of a list or a value of a map. One written with `?` is left out when it is empty.
pub struct Element {
    pub value: Node,
    pub optional: bool,
}

pub struct Comprehension {
    pub kind: Macro,
    pub range: Node,
    /// The local that the first variable takes. A second takes the next.
    pub local: usize,
    pub has_two_variables: bool,
    pub filter: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Macro {
    All,
    Exists,
    ExistsOne,
    Filter,
    /// `map` and `transformList`.
    Map,
    TransformMap,
    TransformMapEntry,
    SortBy,
    OptMap,
    OptFlatMap,
}
