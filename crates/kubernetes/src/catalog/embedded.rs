//! The catalog in the binary.

use std::borrow::Cow;
use std::sync::Arc;

use super::resource::{Resource, Shape};

/// One line per resource; `data/README.md` describes the columns.
const SOURCE: &str = include_str!("../../data/catalog.tsv");

/// The `source` of resources that Kubernetes serves but that are not accepted by default.
pub const SERVED_ONLY: &str = "kubernetes";

pub fn resources() -> impl Iterator<Item = Resource> {
    SOURCE.lines().filter_map(|line| {
        let mut columns = line.splitn(7, '\t');
        let [source, group, version, kind, plural, scope, shape] = std::array::from_fn(|_| columns.next());
        let source = source?;
        let shape = shape?;
        Some(Resource {
            group: group?.into(),
            version: version?.into(),
            kind: kind?.into(),
            plural: plural?.into(),
            namespaced: scope? == "Namespaced",
            is_scope_known: true,
            source,
            accepted: source != SERVED_ONLY,
            // The table has no such column. Velero's kinds have no status subresource. The others are assumed
            // to have one, since dropping a `status` cannot cause a false denial.
            has_status_subresource: source != "velero",
            replicas_path: None,
            deprecation_warning: None,
            shape: if shape.starts_with('{') {
                Shape::Custom(Cow::Borrowed(shape), Arc::default())
            } else {
                Shape::Builtin(shape)
            },
        })
    })
}
