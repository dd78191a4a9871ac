//! Pods, and the templates that workloads make them from.

mod annotations;
mod containers;
mod environment;
mod operating_system;
mod probes;
pub mod resources;
pub mod scheduling;
mod security;
mod volumes;

use porteiro_core::syntax::names::{Validity, dns_label, dns_subdomain, qualified_name};
use porteiro_core::value::{Field, NULL};

use super::checker::{Checker, each, is_true};
use super::forms::{self, require};
use super::metadata;
use crate::Gate;

pub const PREEMPTION_POLICIES: &[&str] = &["PreemptLowerPriority", "Never"];

pub fn pod(check: &mut Checker<'_>, pod: Field<'_>) {
    let spec = pod.field("spec");
    host_names(check, spec);
    shared(check, pod, Field::root(&NULL));
    volumes::ephemeral_claim_names(check, spec, pod.field("metadata").field("name"));
    // A template's image may be a blank that another controller fills in.
    containers(spec).for_each(|container| check.form(container.field("image"), forms::trimmed));
    // The RuntimeClass plugin refuses this.
    if !spec.field("runtimeClassName").is_set() {
        check.excluded_by(
            spec.field("overhead"),
            spec.field("runtimeClassName"),
            "without the runtimeClassName that defines it",
        );
    }
    if spec.field("schedulingGates").is_set() {
        check.excluded_by(spec.field("nodeName"), spec.field("schedulingGates"), "while there are schedulingGates");
    }
}

pub fn template(check: &mut Checker<'_>, template: Field<'_>) {
    host_names(check, template.field("spec"));
    stateful_template(check, template, Field::root(&NULL));
}

/// A StatefulSet's controller names the hosts itself, and adds a volume for each of `claim_templates`.
pub fn stateful_template<'v>(check: &mut Checker<'_>, template: Field<'v>, claim_templates: Field<'v>) {
    metadata::labels_and_annotations(check, template.field("metadata"));
    shared(check, template, claim_templates);
    annotations::inherited_app_armor(check, template);
}

/// Ephemeral containers are left out: none may be set on creation.
pub fn containers(spec: Field<'_>) -> impl Iterator<Item = Field<'_>> + Clone {
    spec.field("containers").items().chain(spec.field("initContainers").items())
}

fn shared<'v>(check: &mut Checker<'_>, owner: Field<'v>, claim_templates: Field<'v>) {
    let spec = owner.field("spec");
    annotations::check(check, owner);
    containers::check(check, spec);
    volumes::check(check, spec, claim_templates);
    resources::check(check, spec);
    scheduling::check(check, spec);
    security::check(check, spec);
    operating_system::check(check, spec);
    name_resolution(check, spec);

    check.one_of(spec.field("restartPolicy"), &["Always", "OnFailure", "Never"]);
    check.range(spec.field("activeDeadlineSeconds"), 1..=i32::MAX.into());
    for name in ["serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"] {
        check.form(spec.field(name), dns_subdomain);
    }
    for gate in each(spec.field("readinessGates"), "conditionType") {
        check.required_form(gate, qualified_name);
    }
    if spec.field("ephemeralContainers").is_set() {
        check.forbidden(spec.field("ephemeralContainers"), "can only be added to a running Pod; remove them");
    }
}

fn host_names(check: &mut Checker<'_>, spec: Field<'_>) {
    check.form(spec.field("hostname"), dns_label);
    check.form(spec.field("subdomain"), dns_label);
    let name = spec.field("hostnameOverride");
    check.form(name, dns_subdomain);
    check.at_most(name, 64);
    for switch in ["hostNetwork", "setHostnameAsFQDN"].into_iter().filter(|switch| is_true(spec.field(switch))) {
        check.excluded_by(name, spec.field(switch), &format!("with {switch}"));
    }
}

fn name_resolution(check: &mut Checker<'_>, spec: Field<'_>) {
    const LONGEST_SEARCH_LINE: usize = 2048;
    let (policy, config) = (spec.field("dnsPolicy"), spec.field("dnsConfig"));
    let (servers, searches) = (config.field("nameservers"), config.field("searches"));
    check.one_of(policy, &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    if policy.text() == "None" {
        check.required_by(if config.is_set() { servers } else { config }, policy, "when dnsPolicy is None");
    }
    check.at_most(servers, 3);
    check.items_form(servers, forms::ip);
    check.at_most(searches, 32);
    let is_relaxed = check.platform.has(Gate::RelaxedDNSSearchValidation);
    check.items_form(searches, if is_relaxed { search_domain } else { forms::rooted_name });
    if searches.items().map(|domain| domain.text().len() + 1).sum::<usize>() > LONGEST_SEARCH_LINE + 1 {
        check.invalid(
            searches,
            format!("the search domains are too long in total; cut them to {LONGEST_SEARCH_LINE} characters"),
        );
    }
    config.field("options").items().for_each(|option| check.all_required(option, &["name"]));

    for alias in spec.field("hostAliases").items() {
        check.required_form(alias.field("ip"), forms::ip);
        check.items_form(alias.field("hostnames"), dns_subdomain);
    }
}

fn search_domain(text: &str) -> Validity {
    require(
        text == "." || forms::rooted_name(&text.replace('_', "a")).is_ok(),
        "must be a lower-case DNS name, which may have '_' and a final '.'",
    )
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn pod_spec() {
        let cases = "
            restartPolicy = Sometimes
            overhead = {cpu: 1}
            activeDeadlineSeconds = 0
            hostname = a.b
            serviceAccountName = A
            runtimeClassName = ''
            priorityClassName = '' => ok
            readinessGates[0].conditionType = 'a b'
            ephemeralContainers = [{name: debug, image: a}]
            schedulingGates = [{name: a}] & nodeName = a
            containers[0].image = ' a'
            dnsPolicy = None & dnsConfig = null
            dnsPolicy = None & dnsConfig.nameservers = []
            dnsConfig.nameservers[0] = dns.example.com
            dnsConfig.nameservers = [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]
            dnsConfig.searches = [., _srv.example.com.] => ok
            dnsConfig.searches[0] = Example.com
            dnsConfig.options[0].name = ''
            hostAliases[0].ip = localhost
            hostAliases[0].hostnames[0] = a_b";
        assert_cases("Pod", "spec", cases);
        assert_cases("Deployment", "spec.template", "spec.containers[0].image = ' ' => ok\nmetadata.labels.a = '-'");
    }
}
