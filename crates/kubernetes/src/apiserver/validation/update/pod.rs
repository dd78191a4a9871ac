//! Updates of Pods.

use porteiro_core::value::{Field, Value};

use super::change::{Change, Updater};

const WAY_OUT: &str = "most of a Pod is fixed, so delete it and create it again, or let a Deployment do that";

/// These have rules of their own, or none.
const MUTABLE: [&str; 7] = [
    "containers.image",
    "initContainers.image",
    "activeDeadlineSeconds",
    "tolerations",
    "schedulingGates",
    "nodeSelector",
    "affinity.nodeAffinity",
];

/// The admission plugin that adds tolerations of these runs on updates too.
const DEFAULT_TOLERATIONS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";

pub fn pod(update: &mut Updater<'_, '_>) {
    let spec = update.object.field("spec");
    update.fixed_except(spec, &MUTABLE, WAY_OUT);

    let deadline = spec.field("activeDeadlineSeconds");
    if deadline.old.as_i64().is_some_and(|old| deadline.new.as_i64().is_none_or(|new| new > old)) {
        update.fixed(deadline, "it can only be lowered");
    }
    tolerations(update, spec.field("tolerations"));
    let gates = spec.field("schedulingGates");
    if gates.new.items().any(|gate| !gates.old.items().contains(&gate)) {
        update.fixed(gates, "gates can only be removed");
    }
    placement(update, spec);

    let annotations = update.object.at("metadata.annotations");
    let keys = annotations.old.entries().chain(annotations.new.value().entries()).map(|(key, _)| key);
    let mut fixed: Vec<&str> =
        keys.filter(|key| key.starts_with(APP_ARMOR) || *key == "kubernetes.io/config.mirror").collect();
    fixed.sort_unstable();
    fixed.dedup();
    fixed.into_iter().for_each(|key| update.fixed(annotations.field(key), WAY_OUT));
}

fn tolerations<'v>(update: &mut Updater<'_, 'v>, tolerations: Change<'v>) {
    let is_same = |old: &Value<'_>, new: Field<'_>| {
        ["key", "operator", "value", "effect"].iter().all(|name| old.get(name) == new.get(name))
    };
    let is_kept = |old: &Value<'_>| {
        DEFAULT_TOLERATIONS.contains(&old.get("key").text()) || tolerations.new.items().any(|new| is_same(old, new))
    };
    if !tolerations.old.items().iter().all(is_kept) {
        update.fixed(tolerations, "keep each toleration; only new ones and tolerationSeconds are allowed");
    }
}

/// A Pod that waits at a scheduling gate may narrow its choice of nodes.
fn placement<'v>(update: &mut Updater<'_, 'v>, spec: Change<'v>) {
    let (selector, affinity) = (spec.field("nodeSelector"), spec.at("affinity.nodeAffinity"));
    if spec.old.get("schedulingGates").is_null() {
        update.fixed(selector, WAY_OUT);
        return update.fixed(affinity, WAY_OUT);
    }
    let way_out = "a gated Pod can only add requirements";
    selector.old.entries().for_each(|(key, _)| update.fixed(selector.field(key), way_out));
    let terms = affinity.at("requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    let narrows = |(new, old): (Field<'_>, &Value<'_>)| {
        ["matchExpressions", "matchFields"].iter().all(|list| new.get(list).items().starts_with(old.get(list).items()))
    };
    let is_narrower =
        terms.new.items().len() == terms.old.items().len() && terms.new.items().zip(terms.old.items()).all(narrows);
    if !terms.old.is_null() && !is_narrower {
        update.fixed(terms, way_out);
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_updates;

    #[test]
    fn pods() {
        assert_updates(
            "Pod",
            "spec",
            "
            /spec = {containers: [{name: a, image: a:1}]} -> containers[0].image = a:latest => ok
            containers[0].workingDir = /other
            serviceAccountName = null -> serviceAccountName = default => ok
            activeDeadlineSeconds = 9 -> activeDeadlineSeconds = 8 => ok
            activeDeadlineSeconds = 9 -> activeDeadlineSeconds = 10
            tolerations = [{operator: Exists}] -> tolerations[1] = {key: a} => ok
            tolerations = [{operator: Exists}] -> tolerations = null
            schedulingGates = null -> nodeSelector.new = a
            schedulingGates = [{name: a}] -> nodeSelector.new = a => ok
            schedulingGates = [{name: a}] -> schedulingGates[0].name = b",
        );
    }
}
