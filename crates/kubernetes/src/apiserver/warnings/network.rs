//! Warnings about Services, Ingresses and addresses.

use std::net::IpAddr;

use porteiro_core::syntax::address::Cidr;
use porteiro_core::syntax::text::quote;
use porteiro_core::value::Field;

use super::Warner;

/// The usual form of an address that may have leading zeros, capitals, or IPv4 inside IPv6.
fn canonical(text: &str) -> Option<String> {
    let numbers: Option<Vec<u8>> = text.split('.').map(|part| part.parse().ok()).collect();
    let lenient = numbers.and_then(|numbers| <[u8; 4]>::try_from(numbers).ok()).map(IpAddr::from);
    Some(lenient.or_else(|| text.parse().ok())?.to_canonical().to_string())
}

pub(super) fn address(warner: &mut Warner<'_>, field: Field<'_>) {
    if let Some(usual) = canonical(field.text()).filter(|usual| usual != field.text()) {
        unusual(warner, field, &usual, format!("{} is not read alike everywhere; write {usual}", quote(field.text())));
    }
}

/// Another spelling of an IPv6 address is never refused.
fn unusual(warner: &mut Warner<'_>, field: Field<'_>, usual: &str, message: String) {
    if usual.contains(':') { warner.ambiguous(field, message) } else { warner.lax_address(field, message) }
}

pub(super) fn range(warner: &mut Warner<'_>, field: Field<'_>) {
    let text = field.text().trim();
    let Some((usual, length)) =
        text.split_once('/').and_then(|(ip, length)| Some((canonical(ip)?, length.parse::<u8>().ok()?)))
    else {
        return;
    };
    let usual = format!("{usual}/{length}");
    if Cidr::parse(&usual).is_some_and(|range| !range.is_masked()) {
        warner.lax_address(
            field,
            format!(
                "{} has bits set past its prefix; write the range's first address, or a longer prefix",
                quote(text)
            ),
        );
    } else if usual != text {
        unusual(
            warner,
            field,
            &usual,
            format!(
                "{} is not read alike everywhere; write it without leading zeros, capitals or ::ffff:",
                quote(text)
            ),
        );
    }
}

pub(super) fn service(warner: &mut Warner<'_>, service: Field<'_>) {
    let spec = service.field("spec");
    warner.annotation(service, "service.kubernetes.io/topology-aware-hints", "use service.kubernetes.io/topology-mode");
    let addresses = spec.field("clusterIPs").items().chain(spec.field("externalIPs").items());
    addresses.for_each(|ip| address(warner, ip));
    load_balancer_ip(warner, spec.field("loadBalancerIP"));
    spec.field("loadBalancerSourceRanges").items().for_each(|item| range(warner, item));

    let is_alias = spec.field("type").text() == "ExternalName";
    let mut ignored = vec![if is_alias {
        ("externalIPs", "when the type is ExternalName")
    } else {
        ("externalName", "unless the type is ExternalName")
    }];
    if spec.field("type").text() == "ClusterIP"
        && spec.field("clusterIP").text() == "None"
        && warner.platform.minor() >= 34
    {
        let names = ["loadBalancerIP", "externalIPs", "sessionAffinity"]
            .into_iter()
            .filter(|name| spec.field(name).text() != "None");
        ignored.extend(names.map(|name| (name, "in a headless Service")));
    }
    for (name, when) in
        ignored.into_iter().filter(|(name, _)| spec.field(name).is_set() && !spec.field("type").is_unknown())
    {
        warner.ineffective(spec.field(name), format!("is ignored {when}; remove it"));
    }
    if spec.field("trafficDistribution").text() == "PreferClose" && warner.platform.minor() >= 35 {
        warner.deprecated(spec.field("trafficDistribution"), "write PreferSameZone");
    }
}

/// The server does not validate this address. Before 1.33 it warns if the text is none.
fn load_balancer_ip(warner: &mut Warner<'_>, ip: Field<'_>) {
    if warner.platform.minor() < 33 && !ip.text().is_empty() && canonical(ip.text()).is_none() {
        warner.ineffective(ip, format!("{} is not an IP address; write one, or remove the field", quote(ip.text())));
    }
    address(&mut Warner { refuses_lax_addresses: false, platform: warner.platform, findings: warner.findings }, ip);
}

pub(super) fn ingress(warner: &mut Warner<'_>, ingress: Field<'_>) {
    if !ingress.field("spec").field("ingressClassName").is_set() {
        warner.annotation(ingress, "kubernetes.io/ingress.class", "use spec.ingressClassName");
    }
}

pub(super) fn policy(warner: &mut Warner<'_>, spec: Field<'_>) {
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for block in
            spec.field(direction).items().flat_map(|rule| rule.field(peers).items()).map(|peer| peer.field("ipBlock"))
        {
            block.field("except").items().chain([block.field("cidr")]).for_each(|item| range(warner, item));
        }
    }
}

pub(super) fn endpoints(warner: &mut Warner<'_>, endpoints: Field<'_>) {
    let lists = endpoints
        .field("subsets")
        .items()
        .flat_map(|subset| [subset.field("addresses"), subset.field("notReadyAddresses")]);
    lists.flat_map(Field::items).for_each(|item| address(warner, item.field("ip")));
}

pub(super) fn endpoint_slice(warner: &mut Warner<'_>, slice: Field<'_>) {
    if slice.field("addressType").text() == "FQDN" {
        return warner.deprecated(slice.field("addressType"), "use a Service of the type ExternalName");
    }
    slice
        .field("endpoints")
        .items()
        .flat_map(|endpoint| endpoint.field("addresses").items())
        .for_each(|ip| address(warner, ip));
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_warnings;

    #[test]
    fn services() {
        assert_warnings(
            "Service",
            "spec",
            "
            externalIPs[0] = 192.0.2.010
            externalIPs[0] = '2001:DB8::1'
            externalIPs[0] = '2001:db8::1' => ok
            loadBalancerSourceRanges[0] = 192.0.2.1/24
            externalName = example.com
            /spec = {clusterIP: None} & sessionAffinity = ClientIP",
        );
        assert_warnings(
            "Ingress",
            "spec",
            "ingressClassName = null & /metadata.annotations[kubernetes.io/ingress.class] = a",
        );
    }
}
