//! Services.

use porteiro_core::syntax::address::parse_ip;
use porteiro_core::syntax::names::{dns_1035_label, dns_label, qualified_name};
use porteiro_core::value::Field;

use super::checker::{Checker, Form, PORTS, PROTOCOLS, each, lists};
use super::{forms, metadata};
use crate::{Gate, Platform};

pub fn name_form(platform: Platform) -> Form {
    if platform.has(Gate::RelaxedServiceNameValidation) { dns_label } else { dns_1035_label }
}

pub fn service(check: &mut Checker<'_>, service: Field<'_>) {
    let spec = service.field("spec");
    let annotations = service.field("metadata").field("annotations");
    let kind = spec.field("type");
    check.one_of(kind, &["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    metadata::labels(check, spec.field("selector"));
    check.items_form(spec.field("externalIPs"), forms::reachable_ip);
    check.one_of(spec.field("sessionAffinity"), &["None", "ClientIP"]);
    if spec.field("sessionAffinity").text() == "ClientIP" {
        check.range(spec.field("sessionAffinityConfig").field("clientIP").field("timeoutSeconds"), 1..=86_400);
    }
    ports(check, spec);
    traffic(check, spec, annotations);
    load_balancer(check, spec, annotations);

    if kind.text() == "ExternalName" {
        check.required_form(spec.field("externalName"), forms::rooted_name);
        for name in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            check.excluded_by(spec.field(name), kind, "when the type is ExternalName");
        }
    } else {
        cluster_addresses(check, spec);
        families(check, spec);
        if !is_headless(spec) && !spec.field("ports").is_set() {
            let message = "a port is required unless clusterIP is None; add one";
            check.missing(spec.field("ports"), message).because_of(kind).because_of(spec.field("clusterIP"));
        }
    }
}

fn is_headless(spec: Field<'_>) -> bool {
    spec.field("clusterIP").text() == "None"
}

fn ports(check: &mut Checker<'_>, spec: Field<'_>) {
    let (ports, kind) = (spec.field("ports"), spec.field("type"));
    check.unique(each(ports, "name"));
    for port in ports.items() {
        let (number, target) = (port.field("port"), port.field("targetPort"));
        port_identity(check, port, ports.items().len());
        // A target that was defaulted would only repeat what is wrong with the port.
        if *target != *number {
            check.port_or_name(target);
        }
        check.node_port(port.field("nodePort"));
        if kind.text() == "ClusterIP" {
            check.excluded_by(port.field("nodePort"), kind, "unless the type is NodePort or LoadBalancer");
        }
    }
    let keyed = |name| {
        ports.items().filter_map(move |port| Some((port, (port.field(name).as_i64()?, port.field("protocol").text()))))
    };
    check.unique_by(keyed("port"), "port and protocol");
    check.unique_by(keyed("nodePort").map(|(port, key)| (port.field("nodePort"), key)), "node port and protocol");
}

/// What the ports of Services and Endpoints share. `count` is the length of the list.
pub fn port_identity(check: &mut Checker<'_>, port: Field<'_>, count: usize) {
    if count > 1 && !port.field("name").is_set() {
        check.missing(port.field("name"), "is required when there are several ports; name each one");
    }
    check.form(port.field("name"), dns_label);
    check.required_range(port.field("port"), PORTS);
    check.one_of(port.field("protocol"), PROTOCOLS);
    check.form(port.field("appProtocol"), qualified_name);
}

fn traffic(check: &mut Checker<'_>, spec: Field<'_>, annotations: Field<'_>) {
    let [kind, external, health_port] =
        ["type", "externalTrafficPolicy", "healthCheckNodePort"].map(|name| spec.field(name));
    check.one_of(spec.field("internalTrafficPolicy"), &["Cluster", "Local"]);
    let distributions = ["PreferClose", "PreferSameZone", "PreferSameNode"];
    let has_all = check.platform.has(Gate::PreferSameTrafficDistribution);
    check.one_of(spec.field("trafficDistribution"), if has_all { &distributions } else { &distributions[..1] });
    check.one_of(external, &["Cluster", "Local"]);
    if kind.text() == "ExternalName" || (kind.text() == "ClusterIP" && !spec.field("externalIPs").is_set()) {
        check.excluded_by(external, kind, "without the type NodePort or LoadBalancer, or externalIPs");
    }
    check.node_port(health_port);
    if kind.text() != "LoadBalancer" {
        check.excluded_by(health_port, kind, "unless the type is LoadBalancer");
    } else if external.text() != "Local" {
        check.excluded_by(health_port, external, "unless externalTrafficPolicy is Local");
    }

    let mode = annotations.field("service.kubernetes.io/topology-mode");
    let hints = annotations.field("service.kubernetes.io/topology-aware-hints");
    if mode.is_set() && hints.is_set() && *mode != *hints {
        check
            .invalid(mode, "differs from the older topology-aware-hints annotation; remove that one")
            .because_of(hints);
    }
}

fn load_balancer(check: &mut Checker<'_>, spec: Field<'_>, annotations: Field<'_>) {
    let (kind, listed) = (spec.field("type"), spec.field("loadBalancerSourceRanges"));
    let annotated = annotations.field("service.beta.kubernetes.io/load-balancer-source-ranges");
    let ranges = if listed.is_set() { listed } else { annotated };
    check.form(spec.field("loadBalancerClass"), qualified_name);
    check.items_form(listed, |range| forms::cidr(range.trim()));
    if !ranges.text().trim().is_empty() {
        check.form(ranges, |ranges| ranges.split(',').try_for_each(|range| forms::cidr(range.trim())));
    }
    if kind.text() != "LoadBalancer" {
        for field in [ranges, spec.field("loadBalancerClass"), spec.field("allocateLoadBalancerNodePorts")] {
            check.excluded_by(field, kind, "unless the type is LoadBalancer");
        }
    }
}

/// The API server copies `clusterIP` into `clusterIPs`, and names that.
fn cluster_addresses(check: &mut Checker<'_>, spec: Field<'_>) {
    let (primary, addresses) = (spec.field("clusterIP"), spec.field("clusterIPs"));
    let Some(first) = addresses.items().next() else { return };
    if *first != *primary {
        check
            .invalid(addresses, "must start with the value of clusterIP; set both, or only clusterIP")
            .because_of(primary);
    }
    if first.text() == "None" {
        check.at_most(addresses, 1);
        if matches!(spec.field("type").text(), "NodePort" | "LoadBalancer") {
            check.invalid(first, "may be None only when the type is ClusterIP; remove clusterIP, or change the type");
        }
        return;
    }
    check.items_form(addresses, forms::ip);
    let family = |address: Field<'_>| parse_ip(address.text()).map(|ip| if ip.is_ipv4() { "IPv4" } else { "IPv6" });
    check.unique_by(addresses.items().filter_map(|address| Some((address, family(address)?))), "IP family");
    for (address, wanted) in addresses.items().zip(spec.field("ipFamilies").items()) {
        if let Some(actual) = family(address).filter(|actual| *actual != wanted.text()) {
            check
                .invalid(address, format!("is {actual}, but the matching item of ipFamilies is not; change one"))
                .because_of(wanted);
        }
    }
}

fn families(check: &mut Checker<'_>, spec: Field<'_>) {
    let (families, policy) = (spec.field("ipFamilies"), spec.field("ipFamilyPolicy"));
    check.items_one_of(families, &["IPv4", "IPv6"]);
    check.unique(families.items());
    check.one_of(policy, &["SingleStack", "PreferDualStack", "RequireDualStack"]);

    // A headless Service with no selector is dual-stack unless it says otherwise.
    let defaults_to_single = !is_headless(spec) || spec.field("selector").is_set();
    let is_single = policy.as_str().map_or(defaults_to_single, |policy| policy == "SingleStack");
    let has_both = (lists(families, "IPv4") && lists(families, "IPv6")) || spec.field("clusterIPs").items().len() == 2;
    if is_single && has_both {
        let message = "must allow two families or addresses; set it to PreferDualStack or RequireDualStack";
        check.invalid(policy, message).because_of(spec.field("clusterIP"));
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn a_load_balancer() {
        let cases = "
            type = Balancer
            ports = []
            ports[0].name = null
            ports[1].name = http
            ports[0].port = 65536
            ports[0].targetPort = '8080'
            ports[1].port = 80 => ports[1]
            ports[1].port = 80 & ports[1].protocol = UDP => ok
            ports[0].nodePort = 30000 & ports[1].nodePort = 30000
            ports[0].nodePort = 32767 => ok
            ports[0].nodePort = 8080
            selector.app = 'a b'
            externalIPs[0] = 127.0.0.1
            sessionAffinityConfig.clientIP.timeoutSeconds = 0
            clusterIP = None => clusterIPs[0]
            loadBalancerSourceRanges[0] = 10.0.0.1
            loadBalancerSourceRanges[0] = ' 10.0.0.1/8' => ok
            externalTrafficPolicy = Cluster & healthCheckNodePort = 30000
            trafficDistribution = Nearest
            type = NodePort => loadBalancerSourceRanges";
        assert_cases("Service", "spec", cases);
    }

    #[test]
    fn the_other_types() {
        let cases = "
            spec = {clusterIP: None} => ok
            spec = {clusterIP: '', ports: [{port: 80, nodePort: 0}]} => ok
            spec = {ports: [{port: 80, nodePort: 30000}]} => spec.ports[0].nodePort
            spec = {ports: [{port: 80}]} & spec.externalTrafficPolicy = Local
            spec = {type: ExternalName, externalName: db.example.com.} => ok
            spec = {type: ExternalName} => spec.externalName
            spec = {type: ExternalName, externalName: a, clusterIP: None} => spec.clusterIPs
            spec.clusterIP = 10.0.0.10 & spec.clusterIPs = [10.0.0.10] & spec.ipFamilies = [IPv4] => ok
            spec.clusterIP = none => spec.clusterIPs[0]
            spec.clusterIPs = [10.0.0.10]
            spec.clusterIP = 10.0.0.10 & spec.ipFamilies = [IPv6] => spec.clusterIPs[0]
            spec.ipFamilies = [IPv4, IPv6] & spec.ipFamilyPolicy = null";
        assert_cases("Service", "", cases);
    }
}
