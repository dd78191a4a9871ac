//! CustomResourceDefinitions themselves.

mod cost;
mod lists;
mod rules;
mod structural;

use porteiro_core::syntax::names::{Validity, dns_1035_label};
use porteiro_core::value::Field;

use super::checker::{Checker, each, is_true};
use super::forms::{self, require};
use super::{cluster, webhooks};

const COLUMN_FORMATS: &[&str] = &["int32", "int64", "float", "double", "byte", "date", "date-time", "password"];

pub fn definition(check: &mut Checker<'_>, crd: Field<'_>) {
    let spec = crd.field("spec");
    let (group, versions) = (spec.field("group"), spec.field("versions"));
    cluster::derived_name(check, crd, spec.field("names").field("plural"), group);
    check.required_form(group, forms::domain);
    approval(check, crd);
    check.required_one_of(spec.field("scope"), &["Namespaced", "Cluster"]);
    names(check, spec.field("names"));
    conversion(check, spec.field("conversion"));
    if spec.field("preserveUnknownFields").is_set() {
        let message = "cannot be true; set x-kubernetes-preserve-unknown-fields in each version's schema instead";
        check.invalid(spec.field("preserveUnknownFields"), message);
    }

    check.unique(each(versions, "name"));
    versions.items().for_each(|item| version(check, item));
    let stored = each(versions, "storage").filter(|flag| is_true(*flag)).count();
    if stored != 1 {
        check.invalid(versions, format!("has {stored} storage versions; set storage to true on exactly one"));
    }
}

/// Kubernetes' own domains need its API reviewers' consent.
fn approval(check: &mut Checker<'_>, crd: Field<'_>) {
    let group = crd.field("spec").field("group");
    let is_under =
        |domain| group.text().strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let annotation = crd.field("metadata").field("annotations").field("api-approved.kubernetes.io");
    if (is_under("k8s.io") || is_under("kubernetes.io"))
        && check.required_by(annotation, group, "for a group under k8s.io or kubernetes.io")
    {
        check.form(annotation, |text| {
            require(text.starts_with("unapproved") || text.contains("://"), "must be a URL, or start with unapproved")
        });
    }
}

fn names(check: &mut Checker<'_>, names: Field<'_>) {
    let (kind, list_kind) = (names.field("kind"), names.field("listKind"));
    check.required_form(names.field("plural"), dns_1035_label);
    check.required_form(kind, forms::kind_name);
    if !kind.is_unknown() {
        check.form(names.field("singular"), dns_1035_label);
        check.form(list_kind, forms::kind_name);
    }
    check.items_form(names.field("shortNames"), dns_1035_label);
    check.items_form(names.field("categories"), dns_1035_label);
    if kind.is_set() && *kind == *list_kind {
        check.invalid(list_kind, "is the same as kind; remove it, or end it with List");
    }
}

fn conversion(check: &mut Checker<'_>, conversion: Field<'_>) {
    let (strategy, webhook) = (conversion.field("strategy"), conversion.field("webhook"));
    check.required_one_of(strategy, &["None", "Webhook"]);
    let (client, versions) = (webhook.field("clientConfig"), webhook.field("conversionReviewVersions"));
    if strategy.text() == "Webhook" {
        webhooks::client(check, client);
        webhooks::review_versions(check, versions);
    } else if client.is_set() || versions.items().len() > 0 {
        check.excluded_by(webhook, strategy, "unless the strategy is Webhook");
    }
}

fn version(check: &mut Checker<'_>, version: Field<'_>) {
    let (warning, deprecated) = (version.field("deprecationWarning"), version.field("deprecated"));
    check.required_form(version.field("name"), dns_1035_label);
    check.at_most(warning, 256);
    check.form(warning, |text| {
        require(!text.is_empty() && !text.contains(char::is_control), "must be one line of text")
    });
    if !deprecated.is_set() {
        check.excluded_by(warning, deprecated, "unless deprecated is true");
    }

    let (schema, subresources) = (version.field("schema").field("openAPIV3Schema"), version.field("subresources"));
    if check.required(schema) {
        structural::root(check, schema, subresources.field("status"));
        cost::check(check, schema);
    }
    scale(check, subresources.field("scale"));
    for column in version.field("additionalPrinterColumns").items() {
        check.required(column.field("name"));
        check.required_one_of(column.field("type"), &["string", "integer", "number", "boolean", "date"]);
        check.one_of(column.field("format"), COLUMN_FORMATS);
        check.required_form(column.field("jsonPath"), json_path);
    }
    selectable_fields(check, version.field("selectableFields"), schema);
}

fn json_path(text: &str) -> Validity {
    require(text.starts_with('.'), "must start with '.', as in .spec.size")
}

fn scale(check: &mut Checker<'_>, scale: Field<'_>) {
    if !scale.is_set() {
        return;
    }
    check.required_form(scale.field("specReplicasPath"), |path| {
        require(path.starts_with(".spec."), "must start with .spec.")
    });
    check.required_form(scale.field("statusReplicasPath"), |path| {
        require(path.starts_with(".status."), "must start with .status.")
    });
    check.form(scale.field("labelSelectorPath"), |path| {
        require(path.starts_with(".spec.") || path.starts_with(".status."), "must start with .spec. or .status.")
    });
}

fn selectable_fields(check: &mut Checker<'_>, fields: Field<'_>, schema: Field<'_>) {
    check.at_most(fields, 8);
    check.unique(each(fields, "jsonPath"));
    for path in each(fields, "jsonPath") {
        check.required_form(path, json_path);
        let Some(names) = path.text().strip_prefix('.') else { continue };
        let target = names.split('.').fold(schema, |parent, name| {
            let property = parent.field("properties").field(name);
            if property.is_set() { property } else { parent.field("additionalProperties") }
        });
        let is_scalar = matches!(target.field("type").text(), "string" | "integer" | "boolean");
        if !is_scalar || names.starts_with("metadata.") {
            let message = "must lead to a string, integer or boolean of the schema, outside metadata; correct it";
            check.invalid(path, message).because_of(target.field("type"));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn definitions() {
        let cases = "
            names.plural = gadgets => /metadata.name
            group = example
            group = a.k8s.io & /metadata.name = widgets.a.k8s.io => /metadata.annotations[api-approved.kubernetes.io]
            group = x-k8s.io & /metadata.name = widgets.x-k8s.io => ok
            scope = Namespace
            names.kind = My_Widget
            names.shortNames[0] = WD
            names.listKind = Widget
            preserveUnknownFields = true
            preserveUnknownFields = false => ok
            conversion = {strategy: Webhook} => conversion.webhook.clientConfig
            conversion.webhook = {conversionReviewVersions: [v1]}
            conversion = {strategy: None, webhook: {clientConfig: {url: ''}}} => conversion.webhook
            versions[0].storage = false => versions
            versions[1].storage = true => versions
            versions[1].name = v1
            versions[1].schema = null => versions[1].schema.openAPIV3Schema
            versions[0].deprecationWarning = old
            versions[0].subresources.scale.specReplicasPath = .status.size
            versions[0].additionalPrinterColumns[0].type = object
            versions[0].additionalPrinterColumns[0].jsonPath = spec.size
            versions[0].selectableFields[0].jsonPath = .spec.tags";
        assert_cases("CustomResourceDefinition", "spec", cases);
    }
}
