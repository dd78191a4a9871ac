//! The calls that are not functions: `has`, and those that bind variables.

use porteiro_core::syntax::text::one_of;

use super::kinds::{DYN, Kind};
use super::{Compiled, Compiler};
use crate::error::Mistake;
use crate::node::{Comprehension, Macro, Node};
use crate::syntax::{Expression, Form};

/// Each way to call a macro. A parameter of one letter is a variable.
const FORMS: [(&str, &[&str], Macro); 20] = [
    ("all", &["x", "test"], Macro::All),
    ("all", &["k", "v", "test"], Macro::All),
    ("exists", &["x", "test"], Macro::Exists),
    ("exists", &["k", "v", "test"], Macro::Exists),
    ("exists_one", &["x", "test"], Macro::ExistsOne),
    ("exists_one", &["k", "v", "test"], Macro::ExistsOne),
    ("existsOne", &["x", "test"], Macro::ExistsOne),
    ("existsOne", &["k", "v", "test"], Macro::ExistsOne),
    ("filter", &["x", "test"], Macro::Filter),
    ("map", &["x", "result"], Macro::Map),
    ("map", &["x", "test", "result"], Macro::Map),
    ("transformList", &["k", "v", "result"], Macro::Map),
    ("transformList", &["k", "v", "test", "result"], Macro::Map),
    ("transformMap", &["k", "v", "result"], Macro::TransformMap),
    ("transformMap", &["k", "v", "test", "result"], Macro::TransformMap),
    ("transformMapEntry", &["k", "v", "result"], Macro::TransformMapEntry),
    ("transformMapEntry", &["k", "v", "test", "result"], Macro::TransformMapEntry),
    ("sortBy", &["x", "key"], Macro::SortBy),
    ("optMap", &["x", "result"], Macro::OptMap),
    ("optFlatMap", &["x", "result"], Macro::OptFlatMap),
];

pub fn names<'n>() -> impl Iterator<Item = &'n str> {
    FORMS.iter().map(|(name, ..)| *name)
}

pub fn is_macro(name: &str) -> bool {
    names().any(|known| known == name)
}

/// The kinds of a macro's range, body and result.
fn signature(kind: Macro) -> (&'static [Kind], Kind, Kind) {
    match kind {
        Macro::All | Macro::Exists | Macro::ExistsOne => (&["list", "map"], "bool", "bool"),
        Macro::Filter => (&["list", "map"], "bool", "list"),
        Macro::Map => (&["list", "map"], DYN, "list"),
        Macro::TransformMap => (&["list", "map"], DYN, "map"),
        Macro::TransformMapEntry => (&["list", "map"], "map", "map"),
        Macro::SortBy => (&["list"], DYN, "list"),
        Macro::OptMap => (&["optional"], DYN, "optional"),
        Macro::OptFlatMap => (&["optional"], "optional", "optional"),
    }
}

impl<'s> Compiler<'_, 's> {
    pub(super) fn has(&mut self, at: usize, arguments: &[Expression<'s>]) -> Compiled {
        let [Expression { at, form: Form::Field(of, name, false) }] = arguments else {
            return Err(Mistake::new(at, "has() takes one field, as in has(a.b); for a key, write 'b' in a"));
        };
        let node = if self.is_variables(of) {
            Node::Call(self.environment.libraries.named("hasValue").collect(), vec![self.variable(*at, name, true)?.0])
        } else {
            Node::Has(self.compile(of)?.0.into(), (*name).to_owned())
        };
        Ok((node, "bool"))
    }

    pub(super) fn bind(&mut self, at: usize, arguments: &[Expression<'s>]) -> Compiled {
        let [Expression { form: Form::Name(name), .. }, value, body] = arguments else {
            return Err(Mistake::new(at, "wrong arguments for 'cel.bind'; use cel.bind(name, value, result)"));
        };
        let value = self.compile(value)?.0;
        let local = self.locals.len();
        self.locals.push((name, self.deepest));
        self.bound.push(local);
        self.max_locals = self.max_locals.max(self.locals.len());
        let (body, kind) = self.compile(body)?;
        self.locals.pop();
        self.bound.pop();
        Ok((Node::Bind(local, Box::new([value, body])), kind))
    }

    pub(super) fn comprehension(
        &mut self,
        at: usize,
        range: &Expression<'s>,
        name: &str,
        arguments: &[Expression<'s>],
    ) -> Compiled {
        let (kind, variables) = read_macro(name, arguments).ok_or_else(|| misused(at, name))?;
        let (range_kinds, body_kind, result_kind) = signature(kind);
        let range = self.expecting(range, range_kinds)?;

        let local = self.locals.len();
        let range_depth = self.deepest;
        self.locals.extend(variables.iter().map(|name| (*name, range_depth)));
        self.max_locals = self.max_locals.max(self.locals.len());
        let filter = match &arguments[variables.len()..] {
            [test, _] => Some(self.expecting(test, &["bool"])?),
            _ => None,
        };
        let body = self.expecting(&arguments[arguments.len() - 1], &[body_kind])?;
        self.locals.truncate(local);

        let has_two_variables = variables.len() == 2;
        Ok((Node::Macro(Box::new(Comprehension { kind, range, local, has_two_variables, filter, body })), result_kind))
    }
}

/// The macro and the names of its variables, if the arguments fit one of its forms.
pub fn read_macro<'s>(name: &str, arguments: &[Expression<'s>]) -> Option<(Macro, Vec<&'s str>)> {
    let (_, parameters, kind) = FORMS.iter().find(|form| form.0 == name && form.1.len() == arguments.len())?;
    let variables = arguments.iter().zip(*parameters).filter(|(_, parameter)| parameter.len() == 1);
    let names = variables.map(|(argument, _)| if let Form::Name(name) = argument.form { Some(name) } else { None });
    let names: Vec<&str> = names.collect::<Option<_>>()?;
    (names.first() != names.get(1)).then_some((*kind, names))
}

fn misused(at: usize, name: &str) -> Mistake {
    let forms = FORMS.iter().filter(|form| form.0 == name).map(|form| format!("{name}({})", form.1.join(", ")));
    Mistake::new(
        at,
        format!("wrong arguments for '{name}'; use {}, with a distinct name for each variable", one_of(forms)),
    )
}
