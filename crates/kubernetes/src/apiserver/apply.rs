//! What `kubectl apply` makes of a manifest and the object that a cluster holds:
//! <https://kubernetes.io/docs/tasks/manage-kubernetes-objects/declarative-config/#merge-patch-calculation>.

use std::collections::{HashMap, VecDeque};

use porteiro_core::value::{NULL, Value, parse_json};

use super::edit::remove_path;
use super::prepare::is_exported;
use super::validation::fixed_fields;
use crate::catalog::Resource;
use crate::schema::{ListType, Schema};

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The unions, of which kubectl keeps only the members that the manifest has (`retainKeys`).
const UNIONS: [&str; 3] = ["strategy", "volumes", "resourceClaims"];

/// What the server gives a Service.
const ALLOCATED: [&str; 5] =
    ["spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ipFamilyPolicy", "spec.healthCheckNodePort"];

/// The manifest that was applied before: kubectl's record of it, or `base` if that is a manifest, or else a guess.
pub fn last_applied<'v>(resource: &Resource, base: &'v Value<'v>) -> Value<'v> {
    if let Ok(recorded) = parse_json(base.at(&["metadata", "annotations", LAST_APPLIED]).text()) {
        return recorded;
    }
    if !is_exported(base) {
        return base.borrowed();
    }
    if !resource.is_builtin() {
        return Value::Null;
    }
    // Helm and Flux keep their record elsewhere. They are taken to own all that it is safe to remove.
    let mut owned = base.borrowed();
    owned.remove("metadata");
    fixed_fields(&resource.kind).chain(ALLOCATED).for_each(|path| remove_path(&mut owned, path));
    owned
}

/// `stored` with the fields of `manifest`, and without those that only `previous` has.
pub fn apply<'v>(resource: &Resource, previous: &Value<'_>, stored: &Value<'v>, manifest: &Value<'v>) -> Value<'v> {
    // A custom resource gets a JSON merge patch, which replaces every list.
    let schema = Some(resource.schema()).filter(|_| resource.is_builtin());
    Sides { previous, stored, manifest }.merge(schema, false)
}

struct Sides<'s, 'v> {
    previous: &'s Value<'s>,
    stored: &'s Value<'v>,
    manifest: &'s Value<'v>,
}

impl<'v> Sides<'_, 'v> {
    fn merge(&self, schema: Option<&Schema>, is_union: bool) -> Value<'v> {
        match (self.stored, self.manifest, schema.map(|schema| &schema.list_type)) {
            (Value::Map(_), Value::Map(_), _) => self.merge_members(schema, is_union && self.previous != self.manifest),
            (Value::List(_), Value::List(_), Some(ListType::Map(keys))) => {
                let item = schema.and_then(Schema::item);
                self.merge_items(item, is_union, |value| key_of(item, keys, value))
            }
            (Value::List(_), Value::List(_), Some(ListType::Set)) => {
                self.merge_items(None, false, |value| value.to_string())
            }
            _ => self.manifest.clone(),
        }
    }

    fn merge_members(&self, schema: Option<&Schema>, drops_others: bool) -> Value<'v> {
        let mut merged = self.manifest.clone();
        for (name, stored) in self.stored.entries() {
            let previous = self.previous.get(name);
            match self.manifest.as_map().and_then(|members| members.get(name)) {
                Some(manifest) => {
                    let member = schema.and_then(|schema| schema.member(name));
                    merged.set(
                        name.to_owned(),
                        Sides { previous, stored, manifest }.merge(member, UNIONS.contains(&name)),
                    );
                }
                None if previous.is_null() && !drops_others => merged.set(name.to_owned(), stored.clone()),
                None => {}
            }
        }
        merged
    }

    /// The manifest's items in its order. One that another writer has added stays before the item that followed it.
    fn merge_items(&self, schema: Option<&Schema>, is_union: bool, key: impl Fn(&Value<'_>) -> String) -> Value<'v> {
        let mut previous: HashMap<String, VecDeque<&Value<'_>>> = HashMap::new();
        for item in self.previous.items() {
            previous.entry(key(item)).or_default().push_back(item);
        }
        let mut positions: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (at, item) in self.manifest.items().iter().enumerate() {
            positions.entry(key(item)).or_default().push_back(at);
        }
        let mut slots: Vec<Vec<Value<'v>>> = self.manifest.items().iter().map(|item| vec![item.clone()]).collect();
        let mut others = Vec::new();
        for stored in self.stored.items() {
            let key = key(stored);
            match positions.get_mut(&key).and_then(VecDeque::pop_front) {
                Some(at) => {
                    let sides = Sides {
                        previous: previous.get_mut(&key).and_then(VecDeque::pop_front).unwrap_or(&NULL),
                        stored,
                        manifest: &self.manifest.items()[at],
                    };
                    others.push(sides.merge(schema, is_union));
                    slots[at] = std::mem::take(&mut others);
                }
                None if !previous.contains_key(&key) => others.push(stored.clone()),
                None => {}
            }
        }
        Value::List(slots.into_iter().flatten().chain(others).collect())
    }
}

/// What tells an item of a keyed list from the others. A key that is left out has its default.
pub fn key_of(item_schema: Option<&Schema>, keys: &[String], item: &Value<'_>) -> String {
    let part = |key: &String| {
        let default = item_schema.and_then(|schema| schema.member(key)?.default.as_ref());
        let value = item.get(key);
        default.filter(|_| value.is_null() || value.as_str() == Some("")).unwrap_or(value).to_string()
    };
    keys.iter().map(part).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use porteiro_core::testing::seeded;
    use porteiro_input::testing::yaml;
    use proptest::prelude::*;

    use super::*;
    use crate::apiserver::testing::resource_of;

    fn pod(containers: &str) -> Value<'static> {
        yaml(&format!("{{apiVersion: v1, kind: Pod, spec: {{containers: {containers}}}}}"))
    }

    #[test]
    fn what_others_wrote_stays_and_what_the_manifest_drops_goes() {
        let previous = pod("[{name: a, tty: true}, {name: b}]");
        let stored = pod("[{name: proxy}, {name: a, tty: true, imagePullPolicy: Always}, {name: b}, {name: log}]");
        let merged = apply(resource_of(&stored), &previous, &stored, &pod("[{name: c}, {name: a, stdin: true}]"));
        assert_eq!(
            merged,
            pod("[{name: c}, {name: proxy}, {name: a, stdin: true, imagePullPolicy: Always}, {name: log}]")
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn with_no_other_writer_the_result_is_the_manifest(
            [old, new] in proptest::array::uniform2(proptest::collection::vec("name: [a-c](, tty: true)?(, args: \\[[xy]\\])?", 0..4)),
        ) {
            let [old, new] = [old, new].map(|items| pod(&format!("[{}]", items.iter().map(|item| format!("{{{item}}},")).collect::<String>())));
            prop_assert_eq!(apply(resource_of(&old), &old, &old, &new), new);
        }
    }
}
