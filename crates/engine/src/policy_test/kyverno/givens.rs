//! A suite's values and user, which stand in for a cluster.

use porteiro_core::TypeName;
use porteiro_core::value::{MAX_DEPTH, Value};
use porteiro_kyverno::trial::{Givens, Roles};

use super::get;
use super::suite::Suite;

impl Suite {
    /// For a policy and an object, by their names.
    pub fn givens(&self, policy: &str, object: &str) -> Givens {
        let names = |key| get(&self.user, key).items().iter().map(|name| name.text().to_owned()).collect();
        let roles = Roles { roles: names("roles"), cluster_roles: names("clusterRoles") };
        let mut givens = Givens { variables: Value::empty_map(), rule_variables: Value::empty_map(), roles };
        add_variables(&mut givens.variables, get(&self.values, "globalValues"));
        for entry in named(get(&self.values, "policies"), policy) {
            for resource in named(get(entry, "resources"), object) {
                add_variables(&mut givens.variables, get(resource, "values"));
            }
            for rule in get(entry, "rules").items() {
                if let Some(variables) =
                    givens.rule_variables.or_insert(get(rule, "name").text().to_owned(), Value::empty_map)
                {
                    add_variables(variables, get(rule, "values"));
                }
            }
        }
        givens
    }

    /// The resource and the subresource, if the values declare `kind` to be the body of one.
    pub fn parent_of(&self, kind: TypeName<'_>) -> Option<(TypeName<'_>, &str)> {
        let entry = get(&self.values, "subresources")
            .items()
            .iter()
            .find(|entry| get(get(entry, "subresource"), "kind").text() == kind.name)?;
        let [group, version, name] =
            ["group", "version", "name"].map(|key| get(get(entry, "parentResource"), key).text());
        Some((TypeName { group, version, name }, get(get(entry, "subresource"), "name").text().split_once('/')?.1))
    }
}

fn named<'v>(list: &'v Value<'static>, name: &'v str) -> impl Iterator<Item = &'v Value<'static>> {
    list.items().iter().filter(move |entry| get(entry, "name").text() == name)
}

/// The keys are dotted paths, in which a name with a dot is in double quotes.
fn add_variables(variables: &mut Value<'static>, given: &Value<'static>) {
    for (path, value) in given.entries() {
        let mut is_quoted = false;
        let steps = path.splitn(MAX_DEPTH, |letter| {
            is_quoted ^= letter == '"';
            letter == '.' && !is_quoted
        });
        let place = steps
            .map(|step| step.trim_matches('"').to_owned())
            .try_fold(&mut *variables, |owner, step| owner.or_insert(step, Value::empty_map));
        if let Some(place) = place {
            *place = value.clone();
        }
    }
}

pub fn namespaces(values: &Value<'static>) -> impl Iterator<Item = Value<'static>> {
    let labelled = get(values, "namespaceSelector").items().iter().map(|entry| {
        let metadata = Value::from(["name", "labels"].map(|key| (key, get(entry, key).clone())));
        Value::from([("metadata", metadata)])
    });
    get(values, "namespaces").items().iter().cloned().chain(labelled).map(|mut namespace| {
        namespace.set("apiVersion", "v1");
        namespace.set("kind", "Namespace");
        namespace
    })
}
