//! Finds where in an object a policy's value came from. Evaluators borrow what they read, so its address tells.

use super::{FieldPath, Map, Segment, Value};

/// Of a map, a list or a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(usize);

impl Address {
    pub fn of_map(map: &Map<'_>) -> Address {
        // A map may be at the very start of the list that holds it, whose own address that would be too.
        Address(std::ptr::from_ref(map).addr() + 1)
    }

    /// An empty list has no address of its own.
    pub fn of_list(items: &[Value<'_>]) -> Option<Address> {
        (!items.is_empty()).then(|| Address(items.as_ptr().addr()))
    }

    pub fn of_text(text: &str) -> Option<Address> {
        (!text.is_empty()).then(|| Address(text.as_ptr().addr()))
    }

    fn of(value: &Value<'_>) -> Option<Address> {
        match value {
            Value::Map(map) => Some(Address::of_map(map)),
            Value::List(items) => Address::of_list(items),
            Value::Str(text) => Address::of_text(text),
            _ => None,
        }
    }
}

/// The paths of some addresses in one object.
pub struct Paths(Vec<(Address, Vec<FieldPath>)>);

/// The way to a value, from its last step back. It lives on the stack, since few values are wanted.
struct Way<'w> {
    step: Step<'w>,
    before: Option<&'w Way<'w>>,
}

enum Step<'v> {
    Member(&'v str),
    Item(usize),
}

impl Paths {
    /// Searches the object once.
    pub fn find(object: &Value<'_>, addresses: impl Iterator<Item = Address>) -> Paths {
        let mut paths = Paths(addresses.map(|address| (address, Vec::new())).collect());
        paths.0.sort_unstable_by_key(|(address, _)| *address);
        paths.0.dedup_by_key(|(address, _)| *address);
        if !paths.0.is_empty() {
            paths.visit(object, None);
        }
        paths
    }

    /// `None` if the address is outside the object, or is that of a default's text which several fields share.
    pub fn get(&self, address: Address) -> Option<&FieldPath> {
        if let [only] = &self.0[self.position(address)?].1[..] { Some(only) } else { None }
    }

    /// The first place in the object that has the address.
    pub fn first(object: &Value<'_>, address: Address) -> Option<FieldPath> {
        Paths::find(object, [address].into_iter()).0.pop()?.1.into_iter().next()
    }

    fn position(&self, address: Address) -> Option<usize> {
        self.0.binary_search_by_key(&address, |(known, _)| *known).ok()
    }

    #[inline]
    fn visit(&mut self, value: &Value<'_>, way: Option<&Way<'_>>) {
        if let Some(at) = Address::of(value).and_then(|address| self.position(address)) {
            self.0[at].1.push(path_of(way));
        }
        if let Value::List(_) | Value::Map(_) = value {
            self.visit_children(value, way);
        }
    }

    fn visit_children(&mut self, value: &Value<'_>, before: Option<&Way<'_>>) {
        for (at, item) in value.items().iter().enumerate() {
            self.visit(item, Some(&Way { step: Step::Item(at), before }));
        }
        if let Value::Map(map) = value {
            for (name, member) in map.iter() {
                self.visit(member, Some(&Way { step: Step::Member(name), before }));
            }
        }
    }
}

#[cold]
fn path_of(way: Option<&Way<'_>>) -> FieldPath {
    let segments = std::iter::successors(way, |way| way.before).map(|way| match way.step {
        Step::Member(name) => Segment::Field(name.to_owned()),
        Step::Item(at) => Segment::Index(at),
    });
    let mut path = FieldPath(segments.collect());
    path.0.reverse();
    path
}

/// Of the fields that decided a finding, the one to point at: in an item of a list if there is one, and then the
/// deepest. The fields that say which object this is mostly just select it, so they come last.
pub fn best_path(paths: impl Iterator<Item = FieldPath>) -> FieldPath {
    let rank = |path: &FieldPath| {
        let is_in_item = path.0.iter().any(|segment| segment.name().is_none());
        std::cmp::Reverse((is_in_item, !is_identity(path), path.0.len()))
    };
    paths.min_by_key(rank).unwrap_or_default()
}

/// Whether the path is that of an object's kind, name or namespace, or of the whole object.
pub fn is_identity(path: &FieldPath) -> bool {
    let name = |at: usize| path.0.get(at).and_then(Segment::name);
    matches!(
        (name(0), name(1)),
        (None | Some("apiVersion" | "kind"), _) | (Some("metadata"), Some("name" | "namespace"))
    )
}
