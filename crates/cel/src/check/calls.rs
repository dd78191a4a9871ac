//! The types of calls and operators.

use porteiro_core::syntax::text::one_of;

use super::overloads::{self, Overload};
use super::types::{BOOL, Type};
use super::{Checked, Checker};
use crate::compile::read_macro;
use crate::error::Mistake;
use crate::syntax::{Expression, Form};

impl<'c> Checker<'c> {
    pub(super) fn call(
        &mut self,
        at: usize,
        receiver: Option<&'c Expression<'c>>,
        name: &'c str,
        arguments: &'c [Expression<'c>],
    ) -> Checked {
        self.available(name, arguments.len()).map_err(|message| Mistake::new(at, message))?;
        match (receiver, arguments) {
            (None, [Expression { at, form: Form::Field(of, field, _) }]) if name == "has" => {
                self.field(*at, of, field, false).map(|_| BOOL)
            }
            (Some(range), _) if let Some((kind, variables)) = read_macro(name, arguments) => {
                self.comprehension(kind, range, &variables, &arguments[variables.len()..])
            }
            (Some(Expression { form: Form::Name(namespace), .. }), _)
                if let overloads @ [_, ..] = self.environment.libraries.overloads.named(namespace, name) =>
            {
                self.function(at, overloads, None, arguments)
            }
            (Some(template), _) if name == "format" => self.format(at, template, arguments),
            _ => self.function(at, self.environment.libraries.overloads.named("", name), receiver, arguments),
        }
    }

    /// Refuses functions that porteiro can run but an API server does not accept.
    fn available(&self, name: &str, arguments: usize) -> Result<(), String> {
        let libraries = self.environment.libraries;
        let advice = match name {
            "sign" if arguments == 0 => "write sign(quantity)",
            "existsOne" if arguments == 2 => "with one variable, write exists_one",
            "escapeKey" if !self.environment.has_patch_types => "only a mutation has it, so use replace()",
            _ if let Some(minor) = libraries.accepted_only_from(name, arguments) => &format!(
                "Kubernetes accepts it in new expressions only from 1.{minor}, so rewrite the expression without it"
            ),
            _ => return Ok(()),
        };
        Err(format!("the function '{name}' is not available; {advice}"))
    }

    pub(super) fn function(
        &mut self,
        at: usize,
        overloads: &[Overload],
        receiver: Option<&'c Expression<'c>>,
        arguments: &'c [Expression<'c>],
    ) -> Checked {
        // Arguments before the receiver: the first use of a type variable binds it.
        let mut given = self.infer_all(arguments)?;
        if let Some(receiver) = receiver {
            given.insert(0, self.infer(receiver)?);
        }
        let result = self.apply(at, overloads, receiver.is_some(), &given)?;
        let name = overloads[0].signature.name();
        self.constant_conversion(name, arguments)?;
        self.constant_pattern(name, receiver.is_some(), arguments)?;
        Ok(result)
    }

    pub(super) fn apply(&mut self, at: usize, overloads: &[Overload], is_method: bool, given: &[Type]) -> Checked {
        overloads::result(&mut self.bindings, overloads, is_method, given).ok_or_else(|| {
            let mut forms: Vec<_> = overloads.iter().map(|overload| overload.signature.usage()).collect();
            forms.dedup();
            let name = overloads.first().map_or("", |overload| overload.signature.name());
            self.no_overload(at, name, given, &format!("use {}", one_of(forms)))
        })
    }

    fn infer_all(&mut self, expressions: &'c [Expression<'c>]) -> Checked<Vec<Type>> {
        let mut types = Vec::with_capacity(expressions.len() + 1);
        for expression in expressions {
            types.push(self.infer(expression)?);
        }
        Ok(types)
    }

    pub(super) fn operator(&mut self, at: usize, names: (&str, &str), operands: &'c [Expression<'c>]) -> Checked {
        let given = self.infer_all(operands)?;
        self.apply_operator(at, names, &given)
    }

    pub(super) fn apply_operator(&mut self, at: usize, (symbol, name): (&str, &str), given: &[Type]) -> Checked {
        overloads::result(&mut self.bindings, self.environment.libraries.overloads.named("", name), false, given)
            .ok_or_else(|| {
                let advice = match (name, given) {
                    ("?:", _) => "give it a bool and two results of one type, or wrap one result in dyn()",
                    ("[]" | "[?]", _) => {
                        "index a list with an int and a map with a key, and write an object's field as a.b"
                    }
                    ("in", _) => "look for an item of a list or a key of a map, and use has() for an object's field",
                    ("==", [Type::Simple("null_type"), _] | [_, Type::Simple("null_type")]) => {
                        "this type is never null, so test for a field with has()"
                    }
                    _ => "convert an operand, as with string(), int() or dyn()",
                };
                self.no_overload(at, symbol, given, advice)
            })
    }

    fn no_overload(&mut self, at: usize, name: &str, given: &[Type], advice: &str) -> Mistake {
        let given: Vec<_> = given.iter().map(|given| self.bindings.settled(given).to_string()).collect();
        Mistake::new(at, format!("found no matching overload for '{name}' applied to ({}); {advice}", given.join(", ")))
    }

    /// The API server's parser drops `!!` and `--`, so `!!object.a` has the type of `object.a`, not bool.
    pub(super) fn prefix(&mut self, at: usize, symbol: &str, operand: &'c Expression<'c>) -> Checked {
        match &operand.form {
            Form::Not(inner) | Form::Negate(inner) if self.source[at + 1..].trim_start().starts_with(symbol) => {
                self.infer(inner)
            }
            _ => self.operator(at, (symbol, symbol), std::slice::from_ref(operand)),
        }
    }

    pub(super) fn index(&mut self, at: usize, operands: &'c [Expression<'c>; 2], optional: bool) -> Checked {
        let symbol = if optional { "[?]" } else { "[]" };
        let result = self.operator(at, (symbol, symbol), operands)?;
        self.constant_index(&operands[1])?;
        Ok(result)
    }
}
