//! Resolves calls to the library's functions, and prepares their constant arguments.

use porteiro_core::syntax::text::{nearest, one_of};
use porteiro_core::syntax::{duration, pattern};
use porteiro_core::value::Value;

use super::kinds::{self, DYN, Kind};
use super::{Call, Compiled, Compiler};
use crate::error::Mistake;
use crate::library::Function;
use crate::node::Node;
use crate::syntax::Expression;
use crate::{Libraries, Moment, Val};

impl<'s> Compiler<'_, 's> {
    pub(super) fn call(
        &mut self,
        at: usize,
        receiver: Option<&Expression<'s>>,
        name: &str,
        arguments: &[Expression<'s>],
    ) -> Compiled {
        // In `sets.contains(a, b)`, what looks like a receiver is part of the function's name.
        let qualified = receiver.and_then(Expression::dotted_name).map(|prefix| format!("{prefix}.{name}"));
        let is_function = |name: &str| self.environment.libraries.named(name).next().is_some();
        let (receiver, name) = match (receiver, name, arguments) {
            _ if let Some(qualified) = qualified.as_deref().filter(|name| is_function(name)) => (None, qualified),
            _ if qualified.as_deref() == Some("cel.bind") && self.environment.libraries.is_extended() => {
                return self.bind(at, arguments);
            }
            (None, "has", _) => return self.has(at, arguments),
            (Some(optional), "or" | "orValue", [otherwise]) => return self.fallback(optional, name, otherwise),
            (Some(range), ..) if super::macros::is_macro(name) => {
                return self.comprehension(at, range, name, arguments);
            }
            _ if is_function(name) => (receiver, name),
            _ => return Err(unknown_function(self.environment.libraries, at, name, qualified.as_deref())),
        };
        let mut compiled = Vec::with_capacity(arguments.len() + 1);
        for argument in receiver.into_iter().chain(arguments) {
            compiled.push(self.compile(argument)?);
        }
        let (nodes, given): (Vec<Node>, Vec<Kind>) = compiled.into_iter().unzip();
        if name.contains('.') {
            let literal =
                |node: &Node| if let Node::Constant(value) = node { value.as_str().map(str::to_owned) } else { None };
            self.calls.push(Call { function: name.to_owned(), literals: nodes.iter().map_while(literal).collect() });
        }
        let overloads = self.overloads(at, name, receiver.is_some(), &given)?;
        prepare(name, overloads, nodes).map_err(|message| Mistake::new(at, message))
    }

    /// The overloads that may accept the arguments. Never empty.
    fn overloads(
        &mut self,
        at: usize,
        name: &str,
        is_method: bool,
        given: &[Kind],
    ) -> Compiled<Vec<&'static Function>> {
        let has_form = |function: &&Function| {
            function.signature.is_method() == is_method && function.signature.parameters().count() == given.len()
        };
        let takes = |function: &&Function| {
            function.signature.parameters().zip(given).all(|(wanted, kind)| kinds::fits(kind, kinds::of(wanted)))
        };
        let overloads: Vec<_> = self.environment.libraries.named(name).filter(has_form).filter(takes).collect();
        if !overloads.is_empty() {
            return Ok(overloads);
        }
        let forms = one_of(self.environment.libraries.named(name).map(|function| function.signature.usage()));
        let message = format!("found no matching overload for '{name}' applied to ({}); use {forms}", given.join(", "));
        let overloads: Vec<_> = self.environment.libraries.named(name).filter(has_form).collect();
        if overloads.is_empty() {
            return Err(Mistake::new(at, message));
        }
        self.suspect(at, message);
        Ok(overloads)
    }

    fn fallback(&mut self, optional: &Expression<'s>, name: &str, otherwise: &Expression<'s>) -> Compiled {
        let wanted = if self.environment.libraries.is_extended() { DYN } else { "optional" };
        let optional = self.expecting(optional, &[wanted])?;
        Ok(if name == "or" {
            (Node::Or(Box::new([optional, self.expecting(otherwise, &["optional"])?])), "optional")
        } else {
            (Node::OrValue(Box::new([optional, self.compile(otherwise)?.0])), DYN)
        })
    }
}

fn prepare(name: &str, overloads: Vec<&'static Function>, mut nodes: Vec<Node>) -> Result<(Node, Kind), String> {
    let kind = kinds::common(overloads.iter().map(|function| kinds::of(function.signature.result())));
    if let [Node::Constant(Value::Str(text))] = &nodes[..]
        && let Some(constant) = time_literal(name, text)
    {
        return Ok((Node::Scalar(constant?), kind));
    }
    for (node, _) in nodes.iter_mut().zip(overloads[0].signature.parameters()).filter(|(_, wanted)| *wanted == "regex")
    {
        if let Node::Constant(Value::Str(text)) = node {
            *node = Node::Pattern(pattern::compile(text).map_err(|why| format!("invalid regular expression: {why}"))?);
        }
    }
    Ok((Node::Call(overloads, nodes), kind))
}

/// The value of `duration('…')` or `timestamp('…')`, which the API server checks at load too.
fn time_literal(function: &str, text: &str) -> Option<Result<Val<'static>, String>> {
    let (value, example) = match function {
        "duration" => (duration::parse(text).map(Val::Duration), "1h30m"),
        "timestamp" => (Moment::parse(text).map(Val::Timestamp), "2025-01-31T12:00:00Z"),
        _ => return None,
    };
    Some(value.ok_or_else(|| format!("invalid {function} argument; write it like '{example}'")))
}

fn unknown_function(libraries: &Libraries, at: usize, name: &str, qualified: Option<&str>) -> Mistake {
    let known = || libraries.all().map(Function::name).chain(super::macros::names()).chain(["has", "or", "orValue"]);
    let advice = match qualified.and_then(|name| nearest(name, known())).or_else(|| nearest(name, known())) {
        Some(near) if near == name => format!("'{name}' is called on a value, with its own number of arguments"),
        Some(near) => format!("did you mean '{near}'?"),
        None => format!("{} has no such function", libraries.provider),
    };
    Mistake::new(at, format!("undeclared reference to the function '{name}'; {advice}"))
}
