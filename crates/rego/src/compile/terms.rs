//! Turns terms into expressions and patterns. A reference with an unbound key becomes a loop before the expression.

use porteiro_core::value::Value;

use super::body::{Obstacle, Planned, Planner};
use super::names::Slot;
use super::tree::LIBRARIES;
use crate::error::Mistake;
use crate::plan::{Expr, Iteration, Key, Pattern, Root, RuleKind, Step};
use crate::syntax::{Collection, Form, Term, WILDCARD};

impl Planner<'_> {
    /// Whether matching the term would give a variable its value.
    pub fn has_unbound(&self, term: &Term) -> bool {
        match &term.form {
            Form::Local(slot) => !self.bound.contains(slot),
            Form::Array(items) => items.iter().any(|item| self.has_unbound(item)),
            Form::Object(parts) => parts.iter().skip(1).step_by(2).any(|value| self.has_unbound(value)),
            _ => false,
        }
    }

    pub fn pattern(&mut self, term: &Term) -> Planned<Pattern> {
        // Loops inside the pattern run before it is matched, and so cannot read what it binds.
        let mut binding = Vec::new();
        let pattern = self.pattern_binding(term, &mut binding)?;
        self.bound.extend(binding);
        Ok(pattern)
    }

    fn pattern_binding(&mut self, term: &Term, binding: &mut Vec<usize>) -> Planned<Pattern> {
        Ok(match &term.form {
            Form::Local(slot) if self.bound.contains(slot) => Pattern::Equals(Expr::Local(*slot)),
            Form::Local(slot) if binding.contains(slot) => Pattern::Equals(Expr::Local(*slot)),
            Form::Local(slot) if self.is_negated || self.slots[*slot].scope != self.scope => {
                return Err(Obstacle::Unbound { slot: *slot, at: term.at });
            }
            Form::Local(slot) if self.slots[*slot].name == WILDCARD => Pattern::Any,
            Form::Local(slot) => Pattern::Bind(*binding.push_mut(*slot)),
            Form::Array(items) if self.has_unbound(term) => {
                Pattern::Array(items.iter().map(|item| self.pattern_binding(item, binding)).collect::<Planned<_>>()?)
            }
            Form::Object(parts) if self.has_unbound(term) => {
                let members =
                    parts.chunks(2).map(|pair| Ok((self.value(&pair[0])?, self.pattern_binding(&pair[1], binding)?)));
                Pattern::Object(members.collect::<Planned<_>>()?)
            }
            _ => Pattern::Equals(self.value(term)?),
        })
    }

    /// A term may read what a loop in a later one binds, as in `[key, map[key]]`.
    pub fn values(&mut self, terms: &[Term]) -> Planned<Vec<Expr>> {
        let mut planned = Vec::with_capacity(terms.len());
        for term in terms {
            let is_constant = matches!(term.form, Form::Str(_) | Form::Number(_));
            let value =
                if is_constant { self.value(term) } else { self.attempt(term.at, |planner| planner.value(term)) };
            planned.push((value, self.bound.len()));
        }
        let finish = |((value, bound_then), term)| match value {
            Err(Obstacle::Unbound { .. }) if self.bound.len() > bound_then => self.value(term),
            other => other,
        };
        planned.into_iter().zip(terms).map(finish).collect()
    }

    pub fn value(&mut self, term: &Term) -> Planned<Expr> {
        self.descend();
        let value = self.value_of_form(term);
        self.depth -= 1;
        value
    }

    fn value_of_form(&mut self, term: &Term) -> Planned<Expr> {
        Ok(match &term.form {
            Form::Null => Expr::Constant(Value::Null),
            Form::Bool(flag) => Expr::Constant(Value::Bool(*flag)),
            Form::Number(number) => Expr::Number(*number),
            Form::Str(text) => Expr::Constant(text.clone().into()),
            Form::Local(slot) if self.bound.contains(slot) => Expr::Local(*slot),
            Form::Local(slot) => return Err(Obstacle::Unbound { slot: *slot, at: term.at }),
            Form::Name(_) => Expr::Undefined,
            Form::Global(_) => self.reference(term, &[])?,
            Form::Select(of, keys) => self.reference(of, keys)?,
            Form::Call(name, arguments) => self.call(term.at, name, arguments)?,
            Form::Operator(name, operands) => self.call(term.at, &[(*name).to_owned()], operands)?,
            Form::Interpolation(parts) => self.interpolation(parts, "")?,
            Form::Array(items) => array(self.values(items)?),
            Form::Set(members) => Expr::Collection(Collection::Set, self.values(members)?),
            Form::Object(parts) => Expr::Collection(Collection::Object, self.values(parts)?),
            Form::Comprehension(kind, results, body) => {
                let (results, steps) = self.inner_body(body, results)?;
                Expr::Comprehension(*kind, results, steps)
            }
        })
    }

    fn reference(&mut self, of: &Term, mut keys: &[Term]) -> Planned<Expr> {
        let mut value = match &of.form {
            Form::Global(path) => {
                let constant: Vec<String> = keys.iter().map_while(|key| key.as_str().map(str::to_owned)).collect();
                keys = &keys[constant.len()..];
                self.global(of.at, &[&path[..], &constant].concat(), keys)?
            }
            _ => self.value(of)?,
        };
        for key in keys {
            value = match key.as_str() {
                Some(name) => select(value, Key::Field(name.to_owned())),
                None if self.has_unbound(key) => {
                    let key = self.pattern(key)?;
                    self.each(value, key)
                }
                None => select(value, Key::Computed(self.value(key)?)),
            };
        }
        Ok(value)
    }

    /// Adds a loop, and gives the value of its current entry.
    pub fn each(&mut self, collection: Expr, key: Pattern) -> Expr {
        let slot = self.slots.len();
        self.slots.push(Slot { name: String::new(), scope: self.scope });
        self.steps.push(Step::Each(Iteration { collection, key, value: Pattern::Bind(slot) }));
        self.descend();
        Expr::Local(slot)
    }

    /// `later_keys` follow the constant `path`.
    fn global(&mut self, at: usize, path: &[String], later_keys: &[Term]) -> Planned<Expr> {
        let (value, fields) = match path {
            [input, fields @ ..] if input == "input" => (Expr::Root(Root::Input), fields),
            [_, inventory, fields @ ..] if inventory == "inventory" => {
                let keys = fields.iter().map(String::as_str).chain(later_keys.iter().filter_map(Term::as_str));
                self.uses.inventory_keys.get_or_insert_default().extend(keys.map(str::to_owned));
                (Expr::Root(Root::Inventory), fields)
            }
            [_, path @ ..] if let Some((rule, length)) = self.tree.find(path) => {
                if matches!(self.tree.kind(rule), RuleKind::Function(1..)) {
                    let message = format!("{} is a function; give it its arguments", path[length - 1]);
                    return Err(Mistake::new(at, message).into());
                }
                (self.rule(rule), &path[length..])
            }
            [_, first, ..] if self.tree.has(&path[1..]) || first == LIBRARIES => (self.package(&path[1..]), &[][..]),
            _ => {
                return Err(
                    Mistake::new(at, "a template can read only data.inventory and data.lib; correct this").into()
                );
            }
        };
        Ok(fields.iter().fold(value, |value, name| select(value, Key::Field(name.clone()))))
    }

    pub fn rule(&mut self, rule: usize) -> Expr {
        self.uses.rules.push((rule, self.depth));
        Expr::Rule(rule)
    }

    fn package(&mut self, path: &[String]) -> Expr {
        let tree = self.tree;
        if let Some((rule, _)) = tree.find(path) {
            return if matches!(tree.kind(rule), RuleKind::Function(_)) { Expr::Undefined } else { self.rule(rule) };
        }
        let member = |name: &str| (name.to_owned(), self.package(&[path, &[name.to_owned()]].concat()));
        let members: Vec<_> = tree.names_below(path).map(member).collect();
        if members.is_empty() { Expr::Undefined } else { Expr::Package(members) }
    }
}

/// Adds a key to a chain of selections, so that the chain runs as one loop.
fn select(of: Expr, key: Key) -> Expr {
    match of {
        Expr::Select(root, mut keys) => {
            keys.push(key);
            Expr::Select(root, keys)
        }
        other => Expr::Select(other.into(), vec![key]),
    }
}

fn array(items: Vec<Expr>) -> Expr {
    let constant = |item: &Expr| if let Expr::Constant(value) = item { Some(value.clone()) } else { None };
    match items.iter().map(constant).collect() {
        Some(constants) => Expr::Constant(Value::List(constants)),
        None => Expr::Collection(Collection::Array, items),
    }
}
