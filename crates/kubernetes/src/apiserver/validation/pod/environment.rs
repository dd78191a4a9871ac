//! Environment variables, and the downward API that volumes share with them.

use porteiro_core::syntax::names::{Validity, completed, dns_subdomain, qualified_name};
use porteiro_core::value::Field;

use super::super::checker::Checker;
use super::super::forms::{self, require};
use crate::Gate;
use crate::apiserver::resources::is_huge_pages;

const VARIABLE_PATHS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];
const BYTE_DIVISORS: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub fn check(check: &mut Checker<'_>, container: Field<'_>) {
    let is_relaxed = check.platform.has(Gate::RelaxedEnvironmentVariableValidation);
    let variable_name = if is_relaxed { variable_name } else { strict_variable_name };
    for variable in container.field("env").items() {
        check.required_form(variable.field("name"), variable_name);
        if variable.field("valueFrom").is_set() {
            value_source(check, variable);
        }
    }
    for source in container.field("envFrom").items() {
        check.form(source.field("prefix"), variable_name);
        if let Some((_, reference)) = check.choice(source, &["configMapRef", "secretRef"]) {
            // The server checks this name as it does a `generateName`.
            check.required_form(reference.field("name"), |name| {
                dns_subdomain(name).or_else(|_| dns_subdomain(&completed(name)))
            });
        }
    }
}

fn variable_name(text: &str) -> Validity {
    require(text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='), "must be printable ASCII without '='")
}

fn strict_variable_name(text: &str) -> Validity {
    let is_badly_begun =
        text == "." || text.starts_with("..") || text.starts_with(|first: char| first.is_ascii_digit());
    require(
        forms::is_made_of(text, "-._") && !is_badly_begun,
        "must be letters, digits, '-', '.' and '_', not starting with a digit",
    )
}

fn value_source(check: &mut Checker<'_>, variable: Field<'_>) {
    let (source, value) = (variable.field("valueFrom"), variable.field("value"));
    if value.is_set() {
        check.invalid(source, "cannot be used with value; keep one").because_of(value);
    }
    let kinds = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"];
    match check.choice(source, if check.platform.has(Gate::EnvFiles) { &kinds } else { &kinds[..4] }) {
        Some(("fileKeyRef", reference)) => check.all_required(reference, &["volumeName", "path", "key"]),
        Some(("fieldRef", reference)) => field_reference(check, reference, VARIABLE_PATHS),
        Some(("resourceFieldRef", reference)) => resource_reference(check, reference),
        Some((_, reference)) => {
            check.required_form(reference.field("name"), dns_subdomain);
            check.required_form(reference.field("key"), forms::data_key);
        }
        None => {}
    }
}

/// One of `paths`, or a single label or annotation.
pub fn field_reference(check: &mut Checker<'_>, reference: Field<'_>, paths: &[&str]) {
    let path = reference.field("fieldPath");
    let version = reference.field("apiVersion");
    if version.as_str().is_some_and(|version| version != "v1") {
        check
            .invalid(path, "can only be read from the apiVersion v1; set that, or remove apiVersion")
            .because_of(version);
    }
    match path.text().strip_suffix("']").and_then(|subscripted| subscripted.split_once("['")) {
        Some(("metadata.labels", key)) => check.text_form(path, key, qualified_name),
        Some(("metadata.annotations", key)) => check.text_form(path, key, forms::any_case_qualified_name),
        // An old name that is still converted.
        None if path.text() == "spec.host" && paths.contains(&"spec.nodeName") => {}
        _ => check.required_one_of(path, paths),
    }
}

pub fn resource_reference(check: &mut Checker<'_>, reference: Field<'_>) {
    let (resource, divisor) = (reference.field("resource"), reference.field("divisor"));
    let (list, name) = resource.text().split_once('.').unwrap_or_default();
    if !(matches!(list, "limits" | "requests") && is_huge_pages(name)) {
        check.required_one_of(resource, RESOURCES);
    }
    if divisor.text() != "0" && !resource.is_unknown() {
        check.one_of(divisor, if name == "cpu" { &["1m", "1"] } else { BYTE_DIVISORS });
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn environment() {
        let cases = r#"
            env[0].name = '1 my.var' => ok
            env[0].name = A=B
            env[0].name = POD => ok
            env[0].valueFrom = {fieldRef: {fieldPath: metadata.name}}
            env[1].value = '' => ok
            env[1].valueFrom = {}
            env[1].valueFrom.fieldRef.fieldPath = metadata.labels
            env[1].valueFrom.fieldRef.fieldPath = "metadata.labels['app']" => ok
            env[1].valueFrom.fieldRef.fieldPath = "metadata.labels['a b']"
            env[1].valueFrom.fieldRef.apiVersion = v2 => env[1].valueFrom.fieldRef.fieldPath
            env[2].valueFrom.resourceFieldRef.resource = limits.gpu
            env[2].valueFrom.resourceFieldRef.resource = limits.hugepages-2Mi => ok
            env[2].valueFrom.resourceFieldRef.divisor = 1m
            env[3].valueFrom.secretKeyRef.key = a/b
            env[3].valueFrom.secretKeyRef.name = null
            envFrom[0] = {prefix: A}
            envFrom[0].configMapRef.name = Web"#;
        assert_cases("Pod", "spec.containers[0]", cases);
    }
}
