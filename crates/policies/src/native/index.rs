//! Policies by the resources and namespaces that they name, so that those for others cost nothing.

use std::borrow::Cow;
use std::collections::BTreeSet;

use hashbrown::HashMap;
use porteiro_core::{Check, PolicyBinding, RuleId, TypeName};

use super::matching::{ANY, ResourceRule, twin_group};
use super::model::{Common, ParamKind, Policy, Validating};

/// A policy that names more is tried in every namespace.
const MAX_INDEXED_NAMESPACES: usize = 16;

pub struct Policies<Body> {
    list: Vec<Policy<Body>>,
    /// From a group, then a resource. Either key may be [`ANY`].
    positions: HashMap<String, HashMap<String, Positions>>,
}

/// Where the policies for one resource are in the list, in order.
#[derive(Default)]
struct Positions {
    all: Vec<usize>,
    /// Those of `all` that apply only in namespaces that they name, under each name.
    by_namespace: HashMap<String, Vec<usize>>,
    /// The rest of `all`.
    in_any_namespace: Vec<usize>,
}

impl Positions {
    fn add(&mut self, position: usize, namespaces: Option<&BTreeSet<&str>>) {
        if self.all.last() == Some(&position) {
            return;
        }
        self.all.push(position);
        match namespaces {
            Some(names) => names.iter().for_each(|name| self.by_namespace.entry_ref(*name).or_default().push(position)),
            None => self.in_any_namespace.push(position),
        }
    }

    fn lists(&self, namespace: Option<&str>) -> [&[usize]; 2] {
        match namespace {
            Some(name) => [&self.in_any_namespace, self.by_namespace.get(name).map_or(&[], Vec::as_slice)],
            None => [&self.all, &[]],
        }
    }
}

/// The only namespaces in which the policy applies, if it or each of its bindings names them.
fn named_namespaces(policy: &Common) -> Option<BTreeSet<&str>> {
    let of_bindings = || policy.bindings.iter().map(|binding| binding.criteria.namespaces.required_names()).collect();
    let lists: Vec<Vec<&str>> =
        policy.constraints.namespaces.required_names().map(|names| vec![names]).or_else(of_bindings)?;
    // Each name is listed under each resource.
    Some(lists.into_iter().flatten().collect::<BTreeSet<_>>()).filter(|names| names.len() <= MAX_INDEXED_NAMESPACES)
}

impl<Body> Default for Policies<Body> {
    fn default() -> Self {
        Policies::new(Vec::new())
    }
}

impl<Body> Policies<Body> {
    pub fn new(list: Vec<Policy<Body>>) -> Self {
        let mut positions = HashMap::<String, HashMap<String, Positions>>::new();
        for (position, policy) in list.iter().enumerate().filter(|(_, policy)| !policy.common.bindings.is_empty()) {
            let namespaces = named_namespaces(&policy.common);
            for rule in &policy.common.constraints.rules {
                for (group, resource) in rule.targets() {
                    let listed = positions.entry_ref(group).or_default().entry_ref(resource).or_default();
                    listed.add(position, namespaces.as_ref());
                }
            }
        }
        Policies { list, positions }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The bound policies that may match some version of a resource, in order. With a `namespace`, those for other
    /// namespaces are left out.
    pub fn candidates(&self, resource: TypeName<'_>, namespace: Option<&str>) -> impl Iterator<Item = &Policy<Body>> {
        let groups = [resource.group, ANY].into_iter().chain(twin_group(resource));
        let by_resource = groups.filter_map(|group| self.positions.get(group));
        let mut found = Cow::Borrowed(&[][..]);
        let positions = by_resource.flat_map(|map| [resource.name, ANY].map(|name| map.get(name))).flatten();
        for listed in positions.flat_map(|positions| positions.lists(namespace)).filter(|listed| !listed.is_empty()) {
            found = if found.is_empty() {
                Cow::Borrowed(listed)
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
