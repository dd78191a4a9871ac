//! Resolves names: macro variables, the host's inputs, a policy's variables, and types.

use porteiro_core::syntax::text::{one_of, suggest};

use super::kinds::{self, DYN, Kind};
use super::{Compiled, Compiler};
use crate::Val;
use crate::error::Mistake;
use crate::node::Node;
use crate::syntax::{Expression, Form};

/// The types that an expression can name, each with how signatures write it.
pub const TYPE_NAMES: [(&str, &str); 15] = [
    ("bool", "bool"),
    ("bytes", "bytes"),
    ("double", "double"),
    ("int", "int"),
    ("list", "list<dyn>"),
    ("map", "map<dyn,dyn>"),
    ("null_type", "null_type"),
    ("optional_type", "optional<dyn>"),
    ("string", "string"),
    ("type", "type"),
    ("uint", "uint"),
    ("google.protobuf.Duration", "duration"),
    ("google.protobuf.Timestamp", "timestamp"),
    ("net.CIDR", "cidr"),
    ("net.IP", "ip"),
];

impl<'s> Compiler<'_, 's> {
    /// What `a` or `a.b.c` stands for as a whole, if anything.
    pub(super) fn named(&mut self, expression: &Expression<'s>) -> Option<(Node, Kind)> {
        let name = expression.dotted_name()?;
        if let Some(local) = self.local(name.split('.').next()?) {
            if name.contains('.') {
                return None;
            }
            self.deepest = self.locals[local].1;
            return Some((if self.bound.contains(&local) { Node::Bound(local) } else { Node::Local(local) }, DYN));
        }
        if let Some(&(_, input)) = self.environment.inputs.iter().find(|(input, _)| *input == name) {
            self.inputs.push(input);
            return Some((Node::Input(input), DYN));
        }
        TYPE_NAMES.iter().find(|(known, _)| *known == name).map(|(name, _)| (Node::Scalar(Val::Type(name)), "type"))
    }

    fn local(&self, name: &str) -> Option<usize> {
        self.locals.iter().rposition(|(local, _)| *local == name)
    }

    pub(super) fn is_variables(&self, expression: &Expression<'s>) -> bool {
        expression.form == Form::Name("variables") && self.local("variables").is_none()
    }

    /// `variables.name`, or if `optional`, `variables.?name`.
    pub(super) fn variable(&mut self, at: usize, name: &str, optional: bool) -> Compiled {
        let variables = self.environment.variables;
        let Some(position) = variables.iter().position(|variable| variable.name == name) else {
            let advice = suggest(
                name,
                variables.iter().map(|variable| variable.name.as_str()),
                "define it in spec.variables, above any variable that reads it (match conditions can read none)",
            );
            return Err(Mistake::new(at, format!("undefined variable '{name}'; {advice}")));
        };
        let node = Node::Variable(position);
        let program = &variables[position].program;
        self.deepest = program.depth;
        Ok(if optional {
            (Node::Call(self.environment.libraries.named("optional.of").collect(), vec![node]), "optional")
        } else {
            (node, kinds::of_variable(program.kind))
        })
    }

    pub(super) fn undeclared(&self, at: usize, name: &str) -> Mistake {
        let inputs = self.environment.inputs.iter().map(|(input, _)| *input).filter(|input| !input.contains('.'));
        let mut known: Vec<&str> = self.locals.iter().map(|(local, _)| *local).chain(inputs).collect();
        if !self.environment.variables.is_empty() {
            known.push("variables");
        }
        let advice = match name {
            "variables" => "read one by its name, as in variables.NAME".to_owned(),
            "params" => "set spec.paramKind to use it".to_owned(),
            _ => suggest(name, known.iter().copied(), &format!("use {}", one_of(&known))),
        };
        Mistake::new(at, format!("undeclared reference to '{name}'; {advice}"))
    }
}
