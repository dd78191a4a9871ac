//! The variables that a rule can read.

use jiff::Timestamp;
use porteiro_cel::{Arena, Error, Meter, Outcome, Val};
use porteiro_core::secrets;
use porteiro_core::value::{FieldPath, Value};
use porteiro_policies::native::extension::describe_request;

use super::context::Entry;
use super::model::{Loop, Setup};
use super::taint::Taint;
use super::{Invocation, images};
use crate::jmespath::Environment;
use crate::lookup::{Roles, service_account};
use crate::values;

pub struct Scope<'a> {
    pub invocation: Invocation<'a>,
    pub taint: Option<Taint>,
    arena: &'a Arena,
    meter: Meter<'a>,
    /// A later one hides an earlier one of its name.
    bindings: Vec<Binding<'a>>,
    /// While an entry is evaluated, how many bindings came before it.
    visible: Option<usize>,
    /// How many loops enclose what is running.
    loops: usize,
    depth: usize,
    is_in_braces: bool,
    replaced_object: Option<Val<'a>>,
    /// `request`, without and with the old object as `object`.
    requests: [Option<Val<'a>>; 2],
}

#[derive(Clone, Copy)]
struct Binding<'a> {
    name: &'a str,
    state: State<'a>,
}

#[derive(Clone, Copy)]
enum State<'a> {
    /// As in Kyverno, an entry is evaluated only if it is read.
    Pending(&'a Entry),
    Known {
        outcome: Outcome<'a>,
        is_from_secret: bool,
    },
}

/// An item of a loop's list.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub value: Val<'a>,
    pub is_last: bool,
    index: usize,
    is_from_secret: bool,
}

impl<'a> Scope<'a> {
    pub fn new(arena: &'a Arena, invocation: &'a Invocation<'a>, taint: Option<Taint>) -> Self {
        let mut scope = Scope {
            invocation: *invocation,
            taint,
            arena,
            meter: Meter::new(arena, &invocation.admission),
            bindings: Vec::new(),
            visible: None,
            loops: 0,
            depth: 0,
            is_in_braces: false,
            replaced_object: None,
            requests: [None; 2],
        };
        scope.declare(&invocation.rule.setup.context);
        scope
    }

    fn declare(&mut self, entries: &'a [Entry]) {
        self.bindings.extend(entries.iter().map(|entry| Binding { name: &entry.name, state: State::Pending(entry) }));
    }

    pub fn meets(&mut self, setup: &'a Setup) -> Outcome<'a, bool> {
        Ok(setup.preconditions.deciding(self)?.is_some())
    }

    /// A list that is not there has no elements, and any other value is the only one. Nulls are left out.
    pub fn elements<B>(&mut self, each: &'a Loop<B>) -> Outcome<'a, Vec<Element<'a>>> {
        let (outcome, is_from_secret) = self.tracing_secrets(|scope| each.list.evaluate(None, scope));
        let items: Vec<Val<'a>> = match outcome {
            Ok(Val::List(list)) => self.meter.visit(list.len()).map(|()| list.iter().collect())?,
            Err(Error::NoSuchKey(_)) => Vec::new(),
            other => vec![other?],
        };
        let element = |(index, value)| Element { value, index, is_last: index + 1 == items.len(), is_from_secret };
        let mut elements: Vec<_> = items.iter().copied().enumerate().map(element).collect();
        elements.retain(|element| !matches!(element.value, Val::Null));
        if each.is_descending {
            elements.reverse();
        }
        Ok(elements)
    }

    /// Runs `body` with `element` and the loop's own context, if its preconditions hold.
    pub fn with_element<T>(
        &mut self,
        setup: &'a Setup,
        element: Element<'a>,
        body: impl FnOnce(&mut Self) -> Outcome<'a, T>,
    ) -> Outcome<'a, Option<T>> {
        let outer = self.bindings.len();
        let names = [("element", "element0"), ("elementIndex", "elementIndex0")];
        for ((name, in_first_loop), value) in names.into_iter().zip([element.value, Val::count(element.index)]) {
            let state = State::Known { outcome: Ok(value), is_from_secret: element.is_from_secret };
            let numbered = match self.loops {
                0 => in_first_loop,
                number => self.meter.keep_text(&format!("{name}{number}"))?,
            };
            self.bindings.extend([name, numbered].map(|name| Binding { name, state }));
        }
        self.declare(&setup.context);
        self.loops += 1;
        let outcome = self.meets(setup).and_then(|is_met| is_met.then(|| body(self)).transpose());
        self.loops -= 1;
        self.bindings.truncate(outer);
        outcome
    }

    pub fn is_in_loop(&self) -> bool {
        self.loops > 0
    }

    /// From now on, `request.object` is a copy of `object`. Variables that have been read keep their values.
    pub fn replace_object(&mut self, object: &Value<'_>) -> Outcome<'a, ()> {
        // Secrets cannot be followed through a copy.
        let original = self.invocation.admission.request.object;
        self.note_secret(self.taint.is_some() && secrets::holds_any(original));
        self.replaced_object = Some(values::adopt(&mut self.meter, object)?);
        self.requests = [None; 2];
        Ok(())
    }

    /// Between `{{` and `}}`, the `request.object` of a deletion is the old object.
    pub fn in_braces<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_in_braces, true);
        let result = run(self);
        self.is_in_braces = outer;
        result
    }

    /// Also tells whether a secret went into what `run` did.
    pub fn tracing_secrets<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let before = self.taint.as_mut().is_some_and(|taint| std::mem::take(&mut taint.saw_secret));
        let result = run(self);
        let saw_secret = self.taint.as_ref().is_some_and(|taint| taint.saw_secret);
        self.note_secret(before);
        (result, saw_secret)
    }

    fn note_secret(&mut self, is_seen: bool) {
        if let Some(taint) = &mut self.taint {
            taint.saw_secret |= is_seen;
        }
    }

    /// Where in the request's object a value was read from. Only a run with a taint needs to know.
    pub fn locate(&self, value: Val<'_>) -> Option<FieldPath> {
        self.taint.as_ref().and_then(|_| values::locate(self.invocation.admission.subject(), value))
    }

    /// The rule's context entries that have been read, each with its value. Only a taint tells which are secret.
    pub fn describe_variables(&mut self) -> Vec<(&'a str, String)> {
        let looked_up = self.invocation.admission.notes.looked_up_secrets.borrow();
        let describe = |Binding { name, state }: &Binding<'a>| {
            let State::Known { outcome, is_from_secret } = *state else { return None };
            let holds_secret = match (outcome, &self.taint) {
                (Ok(value), Some(taint)) => taint.holds_secret(&mut self.meter, value, &looked_up).unwrap_or(true),
                _ => false,
            };
            let value = match outcome.and_then(|value| values::to_value(&mut self.meter, value)) {
                _ if is_from_secret || holds_secret => secrets::MASK.to_owned(),
                Ok(value) => value.to_string(),
                Err(error) => format!("error: {error}"),
            };
            Some((*name, value))
        };
        self.bindings.iter().filter_map(describe).collect()
    }

    fn position_of(&self, name: &str) -> Option<usize> {
        self.bindings[..self.visible.unwrap_or(self.bindings.len())].iter().rposition(|binding| binding.name == name)
    }

    fn bound(&mut self, position: usize) -> Outcome<'a> {
        let (outcome, is_from_secret) = match self.bindings[position].state {
            State::Known { outcome, is_from_secret } => (outcome, is_from_secret),
            State::Pending(entry) => {
                let outer = (self.visible.replace(position), std::mem::take(&mut self.is_in_braces));
                let (outcome, saw_secret) = self.tracing_secrets(|scope| entry.evaluate(scope));
                (self.visible, self.is_in_braces) = outer;
                (outcome, saw_secret)
            }
        };
        self.bindings[position].state = State::Known { outcome, is_from_secret };
        self.note_secret(is_from_secret);
        outcome
    }

    fn predefined(&mut self, name: &str) -> Outcome<'a> {
        let user = self.invocation.admission.request.username();
        let account = || service_account(user).unwrap_or_default();
        match name {
            "request" => self.request(),
            "serviceAccountNamespace" => Ok(Val::Str(account().0)),
            "serviceAccountName" => Ok(Val::Str(account().1)),
            "images" => images::describe(self),
            _ => Err(Error::NoSuchKey(self.meter.keep_text(name)?)),
        }
    }

    fn reads_old_object(&self) -> bool {
        self.is_in_braces && self.invocation.is_deletion()
    }

    /// `request.object`.
    fn object(&self) -> Val<'a> {
        let request = self.invocation.admission.request;
        self.replaced_object.unwrap_or(if self.reads_old_object() { request.old_object } else { request.object }.into())
    }

    fn request(&mut self) -> Outcome<'a> {
        let admission = self.invocation.admission;
        let reads_old_object = self.reads_old_object();
        if let Some(known) = self.requests[usize::from(reads_old_object)] {
            return Ok(known);
        }
        let request = admission.request;
        let mut members = match describe_request(request, None, self.arena) {
            Val::Map(described) => values::members(described),
            _ => Vec::new(),
        };
        members.extend([
            ("object", self.object()),
            ("oldObject", request.old_object.into()),
            ("name", Val::Str(request.name)),
            ("namespace", Val::Str(request.namespace)),
        ]);
        if self.invocation.rule.reads_roles {
            let Roles { roles, cluster_roles } = Roles::of(admission);
            for (name, list) in [("roles", roles), ("clusterRoles", cluster_roles)] {
                members.push((name, values::adopt(&mut self.meter, &list.into())?));
            }
        }
        Ok(*self.requests[usize::from(reads_old_object)].insert(values::map(&mut self.meter, members)?))
    }

    /// `value`, with the members that a test gives in place of its own.
    fn overlaid(&mut self, value: Val<'a>, given: &'a Value<'a>) -> Outcome<'a> {
        let (Val::Map(own), Some(_)) = (value, given.as_map()) else { return Ok(given.into()) };
        let mut members = values::members(own);
        for (name, member) in given.entries() {
            members.push((name, self.overlaid(values::member(value, name), member)?));
        }
        values::map(&mut self.meter, members)
    }
}

impl<'a> Environment<'a> for Scope<'a> {
    fn meter(&mut self) -> &mut Meter<'a> {
        &mut self.meter
    }

    fn variable(&mut self, name: &str) -> Outcome<'a> {
        let outcome = match self.position_of(name) {
            Some(position) => self.bound(position),
            None => self.predefined(name),
        };
        let Some(givens) = self.invocation.admission.givens else { return outcome };
        match (outcome, givens.variable(&self.invocation.rule.name, name)) {
            // Kyverno's command line leaves a look-up undefined.
            (Err(Error::Undecided), None) => Err(Error::NoSuchKey(self.meter.keep_text(name)?)),
            (_, None) => outcome,
            (_, Some(given)) => self.overlaid(outcome.unwrap_or(Val::Null), given),
        }
    }

    /// Nearly every rule reads these members of `request`, and few read another.
    fn shortcut(&self, variable: &str, member: &str) -> Option<Val<'a>> {
        let admission = self.invocation.admission;
        if variable != "request" || admission.givens.is_some() || self.position_of(variable).is_some() {
            return None;
        }
        match member {
            "object" => Some(self.object()),
            "oldObject" => Some(admission.request.old_object.into()),
            "operation" => Some(Val::Str(admission.request.operation.as_str())),
            "namespace" => Some(Val::Str(admission.request.namespace)),
            _ => None,
        }
    }

    fn path_to_template(&self) -> &'static [&'static str] {
        self.invocation.target.steps()
    }

    fn notice(&mut self, value: Val<'a>) -> Outcome<'a, ()> {
        let Some(taint) = &mut self.taint else { return Ok(()) };
        taint.notice(&mut self.meter, value, &self.invocation.admission.notes.looked_up_secrets.borrow())
    }

    fn depth(&mut self) -> &mut usize {
        &mut self.depth
    }

    fn now(&self) -> Timestamp {
        self.invocation.admission.request.now
    }
}
