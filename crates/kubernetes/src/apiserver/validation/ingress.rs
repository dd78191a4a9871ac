//! Ingresses and their classes.

use porteiro_core::syntax::address::parse_ip;
use porteiro_core::syntax::names::{Validity, dns_label, dns_subdomain};
use porteiro_core::value::Field;

use super::checker::{Checker, PORTS};
use super::forms::{self, require};

pub fn ingress(check: &mut Checker<'_>, ingress: Field<'_>) {
    let spec = ingress.field("spec");
    let [rules, fallback, class] = ["rules", "defaultBackend", "ingressClassName"].map(|name| spec.field(name));
    if fallback.is_set() {
        backend(check, fallback);
    } else if !rules.is_set() {
        check.missing(spec, "routes nothing; set rules or defaultBackend");
    }
    for rule in rules.items() {
        check.form(rule.field("host"), |host| {
            require(parse_ip(host).is_none(), "is an IP address; use a DNS name, or no host")?;
            forms::wildcard_host(host)
        });
        let paths = rule.field("http").field("paths");
        if rule.field("http").is_set() && check.required(paths) {
            paths.items().for_each(|path| route(check, path));
        }
    }
    for tls in spec.field("tls").items() {
        check.items_form(tls.field("hosts"), forms::wildcard_host);
        check.form(tls.field("secretName"), dns_subdomain);
    }

    check.form(class, dns_subdomain);
    let annotated = ingress.field("metadata").field("annotations").field("kubernetes.io/ingress.class");
    if annotated.is_set() && class.is_set() && *annotated != *class {
        check.invalid(annotated, "differs from ingressClassName; remove the annotation").because_of(class);
    }
}

fn route(check: &mut Checker<'_>, route: Field<'_>) {
    let (kind, path) = (route.field("pathType"), route.field("path"));
    check.required_one_of(kind, &["Prefix", "Exact", "ImplementationSpecific"]);
    if matches!(kind.text(), "Prefix" | "Exact") {
        check.required_form(path, literal_path);
    } else {
        check.form(path, forms::absolute_path);
    }
    backend(check, route.field("backend"));
}

fn literal_path(text: &str) -> Validity {
    forms::absolute_path(text)?;
    let has_dots = text.split('/').any(|part| matches!(part, "." | ".."));
    require(
        !has_dots && !["//", "%2f", "%2F"].iter().any(|sequence| text.contains(sequence)),
        "may not contain '//' or '%2F', or have '.' or '..' as a part",
    )
}

fn backend(check: &mut Checker<'_>, backend: Field<'_>) {
    match check.choice(backend, &["service", "resource"]) {
        Some(("service", service)) => {
            let port = service.field("port");
            check.required_form(service.field("name"), super::service::name_form(check.platform));
            check.choice(port, &["number", "name"]);
            check.range(port.field("number"), PORTS);
            check.form(port.field("name"), forms::port_name);
        }
        Some((_, resource)) => reference(check, resource),
        None => {}
    }
}

fn reference(check: &mut Checker<'_>, reference: Field<'_>) {
    check.form(reference.field("apiGroup"), dns_subdomain);
    check.required_form(reference.field("kind"), forms::path_segment);
    check.required_form(reference.field("name"), forms::path_segment);
}

pub fn ingress_class(check: &mut Checker<'_>, class: Field<'_>) {
    let (controller, parameters) = (class.field("spec").field("controller"), class.field("spec").field("parameters"));
    check.required_form(controller, forms::domain_and_path);
    check.at_most(controller, 250);
    if parameters.is_set() {
        let (scope, namespace) = (parameters.field("scope"), parameters.field("namespace"));
        reference(check, parameters);
        check.one_of(scope, &["Cluster", "Namespace"]);
        check.belongs_to(namespace, scope, "Namespace");
        check.form(namespace, dns_label);
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn ingresses() {
        let cases = "
            /spec = {}
            rules[0].host = 10.0.0.1
            rules[0].host = '*'
            rules[0].host = '' => ok
            rules[0].http.paths = []
            tls[0].hosts[0] = ''
            tls[0].secretName = A
            ingressClassName = ''
            /metadata.annotations[kubernetes.io/ingress.class] = other
            defaultBackend.resource.apiGroup = ''";
        assert_cases("Ingress", "spec", cases);
        let cases = "
            pathType = null
            path = api
            path = null
            path = /a//b
            path = null & pathType = ImplementationSpecific => ok
            backend = {}
            backend.service.name = 1st
            backend.service.port = {name: http, number: 80}
            backend.service.port = {name: http, number: 0} => ok";
        assert_cases("Ingress", "spec.rules[0].http.paths[0]", cases);
    }

    #[test]
    fn classes() {
        let cases = "controller = nginx\nparameters.namespace = null\nparameters.scope = null => parameters.namespace";
        assert_cases("IngressClass", "spec", cases);
    }
}
