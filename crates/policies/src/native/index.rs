//! Policies by the resources that they name, so that those for other resources cost nothing.

use std::borrow::Cow;

use hashbrown::HashMap;
use porteiro_core::{Check, PolicyBinding, RuleId, TypeName};

use super::matching::{ANY, ResourceRule, twin_group};
use super::model::{Common, ParamKind, Policy, Validating};

pub struct Policies<Body> {
    list: Vec<Policy<Body>>,
    /// From a group, then a resource, to positions in `list`. Either key may be [`ANY`].
    positions: HashMap<String, HashMap<String, Vec<usize>>>,
}

impl<Body> Default for Policies<Body> {
    fn default() -> Self {
        Policies::new(Vec::new())
    }
}

impl<Body> Policies<Body> {
    pub fn new(list: Vec<Policy<Body>>) -> Self {
        let mut positions = HashMap::<String, HashMap<String, Vec<usize>>>::new();
        for (position, policy) in list.iter().enumerate().filter(|(_, policy)| !policy.common.bindings.is_empty()) {
            for rule in &policy.common.constraints.rules {
                for (group, resource) in rule.targets() {
                    let listed = positions.entry_ref(group).or_default().entry_ref(resource).or_default();
                    if listed.last() != Some(&position) {
                        listed.push(position);
                    }
                }
            }
        }
        Policies { list, positions }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The bound policies that may match some version of a resource, in order.
    pub fn candidates(&self, resource: TypeName<'_>) -> impl Iterator<Item = &Policy<Body>> {
        let groups = [resource.group, ANY].into_iter().chain(twin_group(resource));
        let by_resource = groups.filter_map(|group| self.positions.get(group));
        let mut found = Cow::Borrowed(&[][..]);
        for listed in by_resource.flat_map(|map| [resource.name, ANY].map(|name| map.get(name))).flatten() {
            found = if found.is_empty() {
                Cow::Borrowed(&listed[..])
            } else {
                Cow::Owned(super::distinct(found.iter().chain(listed).copied()))
            };
        }
        (0..found.len()).map(move |at| &self.list[found[at]])
    }

    pub fn iter(&self) -> impl Iterator<Item = &Policy<Body>> {
        self.list.iter()
    }

    /// What decides which requests a policy matches must stay as it is.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Policy<Body>> {
        self.list.iter_mut()
    }

    pub fn rules(&self) -> impl Iterator<Item = &RuleId> {
        self.list.iter().map(|policy| &policy.common.rule)
    }

    pub fn bindings(&self) -> impl Iterator<Item = PolicyBinding> {
        self.bound().flat_map(|policy| {
            policy
                .bindings
                .iter()
                .map(|binding| PolicyBinding { policy: policy.rule.clone(), name: binding.name.clone() })
        })
    }

    pub fn param_kinds(&self) -> impl Iterator<Item = &ParamKind> {
        self.bound().filter_map(|policy| policy.param_kind.as_ref())
    }

    pub fn bound_rules(&self) -> impl Iterator<Item = &ResourceRule> {
        self.bound().flat_map(|policy| &policy.constraints.rules)
    }

    fn bound(&self) -> impl Iterator<Item = &Common> {
        self.list.iter().map(|policy| &policy.common).filter(|policy| !policy.bindings.is_empty())
    }
}

impl Policies<Validating> {
    pub fn checks(&self) -> impl Iterator<Item = Check> {
        self.list.iter().flat_map(|Policy { common, body }| body.checks(common))
    }
}
