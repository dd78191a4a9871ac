//! The addresses of Services and of their backends: Endpoints, EndpointSlices, ServiceCIDRs and IPAddresses.

use porteiro_core::syntax::address::{Cidr, parse_ip};
use porteiro_core::syntax::names::{Validity, dns_label, dns_subdomain, label_value, qualified_name};
use porteiro_core::value::Field;

use super::checker::{Checker, Form, PROTOCOLS, each};
use super::forms::{self, require};
use super::service;

pub fn endpoints(check: &mut Checker<'_>, endpoints: Field<'_>) {
    for subset in endpoints.field("subsets").items() {
        let [ready, waiting, ports] = ["addresses", "notReadyAddresses", "ports"].map(|name| subset.field(name));
        if !ready.is_set() && !waiting.is_set() {
            check.missing(subset, "has no address; set addresses or notReadyAddresses");
        }
        for address in ready.items().chain(waiting.items()) {
            check.required_form(address.field("ip"), forms::reachable_ip);
            host_and_node(check, address);
        }
        ports.items().for_each(|port| service::port_identity(check, port, ports.items().len()));
    }
}

fn host_and_node(check: &mut Checker<'_>, endpoint: Field<'_>) {
    check.form(endpoint.field("hostname"), dns_label);
    check.form(endpoint.field("nodeName"), dns_subdomain);
}

pub fn endpoint_slice(check: &mut Checker<'_>, slice: Field<'_>) {
    let [kind, endpoints, ports] = ["addressType", "endpoints", "ports"].map(|name| slice.field(name));
    check.required_one_of(kind, &["IPv4", "IPv6", "FQDN"]);
    let address_form: Form = match kind.text() {
        "IPv4" => |text| address_of_family(text, true),
        "IPv6" if check.platform.minor() < 33 => |text| address_of_family(text, false),
        "IPv6" => |text| address_of_family(text, false).and_then(|()| forms::canonical_ip(text)),
        "FQDN" => |text| forms::domain(text.strip_suffix('.').unwrap_or(text)),
        _ => |_| Ok(()),
    };
    check.at_most(endpoints, 1000);
    for endpoint in endpoints.items() {
        let addresses = endpoint.field("addresses");
        check.required(addresses);
        check.at_most(addresses, 100);
        check.items_form(addresses, address_form);
        host_and_node(check, endpoint);
        let [zones, nodes] = ["forZones", "forNodes"].map(|name| endpoint.field("hints").field(name));
        each(zones, "name").for_each(|name| check.form(name, label_value));
        each(nodes, "name").for_each(|name| check.required_form(name, dns_subdomain));
        for hints in [zones, nodes] {
            check.at_most(hints, 8);
            check.unique(each(hints, "name"));
        }
    }

    check.unique_by(each(ports, "name").map(|name| (name, name.text())), "name");
    for port in ports.items() {
        if !port.field("name").text().is_empty() {
            check.form(port.field("name"), dns_label);
        }
        check.one_of(port.field("protocol"), PROTOCOLS);
        check.form(port.field("appProtocol"), qualified_name);
    }
}

fn address_of_family(text: &str, is_ipv4: bool) -> Validity {
    forms::reachable_ip(text)?;
    require(parse_ip(text).is_some_and(|ip| ip.is_ipv4() == is_ipv4), "must be of the family that addressType names")
}

pub fn service_cidr(check: &mut Checker<'_>, object: Field<'_>) {
    let ranges = object.field("spec").field("cidrs");
    check.required(ranges);
    check.items_form(ranges, |text| {
        forms::cidr(text)?;
        let (address, prefix) = text.split_once('/').unwrap_or_default();
        forms::canonical_ip(address)?;
        require(prefix == "0" || !prefix.starts_with('0'), "must have no leading zero in its prefix length")?;
        require(Cidr::parse(text).is_some_and(Cidr::is_masked), "must start at the first address of its range")
    });
    one_range_per_family(check, ranges);
}

pub fn one_range_per_family(check: &mut Checker<'_>, ranges: Field<'_>) {
    let families = ranges.items().filter_map(|range| Some((range, Cidr::parse(range.text())?.address.is_ipv4())));
    check.unique_by(families, "IP family");
}

pub fn ip_address(check: &mut Checker<'_>, address: Field<'_>) {
    let parent = address.field("spec").field("parentRef");
    if check.required(parent) {
        check.form(parent.field("group"), dns_subdomain);
        check.required_form(parent.field("resource"), forms::path_segment);
        check.required_form(parent.field("name"), forms::path_segment);
        check.form(parent.field("namespace"), forms::path_segment);
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn endpoints() {
        let cases = "
            subsets[0] = {ports: [{port: 80}]}
            subsets[0].addresses[0].ip = 127.0.0.1
            subsets[0].addresses[0].hostname = a.b
            subsets[0].ports[1] = {port: 80} => subsets[0].ports[1].name";
        assert_cases("Endpoints", "", cases);
        let cases = "
            addressType = IP
            addressType = IPv6 => endpoints[0].addresses[0]
            addressType = FQDN & endpoints[0].addresses = [db.example.com.] => ok
            endpoints[0].addresses = []
            endpoints = [] => ok
            ports = [{port: 1}, {port: 2}] => ports[1].name";
        assert_cases("EndpointSlice", "", cases);
    }

    #[test]
    fn allocations() {
        assert_cases("ServiceCIDR", "spec", "cidrs = []\ncidrs[0] = 10.0.0.1/8\ncidrs[1] = 10.0.0.0/8");
        assert_cases("IPAddress", "", "metadata.name = web\nspec.parentRef.resource = null");
    }
}
