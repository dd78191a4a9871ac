//! A container's probes and lifecycle hooks.

use porteiro_core::value::Field;

use super::super::checker::{Checker, PORTS, each};
use super::super::forms::{is_made_of, require};
use crate::Gate;

const COUNTS: &[&str] =
    &["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];

pub fn check(check: &mut Checker<'_>, container: Field<'_>, spec: Field<'_>) {
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let probe = container.field(name);
        if probe.is_set() {
            handler(check, probe, &["exec", "httpGet", "tcpSocket", "grpc"]);
            timing(check, probe, name == "readinessProbe");
        }
    }
    for name in ["postStart", "preStop"] {
        let hook = container.field("lifecycle").field(name);
        if hook.is_set() {
            handler(check, hook, &["exec", "httpGet", "tcpSocket", "sleep"]);
            let seconds = hook.field("sleep").field("seconds");
            if hook.field("sleep").is_set() && !check.platform.has(Gate::PodLifecycleSleepActionAllowZero) {
                check.required_range(seconds, 1..=i64::MAX);
            } else {
                check.at_least(seconds, 0);
            }
            check.not_above(seconds, spec.field("terminationGracePeriodSeconds"), "terminationGracePeriodSeconds");
        }
    }
}

fn timing(check: &mut Checker<'_>, probe: Field<'_>, is_readiness: bool) {
    let (successes, grace) = (probe.field("successThreshold"), probe.field("terminationGracePeriodSeconds"));
    check.not_negative(probe, COUNTS);
    check.at_least(grace, 1);
    if is_readiness && grace.is_set() {
        check.forbidden(grace, "has no meaning in a readiness probe; remove it");
    }
    if !is_readiness && successes.as_i64() > Some(1) {
        check.invalid(successes, "can be above 1 only in a readiness probe; set it to 1");
    }
}

fn handler<'v>(check: &mut Checker<'_>, owner: Field<'v>, actions: &[&'v str]) {
    match check.exactly_one(owner, actions) {
        Some(("exec", exec)) => check.all_required(exec, &["command"]),
        Some(("grpc", grpc)) => check.required_range(grpc.field("port"), PORTS),
        Some(("httpGet" | "tcpSocket", action)) => {
            if check.required(action.field("port")) {
                check.port_or_name(action.field("port"));
            }
            check.one_of(action.field("scheme"), &["HTTP", "HTTPS"]);
            for name in each(action.field("httpHeaders"), "name") {
                check.required_form(name, |text| require(is_made_of(text, "-"), "must be letters, digits and '-'"));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn probes_and_hooks() {
        let cases = "
            livenessProbe = {periodSeconds: 5}
            livenessProbe.tcpSocket = {port: 80}
            livenessProbe.successThreshold = 2
            livenessProbe.periodSeconds = -1
            livenessProbe.periodSeconds = 0 => ok
            livenessProbe.httpGet.port = '8080'
            livenessProbe.httpGet.port = undeclared => ok
            livenessProbe.httpGet.scheme = https
            livenessProbe.httpGet.httpHeaders[0].name = X_Probe
            readinessProbe.successThreshold = 2 => ok
            readinessProbe.terminationGracePeriodSeconds = 5
            readinessProbe.tcpSocket.port = 0
            startupProbe.grpc.port = null
            lifecycle.postStart.exec.command = []
            lifecycle.preStop.sleep.seconds = 0 => ok
            lifecycle.preStop.sleep.seconds = 61";
        assert_cases("Pod", "spec.containers[0]", cases);
    }
}
