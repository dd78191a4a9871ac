//! Dynamic resource allocation: DeviceClasses, ResourceClaims and their templates.

use porteiro_core::syntax::names::{Validity, dns_label, dns_subdomain, qualified_name};
use porteiro_core::value::Field;

use super::checker::{Checker, Names, each};
use super::forms::{self, require};
use super::{expressions, metadata};

/// The limit on each list here.
const MAX_ITEMS: usize = 32;

/// Of a device's taint. The last came with 1.35.
const EFFECTS: [&str; 3] = ["NoSchedule", "NoExecute", "None"];

pub fn device_class(check: &mut Checker<'_>, class: Field<'_>) {
    selectors(check, class.field("spec").field("selectors"));
    configurations(check, class.field("spec").field("config"));
}

pub fn claim_template(check: &mut Checker<'_>, template: Field<'_>) {
    metadata::claim_template(check, template.field("spec").field("metadata"));
    claim(check, template.field("spec"));
}

pub fn claim(check: &mut Checker<'_>, claim: Field<'_>) {
    let devices = claim.field("spec").field("devices");
    let [requests, constraints, config] = ["requests", "constraints", "config"].map(|name| devices.field(name));
    named_list(check, requests, MAX_ITEMS);
    for request in requests.items() {
        match check.choice(request, &["exactly", "firstAvailable"]) {
            Some(("exactly", exact)) => device_request(check, exact),
            Some((_, alternatives)) => {
                named_list(check, alternatives, 8);
                alternatives.items().for_each(|alternative| device_request(check, alternative));
            }
            None => {}
        }
    }
    check.at_most(constraints, MAX_ITEMS);
    for constraint in constraints.items() {
        let [matching, distinct] = ["matchAttribute", "distinctAttribute"].map(|name| constraint.field(name));
        if !distinct.is_set() {
            check.required_by(matching, distinct, "unless there is a distinctAttribute");
        }
        check.form(if matching.is_set() { matching } else { distinct }, attribute_name);
    }
    configurations(check, config);

    let names = Names::of(&[requests]);
    for references in each(constraints, "requests").chain(each(config, "requests")) {
        check.unique(references.items());
        for reference in references.items() {
            match reference.text().split_once('/') {
                None => check.refers_to(reference, &names, "requests"),
                // The rest names one of the request's alternatives.
                Some((request, _)) if names.lacks(request) => {
                    check.invalid(reference, "does not start with the name of one of the requests; correct it");
                }
                Some(_) => {}
            }
        }
    }
}

fn attribute_name(text: &str) -> Validity {
    let (domain, name) = text.split_once('/').unwrap_or_default();
    require(
        forms::driver_name(domain).is_ok() && expressions::identifier(name).is_ok() && name.len() <= 32,
        "must be a domain, '/' and a C identifier of at most 32 characters, as in gpu.example.com/model",
    )
}

fn named_list(check: &mut Checker<'_>, list: Field<'_>, max: usize) {
    check.at_most(list, max);
    check.unique(each(list, "name"));
    each(list, "name").for_each(|name| check.required_form(name, dns_label));
}

fn device_request(check: &mut Checker<'_>, request: Field<'_>) {
    let (mode, count) = (request.field("allocationMode"), request.field("count"));
    check.required_form(request.field("deviceClassName"), dns_subdomain);
    selectors(check, request.field("selectors"));
    check.one_of(mode, &["ExactCount", "All"]);
    check.belongs_to(count, mode, "ExactCount");
    check.at_least(count, 1);
    for toleration in request.field("tolerations").items() {
        let operator = toleration.field("operator");
        check.form(toleration.field("key"), qualified_name);
        check.one_of(operator, &["Equal", "Exists"]);
        check.one_of(toleration.field("effect"), if check.platform.minor() >= 35 { &EFFECTS } else { &EFFECTS[..2] });
        if operator.text() == "Exists" {
            check.excluded_by(toleration.field("value"), operator, "with Exists");
        }
    }
}

fn selectors(check: &mut Checker<'_>, selectors: Field<'_>) {
    check.at_most(selectors, MAX_ITEMS);
    for cel in each(selectors, "cel") {
        expressions::device_selector(check, cel.field("expression"));
        check.at_most(cel.field("expression"), 10 * 1024);
    }
}

fn configurations(check: &mut Checker<'_>, configurations: Field<'_>) {
    check.at_most(configurations, MAX_ITEMS);
    for opaque in each(configurations, "opaque") {
        check.required_form(opaque.field("driver"), forms::driver_name);
        let parameters = opaque.field("parameters");
        if check.required(parameters) && parameters.as_map().is_none() {
            check.invalid(parameters, "must be a JSON object; write the parameters as keys with values");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn devices() {
        let cases = "
            requests[0] = {name: gpu}
            requests[0].name = GPU
            requests[0].exactly.deviceClassName = null
            requests[0].exactly.allocationMode = All => requests[0].exactly.count
            requests[0].exactly.tolerations[0].operator = In
            constraints[0].matchAttribute = null
            constraints[0].matchAttribute = model
            constraints[0].matchAttribute = example.com/my-model
            constraints[0] = {distinctAttribute: example.com/_model2} => ok
            constraints[0].distinctAttribute = model => ok
            requests[0].exactly.tolerations[0].operator = Exists & requests[0].exactly.tolerations[0].value = a
            requests[0].exactly.tolerations[0].effect = PreferNoSchedule
            constraints[0].requests[0] = other/a
            constraints[0].requests[0] = other";
        assert_cases("ResourceClaim", "spec.devices", cases);
        assert_cases("ResourceClaimTemplate", "spec", "metadata.name = a\nspec.devices.requests[0].exactly.count = -1");
        assert_cases("DeviceClass", "spec.config[0].opaque", "parameters = null\nparameters = [1]");
    }

    #[test]
    fn selectors() {
        let cases = r#"
            expression = ''
            expression = device.driver
            expression = device.drivers == ''
            expression = "device.capacity['example.com'].memory > 1"
            expression = "device.capacity['example.com'].memory.isLessThan(quantity('1Gi'))" => ok
            expression = "device.attributes['example.com'].healthy" => ok
            expression = "cel.bind(a, device.attributes['example.com'], a.healthy)" => ok"#;
        assert_cases("DeviceClass", "spec.selectors[0].cel", cases);
    }
}
