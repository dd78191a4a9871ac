//! Small kinds that configure a cluster: Namespaces, Nodes, classes, leases, API services and signing requests.

use porteiro_core::syntax::formats::decode_base64;
use porteiro_core::syntax::names::{Validity, dns_1035_label, dns_label, dns_subdomain, label_value, qualified_name};
use porteiro_core::syntax::text::quote;
use porteiro_core::value::Field;
use x509_parser::certification_request::X509CertificationRequest;
use x509_parser::pem::parse_x509_pem;
use x509_parser::prelude::FromDer;

use super::checker::{Checker, PORTS, is_true};
use super::forms::{self, require};
use super::pod::scheduling::{self, TAINT_EFFECTS};
use super::pod::{PREEMPTION_POLICIES, resources};
use super::{endpoints, metadata};

const KEY_USAGES: &[&str] = &[
    "signing",
    "digital signature",
    "content commitment",
    "key encipherment",
    "key agreement",
    "data encipherment",
    "cert sign",
    "crl sign",
    "encipher only",
    "decipher only",
    "any",
    "server auth",
    "client auth",
    "code signing",
    "email protection",
    "s/mime",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "timestamping",
    "ocsp signing",
    "microsoft sgc",
    "netscape sgc",
];

pub fn namespace(check: &mut Checker<'_>, namespace: Field<'_>) {
    let finalizers = namespace.field("spec").field("finalizers");
    check.items_form(finalizers, |name| qualified_name(name).and_then(|()| metadata::standard_finalizer(name)));
}

pub fn node(check: &mut Checker<'_>, node: Field<'_>) {
    let (taints, ranges) = (node.field("spec").field("taints"), node.field("spec").field("podCIDRs"));
    for taint in taints.items() {
        check.required_form(taint.field("key"), qualified_name);
        check.form(taint.field("value"), label_value);
        check.required_one_of(taint.field("effect"), TAINT_EFFECTS);
    }
    let keyed = taints.items().map(|taint| (taint, [taint.field("key").text(), taint.field("effect").text()]));
    check.unique_by(keyed, "key and effect");

    // The older field wins when the two disagree.
    let single = node.field("spec").field("podCIDR");
    check.form(single, forms::cidr);
    if !single.is_set() || ranges.items().next().is_some_and(|first| *first == *single) {
        check.items_form(ranges, forms::cidr);
        endpoints::one_range_per_family(check, ranges);
    }
}

pub fn binding(check: &mut Checker<'_>, binding: Field<'_>) {
    let target = binding.field("target");
    check.one_of(target.field("kind"), &["Node"]);
    check.required(target.field("name"));
}

pub fn component_status(check: &mut Checker<'_>, status: Field<'_>) {
    check.forbidden(status.field("kind"), "a ComponentStatus can only be read; remove the manifest");
}

pub fn lease(check: &mut Checker<'_>, lease: Field<'_>) {
    check.at_least(lease.field("spec").field("leaseDurationSeconds"), 1);
    check.at_least(lease.field("spec").field("leaseTransitions"), 0);
}

pub fn priority_class(check: &mut Checker<'_>, class: Field<'_>) {
    const HIGHEST_FOR_USERS: i64 = 1_000_000_000;
    let name = class.field("metadata").field("name");
    let value = class.field("value");
    check.one_of(class.field("preemptionPolicy"), PREEMPTION_POLICIES);
    let is_built_in = !is_true(class.field("globalDefault"))
        && matches!(
            (name.text(), value.as_i64()),
            ("system-cluster-critical", Some(2_000_000_000)) | ("system-node-critical", Some(2_000_001_000))
        );
    if name.text().starts_with("system-") {
        if !is_built_in {
            check.forbidden(name, "starts with system-, which is reserved for Kubernetes' own classes; rename it");
        }
    } else if value.as_i64() > Some(HIGHEST_FOR_USERS) {
        check.forbidden(value, format!("is reserved for Kubernetes' own classes; use at most {HIGHEST_FOR_USERS}"));
    }
}

pub fn runtime_class(check: &mut Checker<'_>, class: Field<'_>) {
    check.required_form(class.field("handler"), dns_label);
    resources::list(check, class.field("overhead").field("podFixed"), resources::container_resource);
    metadata::labels(check, class.field("scheduling").field("nodeSelector"));
    let tolerations = class.field("scheduling").field("tolerations");
    scheduling::tolerations(check, tolerations);
    let keyed = tolerations
        .items()
        .map(|item| (item, ["key", "operator", "value", "effect"].map(|name| item.field(name).text())));
    check.unique_by(keyed, "key, operator, value and effect");
}

pub fn api_service(check: &mut Checker<'_>, object: Field<'_>) {
    let spec = object.field("spec");
    let [group, version, service] = ["group", "version", "service"].map(|name| spec.field(name));
    derived_name(check, object, version, group);
    check.required_form(version, dns_1035_label);
    check.form(group, dns_subdomain);
    if version.text() != "v1" {
        check.required_by(group, version, "unless the version is the core group's v1");
    }
    check.required_range(spec.field("groupPriorityMinimum"), 1..=20_000);
    check.required_range(spec.field("versionPriority"), 1..=1000);

    let trust = check.at_most_one(spec, &["caBundle", "insecureSkipTLSVerify"]);
    if service.is_set() {
        check.all_required(service, &["namespace", "name"]);
        check.range(service.field("port"), PORTS);
    } else if let Some((_, field)) = trust {
        check.excluded_by(field, service, "without a service");
    }
}

/// The object's name must be `first` and `second`, joined by a dot.
pub fn derived_name(check: &mut Checker<'_>, object: Field<'_>, first: Field<'_>, second: Field<'_>) {
    let name = object.field("metadata").field("name");
    let expected = format!("{}.{}", first.text(), second.text());
    if [name, first].iter().all(|field| field.is_set()) && name.text() != expected {
        let message = format!("must match the name derived from the spec; name it {}", quote(&expected));
        check.invalid(name, message).because_of(first).because_of(second);
    }
    check.excluded_by(
        object.field("metadata").field("generateName"),
        name,
        "on a kind whose name is derived from its spec",
    );
}

pub fn signing_request(check: &mut Checker<'_>, object: Field<'_>) {
    let spec = object.field("spec");
    let (request, usages) = (spec.field("request"), spec.field("usages"));
    if check.required(request) && decode_base64(request.text()).is_some_and(|pem| !is_certificate_request(&pem)) {
        check.invalid(request, "is not a certificate request; give a PEM block of type CERTIFICATE REQUEST, in base64");
    }
    check.required_form(spec.field("signerName"), signer_name);
    check.at_least(spec.field("expirationSeconds"), 600);
    check.required(usages);
    check.items_one_of(usages, KEY_USAGES);
    check.unique(usages.items());
}

fn is_certificate_request(pem: &[u8]) -> bool {
    parse_x509_pem(pem).is_ok_and(|(_, block)| {
        block.label.starts_with("CERTIFICATE") && X509CertificationRequest::from_der(&block.contents).is_ok()
    })
}

fn signer_name(text: &str) -> Validity {
    let (domain, path) = text.split_once('/').unwrap_or_default();
    require(text != "kubernetes.io/legacy-unknown", "is no longer accepted; name the signer")?;
    require(
        forms::domain(domain).is_ok() && path.split('.').all(|part| dns_subdomain(part).is_ok()),
        "must be a lower-case domain and a name, as in example.com/signer",
    )
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn namespaces_nodes_and_leases() {
        assert_cases("Namespace", "", "metadata.name = a.b\nspec.finalizers[0] = mine");
        assert_cases(
            "Node",
            "spec",
            "taints[0].effect = null\ntaints[1] = {key: gpu, effect: NoSchedule}\npodCIDR = a",
        );
        assert_cases("Lease", "spec", "leaseDurationSeconds = 0\nleaseTransitions = -1");
    }

    #[test]
    fn classes() {
        let cases = "
            value = 1000000001
            value = null => ok
            metadata.name = system-mine
            metadata.name = system-node-critical & value = 2000001000 => ok
            preemptionPolicy = Always";
        assert_cases("PriorityClass", "", cases);
        assert_cases(
            "RuntimeClass",
            "",
            "handler = a.b\noverhead.podFixed.cpu = -1\nscheduling.tolerations[0].effect = a",
        );
    }

    #[test]
    fn api_services() {
        let cases = "
            version = v2 => /metadata.name
            groupPriorityMinimum = null
            versionPriority = 1001
            service.name = null
            service = null => insecureSkipTLSVerify
            caBundle = YQ== => insecureSkipTLSVerify";
        assert_cases("APIService", "spec", cases);
    }

    #[test]
    fn signing_requests() {
        let cases = "request = YQ==\nsignerName = mine\nexpirationSeconds = 599\nusages = []\nusages[0] = clientAuth";
        assert_cases("CertificateSigningRequest", "spec", cases);
    }
}
