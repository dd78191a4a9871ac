//! An object's members, in document order.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

use super::Value;

/// Up to this many members, a scan beats hashing. Past it, an index keeps lookups from going quadratic.
const SCAN_LIMIT: usize = 48;

#[derive(Clone, Debug, Default)]
pub struct Map<'a> {
    entries: Vec<(Cow<'a, str>, Value<'a>)>,
    index: Option<Box<Index>>,
}

#[derive(Clone, Debug, Default)]
struct Index {
    hasher: RandomState,
    positions: HashTable<u32>,
}

impl<'a> Map<'a> {
    pub fn with_capacity(capacity: usize) -> Self {
        Map { entries: Vec::with_capacity(capacity), index: None }
    }

    pub(super) fn from_distinct(entries: Vec<(Cow<'a, str>, Value<'a>)>) -> Self {
        let mut map = Map { entries, index: None };
        map.extend_index();
        map
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.position(key).map(|at| &self.entries[at].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value<'a>> {
        self.position(key).map(|at| &mut self.entries[at].1)
    }

    /// The member at `position` in document order.
    pub fn entry(&self, position: usize) -> Option<(&str, &Value<'a>)> {
        self.entries.get(position).map(|(key, value)| (&**key, value))
    }

    /// Sets a member and returns the value that it had.
    pub fn insert(&mut self, key: Cow<'a, str>, value: Value<'a>) -> Option<Value<'a>> {
        match self.position(&key) {
            Some(at) => Some(std::mem::replace(&mut self.entries[at].1, value)),
            None => {
                self.push(key, value);
                None
            }
        }
    }

    /// The member `key`, added as null if it is absent.
    pub fn slot(&mut self, key: Cow<'a, str>) -> &mut Value<'a> {
        let at = self.position(&key).unwrap_or_else(|| {
            // A default goes into every item of a list, and a vector would grow to four members at once.
            if self.len() < 2 {
                self.entries.reserve_exact(1);
            }
            self.push(key, Value::Null)
        });
        &mut self.entries[at].1
    }

    pub fn remove(&mut self, key: &str) -> Option<Value<'a>> {
        let (_, value) = self.entries.remove(self.position(key)?);
        self.rebuild_index();
        Some(value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Value<'a>) -> bool) {
        let before = self.len();
        self.entries.retain_mut(|(key, value)| keep(key, value));
        if self.len() != before {
            self.rebuild_index();
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value<'a>)> + Clone {
        self.entries.iter().map(|(key, value)| (&**key, value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Value<'a>)> {
        self.entries.iter_mut().map(|(key, value)| (&**key, value))
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        match &self.index {
            // Comparing the last byte first spares most calls of memcmp.
            None => self.entries.iter().position(|(name, _)| {
                name.len() == key.len() && name.as_bytes().last() == key.as_bytes().last() && name == key
            }),
            Some(index) => {
                let is_key = |&at: &u32| self.entries[at as usize].0 == key;
                index.positions.find(index.hasher.hash_one(key), is_key).map(|&at| at as usize)
            }
        }
    }

    #[inline]
    fn push(&mut self, key: Cow<'a, str>, value: Value<'a>) -> usize {
        self.entries.push((key, value));
        self.extend_index();
        self.entries.len() - 1
    }

    fn rebuild_index(&mut self) {
        self.index = None;
        self.extend_index();
    }

    #[inline]
    fn extend_index(&mut self) {
        if self.entries.len() <= SCAN_LIMIT {
            return;
        }
        let Index { hasher, positions } = &mut **self.index.get_or_insert_default();
        let hash = |at: &u32| hasher.hash_one(&*self.entries[*at as usize].0);
        if positions.is_empty() {
            positions.reserve(self.entries.capacity(), hash);
        }
        for at in positions.len() as u32..self.entries.len() as u32 {
            positions.insert_unique(hash(&at), at, hash);
        }
    }
}

/// Of two members with one key, the later wins.
impl<'a> FromIterator<(Cow<'a, str>, Value<'a>)> for Map<'a> {
    fn from_iter<I: IntoIterator<Item = (Cow<'a, str>, Value<'a>)>>(members: I) -> Self {
        let members = members.into_iter();
        let mut map = Map::with_capacity(members.size_hint().0);
        for (key, value) in members {
            map.insert(key, value);
        }
        map
    }
}

impl<'a> IntoIterator for Map<'a> {
    type Item = (Cow<'a, str>, Value<'a>);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}
