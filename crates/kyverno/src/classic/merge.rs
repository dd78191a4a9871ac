//! `patchStrategicMerge`: <https://kyverno.io/docs/policy-types/cluster-policy/mutate/#strategic-merge-patch>.
//!
//! The anchors are resolved into an [`Edit`] first, since one that fails may cancel what is beside it.

use porteiro_cel::{Dict, List, Outcome, Val};
use porteiro_core::value::Value;
use porteiro_kubernetes::schema::{ListType, Schema};

use super::anchor::{self, Anchor};
use super::pattern::{self, Match};
use super::scope::Scope;
use crate::jmespath::Environment;
use crate::values;

const ANCHORS: [Anchor; 3] = [Anchor::Condition, Anchor::Global, Anchor::Addition];
const DIRECTIVE: &str = "$patch";

enum Edit {
    Set(Value<'static>),
    Remove,
    Members(Vec<(String, Edit)>),
    Items(Vec<ItemEdit>),
}

/// With the position of the item that it is for, unless that is new.
type ItemEdit = (Option<usize>, Edit);

enum Plan {
    Edit(Edit),
    /// The patch has only conditions here, and they hold.
    Nothing,
    /// A conditional anchor failed, which cancels the patch up to the nearest list.
    Unmet,
    /// A global anchor failed, which cancels the whole patch unless it holds for another item.
    UnmetGlobally,
}

pub fn apply<'a>(patch: Val<'a>, object: &mut Value<'_>, scope: &mut Scope<'a>) -> Outcome<'a, ()> {
    let (admission, target) = (scope.invocation.admission, scope.invocation.target);
    // Kyverno knows the merge keys only of Kubernetes' own kinds, and replaces the lists of others.
    let resource = admission.cluster.catalog.by_kind(admission.request.kind).filter(|resource| resource.is_builtin());
    let schema = resource
        .and_then(|resource| target.steps().iter().try_fold(resource.schema(), |schema, name| schema.member(name)));
    let Some(subject) = target.find_mut(object) else { return Ok(()) };
    if let Plan::Edit(edit) = (Planner { scope }).plan(subject, patch, schema)? {
        edit.apply(subject);
    }
    Ok(())
}

struct Planner<'s, 'a> {
    scope: &'s mut Scope<'a>,
}

impl<'a> Planner<'_, 'a> {
    fn plan(&mut self, own: &Value<'_>, patch: Val<'a>, schema: Option<&Schema>) -> Outcome<'a, Plan> {
        self.scope.meter().visit(1)?;
        match patch {
            Val::Null => Ok(Plan::Edit(Edit::Remove)),
            Val::Map(members) => self.members(own, members, schema),
            Val::List(items) => self.items(own, items, schema),
            _ => self.set(patch),
        }
    }

    fn set(&mut self, value: Val<'a>) -> Outcome<'a, Plan> {
        let mut value = values::to_value(self.scope.meter(), value)?;
        value.remove(DIRECTIVE);
        Ok(Plan::Edit(Edit::Set(value)))
    }

    fn members(&mut self, own: &Value<'_>, patch: Dict<'a>, schema: Option<&Schema>) -> Outcome<'a, Plan> {
        match patch.field(DIRECTIVE) {
            Some(Val::Str("delete")) => return Ok(Plan::Edit(Edit::Remove)),
            Some(Val::Str("replace")) => return self.set(Val::Map(patch)),
            _ => {}
        }
        let members = values::members(patch);
        // A condition with additions inside asks only that its key be there.
        let has_additions = |member: Val<'a>| matches!(member, Val::Map(map) if values::members(map).iter().any(|(key, _)| Anchor::of(key).0 == Anchor::Addition));
        for (wanted, unmet) in [(Anchor::Global, Plan::UnmetGlobally), (Anchor::Condition, Plan::Unmet)] {
            for (key, member) in members.iter().filter(|(key, _)| Anchor::of(key).0 == wanted) {
                let Some(value) = own.as_map().and_then(|own| own.get(Anchor::of(key).1)) else { return Ok(unmet) };
                if !has_additions(*member) && !self.meets(value, *member)? {
                    return Ok(unmet);
                }
            }
        }
        let mut edits = Vec::new();
        for (key, member) in members.into_iter().filter(|(key, _)| *key != DIRECTIVE) {
            let (anchor, name) = Anchor::of(key);
            let is_written = match anchor {
                Anchor::Condition | Anchor::Global => has_additions(member),
                Anchor::Addition => own.as_map().is_none_or(|own| own.get(name).is_none()),
                _ => true,
            };
            if is_written {
                match self.plan(own.get(name), member, schema.and_then(|schema| schema.resolve(name)))? {
                    Plan::Edit(edit) => edits.push((name.to_owned(), edit)),
                    Plan::Nothing => {}
                    unmet => return Ok(unmet),
                }
            }
        }
        Ok(if edits.is_empty() && !patch.is_empty() { Plan::Nothing } else { Plan::Edit(Edit::Members(edits)) })
    }

    fn meets(&mut self, value: &Value<'_>, condition: Val<'a>) -> Outcome<'a, bool> {
        let value = values::adopt(self.scope.meter(), value)?;
        Ok(pattern::matches(value, condition, self.scope)? == Match::Yes)
    }

    fn items(&mut self, own: &Value<'_>, patch: List<'a>, schema: Option<&Schema>) -> Outcome<'a, Plan> {
        let (list_type, item_schema) = (schema.map(|schema| &schema.list_type), schema.and_then(Schema::item));
        let is_merged = matches!(list_type, Some(ListType::Map(_) | ListType::Set));
        let (mut plain, mut anchored) = (Vec::new(), Vec::new());
        for item in patch.iter() {
            if anchor::holds_any(self.scope.meter(), item, &ANCHORS)? {
                match self.anchored_item(own, item, item_schema)? {
                    Some(mut edits) => anchored.append(&mut edits),
                    None => return Ok(Plan::UnmetGlobally),
                }
                continue;
            }
            let written = values::to_value(self.scope.meter(), item)?;
            self.scope.meter().visit(own.items().len())?;
            let position = own.items().iter().position(|own| is_merged && is_same_item(own, &written, list_type));
            if let Plan::Edit(edit) =
                self.plan(position.map_or(&Value::Null, |at| &own.items()[at]), item, item_schema)?
            {
                plain.push((position, edit));
            }
        }
        if !is_merged && (!plain.is_empty() || patch.is_empty()) {
            let mut replacement = Value::Null;
            Edit::Items(plain).apply(&mut replacement);
            return Ok(Plan::Edit(Edit::Set(replacement)));
        }
        plain.append(&mut anchored);
        Ok(if plain.is_empty() && !patch.is_empty() { Plan::Nothing } else { Plan::Edit(Edit::Items(plain)) })
    }

    /// An item with anchors is for each of the list's own that meets them. `None` if a global anchor held for none.
    fn anchored_item(
        &mut self,
        own: &Value<'_>,
        item: Val<'a>,
        schema: Option<&Schema>,
    ) -> Outcome<'a, Option<Vec<ItemEdit>>> {
        let is_global = anchor::holds_any(self.scope.meter(), item, &[Anchor::Global])?;
        let (mut edits, mut is_met, mut is_unmet) = (Vec::new(), false, own.is_null() && is_global);
        for (at, own) in own.items().iter().enumerate() {
            match self.plan(own, item, schema)? {
                Plan::UnmetGlobally => is_unmet = true,
                Plan::Unmet => {}
                // Kyverno tells items apart only by their names here.
                Plan::Edit(edit) if !is_global && !own.get("name").is_null() => edits.push((Some(at), edit)),
                Plan::Edit(_) | Plan::Nothing => is_met = true,
            }
        }
        Ok((is_met || !is_unmet).then_some(edits))
    }
}

/// By the keys that the patch's item has.
fn is_same_item(own: &Value<'_>, patch: &Value<'_>, list_type: Option<&ListType>) -> bool {
    let Some(ListType::Map(keys)) = list_type else { return own == patch };
    let mut given = keys.iter().filter(|key| !patch.get(key).is_null() && !own.get(key).is_null()).peekable();
    given.peek().is_some() && given.all(|key| own.get(key) == patch.get(key))
}

impl Edit {
    fn apply(self, target: &mut Value<'_>) {
        match self {
            Edit::Set(value) => *target = value,
            Edit::Remove => *target = Value::Null,
            Edit::Members(edits) => {
                if target.as_map().is_none() {
                    *target = Value::empty_map();
                }
                for (name, edit) in edits {
                    if let Edit::Remove = edit {
                        target.remove(&name);
                    } else if let Some(member) = target.or_insert(name, Value::default) {
                        edit.apply(member);
                    }
                }
            }
            Edit::Items(edits) => {
                let mut own = if let Value::List(items) = std::mem::take(target) { items } else { Vec::new() };
                // The patch's items come first, in its order, and then the others.
                let mut order = Vec::new();
                for (position, edit) in edits {
                    let position = position.unwrap_or(own.len());
                    own.resize(own.len().max(position + 1), Value::Null);
                    edit.apply(&mut own[position]);
                    order.push(position);
                }
                let ordered = order.into_iter().chain(0..own.len()).map(|position| std::mem::take(&mut own[position]));
                *target = Value::List(ordered.filter(|item| !item.is_null()).collect());
            }
        }
    }
}
