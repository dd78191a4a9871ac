//! A Pod's containers: their names, roles and ports.

use porteiro_core::syntax::names::dns_label;
use porteiro_core::value::Field;

use super::super::checker::{Checker, PORTS, PROTOCOLS, each, is_true};
use super::super::forms;
use super::{containers, environment, probes};
use crate::Gate;

pub fn check(check: &mut Checker<'_>, spec: Field<'_>) {
    let (regular, init) = (spec.field("containers"), spec.field("initContainers"));
    check.required(regular);
    check.unique(containers(spec).map(|container| container.field("name")));
    containers(spec).for_each(|container| any_container(check, container, spec));

    restart_policies(check, spec);
    regular.items().for_each(|container| probes::check(check, container, spec));
    let regular_ports = || regular.items().flat_map(|container| container.field("ports").items());
    distinct_host_ports(check, regular_ports());
    if is_true(spec.field("hostNetwork")) {
        regular_ports().for_each(|port| host_network_port(check, port));
    }

    for container in init.items() {
        let policy = container.field("restartPolicy");

        // Init containers run one at a time, so each may use the same host ports.
        distinct_host_ports(check, container.field("ports").items());
        if policy.text() == "Always" {
            probes::check(check, container, spec);
            continue;
        }
        for name in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            check.excluded_by(container.field(name), policy, "on an init container without restartPolicy: Always");
        }
    }
}

fn restart_policies(check: &mut Checker<'_>, spec: Field<'_>) {
    if !check.platform.has(Gate::ContainerRestartRules) {
        each(spec.field("initContainers"), "restartPolicy").for_each(|policy| check.one_of(policy, &["Always"]));
        for policy in each(spec.field("containers"), "restartPolicy").filter(|policy| policy.is_set()) {
            check.forbidden(policy, "may be set only on an init container; remove it");
        }
        return;
    }
    for container in containers(spec) {
        let (policy, rules) = (container.field("restartPolicy"), container.field("restartPolicyRules"));
        check.one_of(policy, &["Always", "OnFailure", "Never"]);
        check.at_most(rules, 20);
        if rules.items().len() > 0 {
            check.required_by(policy, rules, "with restartPolicyRules");
        }
        for rule in rules.items() {
            check.required(rule.field("action"));
            check.required_one_of(rule.field("exitCodes").field("operator"), &["In", "NotIn"]);
        }
    }
}

fn any_container(check: &mut Checker<'_>, container: Field<'_>, spec: Field<'_>) {
    check.required_form(container.field("name"), dns_label);
    check.required(container.field("image"));
    check.one_of(container.field("imagePullPolicy"), &["Always", "IfNotPresent", "Never"]);
    check.one_of(container.field("terminationMessagePolicy"), &["File", "FallbackToLogsOnError"]);
    environment::check(check, container);

    let ports = container.field("ports");
    check.unique(each(ports, "name"));
    for port in ports.items() {
        check.form(port.field("name"), forms::port_name);
        check.required_range(port.field("containerPort"), PORTS);
        check.range(port.field("hostPort"), PORTS);
        check.one_of(port.field("protocol"), PROTOCOLS);
    }

    let policies = container.field("resizePolicy");
    check.unique(each(policies, "resourceName"));
    for policy in policies.items() {
        check.required_one_of(policy.field("resourceName"), &["cpu", "memory"]);
        let can_restart = spec.field("restartPolicy").text() != "Never";
        let allowed: &[&str] = if can_restart { &["NotRequired", "RestartContainer"] } else { &["NotRequired"] };
        check.required_one_of(policy.field("restartPolicy"), allowed);
    }
}

fn distinct_host_ports<'v>(check: &mut Checker<'_>, ports: impl Iterator<Item = Field<'v>>) {
    let keyed = ports.filter_map(|port| {
        let number = port.field("hostPort");
        Some((number, (number.as_i64()?, port.field("protocol").text(), port.field("hostIP").text())))
    });
    check.unique_by(keyed, "host port, protocol and host address");
}

fn host_network_port(check: &mut Checker<'_>, port: Field<'_>) {
    let (outer, inner) = (port.field("hostPort"), port.field("containerPort"));
    if outer.is_set() && *outer != *inner {
        check.invalid(outer, "must equal containerPort when hostNetwork is true; remove it").because_of(inner);
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn containers() {
        let cases = "
            containers = []
            containers[0].name = App
            containers[0].image = ''
            containers[0].imagePullPolicy = always
            containers[0].restartPolicy = Always => ok
            containers[0].ports[0].containerPort = 70000
            containers[0].ports[0].containerPort = null
            containers[0].ports[0].protocol = tcp
            containers[0].ports[1].name = http
            containers[0].ports = [{containerPort: 80}, {containerPort: 80}] => ok
            containers[0].ports[0].hostPort = 80 & containers[0].ports[1].hostPort = 80
            hostNetwork = true & containers[0].ports[0].hostPort = 1
            containers[0].resizePolicy[0].resourceName = disk
            restartPolicy = Never & containers[0].resizePolicy[0].restartPolicy = RestartContainer
            initContainers[0].name = app
            initContainers[0].restartPolicy = Never => ok
            initContainers[0].readinessProbe = {exec: {command: [a]}}
            initContainers[1].startupProbe = {}";
        assert_cases("Pod", "spec", cases);
    }
}
