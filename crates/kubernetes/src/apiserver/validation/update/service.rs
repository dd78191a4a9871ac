//! Updates of Services and their address ranges.

use super::RECREATE;
use super::change::Updater;
use crate::apiserver::service::{has_cluster_ip, has_health_check, is_balanced};

const IS_ALLOCATED: &str =
    "that is what the cluster has allocated; otherwise leave it out, or delete the Service first";

pub fn service(update: &mut Updater<'_, '_>) {
    let spec = update.object.field("spec");
    let (new, old) = (spec.new.value(), spec.old);
    if has_cluster_ip(new) && has_cluster_ip(old) {
        let address = spec.field("clusterIP");
        match (address.old.text(), address.new.text()) {
            (_, "") => {}
            ("", "None") => {
                update.refuse(address, "the Service has an address, so delete it and create it again as headless")
            }
            ("", _) => update.warn(address, IS_ALLOCATED),
            _ => update.fixed(address, RECREATE),
        }
        // A second family can be added or released. A headless Service can change its families freely.
        for list in ["clusterIPs", "ipFamilies"].map(|name| spec.field(name)) {
            for (new, old) in
                list.new.items().zip(list.old.items()).filter(|_| address.old.text() != "None" && !address.is_changed())
            {
                update.fixed(list.item(new, old), RECREATE);
            }
        }
    }
    if is_balanced(new) && is_balanced(old) {
        update.fixed(spec.field("loadBalancerClass"), RECREATE);
    }
    let port = spec.field("healthCheckNodePort");
    if has_health_check(new) && has_health_check(old) && port.is_changed() {
        if port.old.is_null() { update.warn(port, IS_ALLOCATED) } else { update.refuse(port, RECREATE) }
    }
}

pub fn service_cidr(update: &mut Updater<'_, '_>) {
    let ranges = update.object.at("spec.cidrs");
    if !ranges.new.value().items().starts_with(ranges.old.items()) {
        update.fixed(ranges, "only a second range can be added");
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_updates;

    #[test]
    fn services() {
        let plain = "/spec = {ports: [{port: 80}]}";
        let cases = format!(
            "
            {plain} -> ports[0].port = 81 => ok
            {plain} -> clusterIP = None
            {plain} -> clusterIP = 10.96.0.9
            {plain} & clusterIP = 10.96.0.9 -> clusterIP = 10.96.0.8
            {plain} & clusterIP = 10.96.0.9 -> clusterIP = null => ok
            {plain} & clusterIP = 10.96.0.9 -> type = ExternalName & externalName = a.b => ok
            {plain} & type = LoadBalancer -> type = ClusterIP => ok
            {plain} & type = LoadBalancer -> loadBalancerClass = a.b/c
            {plain} -> type = LoadBalancer & loadBalancerClass = a.b/c => ok"
        );
        assert_updates("Service", "spec", &cases);
    }
}
