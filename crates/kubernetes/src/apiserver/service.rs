//! What the registry does to a Service whose type or address changes.

use porteiro_core::value::Value;

use super::edit::remove_at;

pub fn has_cluster_ip(spec: &Value<'_>) -> bool {
    spec.get("type").text() != "ExternalName"
}

pub fn is_balanced(spec: &Value<'_>) -> bool {
    spec.get("type").text() == "LoadBalancer"
}

fn has_node_ports(spec: &Value<'_>) -> bool {
    is_balanced(spec) || spec.get("type").text() == "NodePort"
}

pub fn has_health_check(spec: &Value<'_>) -> bool {
    is_balanced(spec) && spec.get("externalTrafficPolicy").text() == "Local"
}

fn is_external(spec: &Value<'_>) -> bool {
    has_node_ports(spec) || (has_cluster_ip(spec) && !spec.get("externalIPs").is_null())
}

type IsNeeded = fn(&Value<'_>) -> bool;

/// The fields that only some Services have.
const TYPE_DEPENDENT: [(&str, IsNeeded); 9] = [
    ("clusterIP", has_cluster_ip),
    ("clusterIPs", has_cluster_ip),
    ("ipFamilies", has_cluster_ip),
    ("ipFamilyPolicy", has_cluster_ip),
    ("internalTrafficPolicy", has_cluster_ip),
    ("healthCheckNodePort", has_health_check),
    ("allocateLoadBalancerNodePorts", is_balanced),
    ("loadBalancerClass", is_balanced),
    ("externalTrafficPolicy", is_external),
];

/// Keeps what was allocated, and drops what the new type has no use for, unless the update has changed it.
pub fn prepare_update<'v>(spec: &mut Value<'v>, stored: &Value<'v>) {
    for (name, is_needed) in TYPE_DEPENDENT {
        let is_allocated = matches!(name, "clusterIP" | "clusterIPs" | "healthCheckNodePort");
        match (is_needed(stored), is_needed(spec)) {
            (true, false) if spec.get(name) == stored.get(name) => drop(spec.remove(name)),
            (true, true) if is_allocated && spec.get(name).is_null() && !stored.get(name).is_null() => {
                spec.set(name, stored.get(name).clone())
            }
            _ => {}
        }
    }
    if spec.get("clusterIP") != stored.get("clusterIP") && spec.get("clusterIPs") == stored.get("clusterIPs") {
        spec.remove("clusterIPs");
    }
    let node_ports = |spec: &Value<'_>| -> Vec<i64> {
        spec.get("ports").items().iter().filter_map(|port| port.get("nodePort").as_i64()).collect()
    };
    let held = node_ports(stored);
    if has_node_ports(stored) && !has_node_ports(spec) && node_ports(spec).iter().all(|port| held.contains(port)) {
        remove_at(spec, "ports", "nodePort");
    }
    // Asking for one family releases the second.
    if spec.get("ipFamilyPolicy").text() == "SingleStack" {
        for name in ["clusterIPs", "ipFamilies"]
            .into_iter()
            .filter(|name| spec.get(name) == stored.get(name))
            .collect::<Vec<_>>()
        {
            if let Some(Value::List(items)) = spec.get_mut(name) {
                items.truncate(1);
            }
        }
    }
}
