//! Turns an expression into a [`Program`], refusing what could never run.

mod calls;
mod kinds;
mod macros;
mod names;

use porteiro_core::syntax::text::{one_of, suggest};
use porteiro_core::value::Value;

use self::kinds::{DYN, Kind};
pub(super) use self::macros::read_macro;
pub(super) use self::names::TYPE_NAMES;
use super::Val;
use super::check::{self, Type, Typing};
use super::error::Mistake;
use super::node::{Element, Node, Step, StepKey};
use super::syntax::{self, Expression, Form, Item, Literal, MAX_NESTING, Operator};
use crate::Libraries;
use crate::field_uses::{self, FieldUse, Source};

/// How deep evaluation may go, counting the variables that an expression reads.
const MAX_DEPTH: usize = MAX_NESTING + 50;

const JSON_PATCH_FIELDS: [&str; 4] = ["op", "path", "from", "value"];

/// The names that an expression may use.
#[derive(Clone, Copy)]
pub struct Environment<'e> {
    /// The functions that it may call.
    pub libraries: &'e Libraries,
    /// What the [`super::Host`] supplies, each with its input number. A name may have dots.
    pub inputs: &'e [(&'e str, usize)],
    /// The types of the inputs that are not `dyn`.
    pub types: &'e [(&'e str, Type)],
    /// What `variables.NAME` may name.
    pub variables: &'e [Variable],
    /// Whether `Object{…}` and `JSONPatch{…}` exist.
    pub has_patch_types: bool,
}

impl<'e> Environment<'e> {
    /// With these functions, and no names.
    pub fn new(libraries: &'e Libraries) -> Self {
        Environment { libraries, inputs: &[], types: &[], variables: &[], has_patch_types: false }
    }
}

/// A named expression that is evaluated when it is first read.
pub struct Variable {
    pub name: String,
    pub program: Program,
}

pub struct Program {
    pub(super) root: Node,
    /// How many macro variables are in scope at once.
    pub(super) locals: usize,
    pub(super) typing: Typing,
    pub(super) result_source: Source,
    source: String,
    kind: Kind,
    depth: usize,
    inputs: Vec<usize>,
    calls: Vec<Call>,
}

/// A call of a function with a dotted name, such as `sets.contains`.
pub struct Call {
    pub function: String,
    /// Its first arguments, as far as they are string literals.
    pub literals: Vec<String>,
}

/// Stands in for an expression that did not compile. It gives null, and may be used as any type.
impl Default for Program {
    fn default() -> Self {
        let root = Node::Scalar(Val::Null);
        Program {
            root,
            locals: 0,
            typing: Typing::Unknown,
            result_source: Source::Unknown,
            source: String::new(),
            kind: DYN,
            depth: 0,
            inputs: Vec::new(),
            calls: Vec::new(),
        }
    }
}

impl Program {
    /// The error gives the line and column in `source`, and what to do.
    pub fn compile(source: &str, environment: Environment<'_>) -> Result<Program, String> {
        Program::compile_with_uses(source, environment).map(|(program, _)| program)
    }

    /// Also gives the fields that it reads. Those that its variables read are not among them.
    pub fn compile_with_uses(source: &str, environment: Environment<'_>) -> Result<(Program, Vec<FieldUse>), String> {
        let expression = syntax::parse(source).map_err(|mistake| mistake.locate(source))?;

        let mut compiler = Compiler {
            environment,
            locals: Vec::new(),
            max_locals: 0,
            deepest: 0,
            bound: Vec::new(),
            inputs: Vec::new(),
            calls: Vec::new(),
            suspected: None,
        };
        let (root, kind) = compiler.compile(&expression).map_err(|mistake| mistake.locate(source))?;
        let Compiler { max_locals: locals, deepest: depth, inputs, calls, suspected, .. } = compiler;
        let is_extended = environment.libraries.is_extended();
        let typing = if is_extended { Typing::Unknown } else { check::check(source, &expression, environment) };
        match (suspected, typing) {
            (Some(mistake), Typing::Refused(_) | Typing::Unknown) => Err(mistake.locate(source)),
            (_, typing) => {
                let (result_source, field_uses) = field_uses::find(&root, locals, environment.variables);
                let source = source.to_owned();
                Ok((Program { root, locals, typing, result_source, source, kind, depth, inputs, calls }, field_uses))
            }
        }
    }

    /// Refuses a program whose result is known to have none of these types.
    pub fn returning(self, types: &[&'static str]) -> Result<Program, String> {
        let types = types.iter().copied().map(kinds::of);
        if self.kind == DYN || types.clone().any(|kind| kind == self.kind) {
            return Ok(self);
        }
        Err(format!("must evaluate to {} but got {}", one_of(types), self.kind))
    }

    /// Why an API server would not store this, although it can run. With `types`, the result must have one of them.
    pub fn refusal(&self, types: &[&str]) -> Option<String> {
        let result = match &self.typing {
            Typing::Refused(why) => return Some(why.clone()),
            Typing::Typed(result) if !types.is_empty() => result.to_string(),
            _ => return None,
        };
        let advice = match (result.as_str(), types) {
            _ if types.contains(&result.as_str()) => return None,
            ("dyn", ["bool"]) => "compare it, as in `… == true`",
            (_, ["string", ..]) => "wrap it in string()",
            _ => "make every result of that type",
        };
        Some(format!("must evaluate to {} but got {result}; {advice}", one_of(types)))
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// Whether the expression itself names this input.
    pub fn names_input(&self, input: usize) -> bool {
        self.inputs.contains(&input)
    }

    /// The input, if the whole expression is one of its fields, such as `object.spec.paused`.
    pub fn selected_input(&self) -> Option<usize> {
        let Node::Select(of, _) = &self.root else { return None };
        if let Node::Input(input) = **of { Some(input) } else { None }
    }
}

type Compiled<T = (Node, Kind)> = Result<T, Mistake>;

struct Compiler<'e, 's> {
    environment: Environment<'e>,
    /// The macro variables in scope, each with the depth of the expression that it ranges over.
    locals: Vec<(&'s str, usize)>,
    /// Those of the locals that are from `cel.bind`.
    bound: Vec<usize>,
    max_locals: usize,
    /// The depth of the deepest operand compiled so far. A name is as deep as what it stands for,
    /// so this bounds the nesting of values as well as that of evaluation.
    deepest: usize,
    inputs: Vec<usize>,
    calls: Vec<Call>,
    /// The first mistake that `kinds` found. It is reported unless the full type check accepts the expression.
    suspected: Option<Mistake>,
}

impl<'s> Compiler<'_, 's> {
    fn suspect(&mut self, at: usize, message: String) {
        self.suspected.get_or_insert(Mistake::new(at, message));
    }

    fn compile(&mut self, expression: &Expression<'s>) -> Compiled {
        let siblings = std::mem::take(&mut self.deepest);
        let compiled = self.form(expression);
        if compiled.is_ok() && self.deepest >= MAX_DEPTH {
            let message = format!("nested deeper than {MAX_DEPTH} levels with the variables it reads; simplify it");
            return Err(Mistake::new(expression.at, message));
        }
        self.deepest = siblings.max(self.deepest + 1);
        compiled
    }

    /// Compiles an operand that must have one of these types.
    fn expecting(&mut self, expression: &Expression<'s>, kinds: &[Kind]) -> Compiled<Node> {
        let (node, kind) = self.compile(expression)?;
        if let Err(message) = kinds::require(kind, kinds) {
            self.suspect(expression.at, message);
        }
        Ok(node)
    }

    fn form(&mut self, expression: &Expression<'s>) -> Compiled {
        if let Some(named) = self.named(expression) {
            return Ok(named);
        }
        let at = expression.at;
        match &expression.form {
            Form::Literal(literal) => Ok(constant(literal)),
            Form::Name(name) => Err(self.undeclared(at, name)),
            Form::Field(of, name, optional) => self.field(at, of, name, *optional),
            Form::Index(operands, optional) => self.index(operands, *optional),
            Form::Call(receiver, name, arguments) => self.call(at, receiver.as_deref(), name, arguments),
            Form::Not(operand) => self.expecting(operand, &["bool"]).map(|node| (Node::Not(node.into()), "bool")),
            Form::Negate(operand) => self.compile(operand).map(|(node, kind)| (Node::Negate(node.into()), kind)),
            Form::Logic(or, terms) => self.logic(*or, terms),
            Form::Binary(operator, operands) => self.binary(at, *operator, operands),
            Form::Conditional(parts) => self.conditional(parts),
            Form::List(items) => self.list(items),
            Form::Map(type_name, entries) => self.map(at, type_name.as_deref(), entries),
        }
    }

    fn field(&mut self, at: usize, of: &Expression<'s>, name: &str, optional: bool) -> Compiled {
        if self.is_variables(of) {
            return self.variable(at, name, optional);
        }
        self.compile(of).map(|of| select(of, Step { key: StepKey::Field(name.to_owned()), optional }))
    }

    fn index(&mut self, [of, index]: &[Expression<'s>; 2], optional: bool) -> Compiled {
        if let Form::Literal(Literal::Str(name)) = &index.form {
            return self.field(index.at, of, name, optional);
        }
        let of = self.compile(of)?;
        Ok(select(of, Step { key: StepKey::Index(self.compile(index)?.0), optional }))
    }

    fn logic(&mut self, or: bool, terms: &[Expression<'s>]) -> Compiled {
        let mut nodes = Vec::with_capacity(terms.len());
        for term in terms {
            nodes.push(self.expecting(term, &["bool"])?);
        }
        Ok((Node::Logic(or, nodes), "bool"))
    }

    fn binary(&mut self, at: usize, operator: Operator, [left, right]: &[Expression<'s>; 2]) -> Compiled {
        let (left, left_kind) = self.compile(left)?;
        let (right, right_kind) = self.compile(right)?;
        let kind = kinds::of_binary(operator, left_kind, right_kind).unwrap_or_else(|| {
            let advice = "convert one side, as with string() or int()";
            self.suspect(at, format!("this operator does not take ({left_kind}, {right_kind}); {advice}"));
            DYN
        });
        Ok((Node::Binary(operator, Box::new([left, right])), kind))
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[Expression<'s>; 3]) -> Compiled {
        let condition = self.expecting(condition, &["bool"])?;
        let (then, kind) = self.compile(then)?;
        let (otherwise, other_kind) = self.compile(otherwise)?;
        Ok((Node::Conditional(Box::new([condition, then, otherwise])), kinds::common([kind, other_kind])))
    }

    fn element(&mut self, item: &Item<'s>) -> Compiled<Element> {
        let value =
            if item.optional { self.expecting(&item.value, &["optional"])? } else { self.compile(&item.value)?.0 };
        Ok(Element { value, optional: item.optional })
    }

    fn list(&mut self, items: &[Item<'s>]) -> Compiled {
        let mut elements = Vec::with_capacity(items.len());
        for item in items {
            elements.push(self.element(item)?);
        }
        let constants: Option<Vec<_>> = elements.iter().map(|element| as_json(&element.value)).collect();
        Ok((constants.map_or(Node::List(elements), |items| Node::Constant(Value::List(items))), "list"))
    }

    fn map(&mut self, at: usize, type_name: Option<&str>, entries: &[(Expression<'s>, Item<'s>)]) -> Compiled {
        let kind = type_name.map_or(Ok("map"), |name| self.patch_type(at, name, entries))?;
        let mut compiled = Vec::with_capacity(entries.len());
        for (key, item) in entries {
            compiled.push((self.expecting(key, &["string", "int", "uint", "bool"])?, self.element(item)?));
        }
        Ok((Node::Map(type_name.map(str::to_owned), compiled), kind))
    }

    fn patch_type(&self, at: usize, name: &str, fields: &[(Expression<'s>, Item<'s>)]) -> Compiled<Kind> {
        let is_object = name.split('.').next() == Some("Object");
        if !self.environment.has_patch_types || !(is_object || name == "JSONPatch") {
            let advice = "only a mutating policy has Object and JSONPatch; write a map as {'key': value}";
            return Err(Mistake::new(at, format!("undeclared reference to the type '{name}'; {advice}")));
        }
        if is_object {
            return Ok("Object");
        }
        for (field, _) in fields {
            if let Form::Literal(Literal::Str(name)) = &field.form
                && !JSON_PATCH_FIELDS.contains(&name.as_str())
            {
                let advice = suggest(name, JSON_PATCH_FIELDS, "it has op, path, from and value");
                return Err(Mistake::new(field.at, format!("JSONPatch has no field '{name}'; {advice}")));
            }
        }
        Ok("JSONPatch")
    }
}

fn constant(literal: &Literal) -> (Node, Kind) {
    let scalar = match literal {
        Literal::Str(text) => return (Node::Constant(text.clone().into()), "string"),
        Literal::Bytes(bytes) => return (Node::Bytes(bytes.clone()), "bytes"),
        Literal::Null => Val::Null,
        Literal::Bool(flag) => Val::Bool(*flag),
        Literal::Int(number) => Val::Int(*number),
        Literal::Uint(number) => Val::Uint(*number),
        Literal::Double(number) => Val::Double(*number),
    };
    (Node::Scalar(scalar), scalar.type_name())
}

/// The constant as JSON, if it keeps its type there. A double does not: `2.0` would be read back as an int.
fn as_json(node: &Node) -> Option<Value<'static>> {
    match node {
        Node::Constant(value) => Some(value.clone()),
        Node::Scalar(Val::Int(number)) => Some(Value::Int(*number)),
        Node::Scalar(Val::Bool(flag)) => Some(Value::Bool(*flag)),
        _ => None,
    }
}

/// Adds a step to a chain of selections, so that the chain runs as one loop.
fn select((of, kind): (Node, Kind), step: Step) -> (Node, Kind) {
    let kind = if step.optional || kind == "optional" { "optional" } else { DYN };
    match of {
        Node::Select(root, mut steps) => {
            steps.push(step);
            (Node::Select(root, steps), kind)
        }
        other => (Node::Select(other.into(), vec![step]), kind),
    }
}
