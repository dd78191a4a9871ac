//! Each control, and how labels, settings and updates decide which apply.

use porteiro_core::testing::NOW;
use porteiro_core::value::Value;
use porteiro_core::{Known, KnownObject, Origin};
use porteiro_input::testing::yaml;

use super::*;

const RESTRICTED: Settings = Settings { default: Level::Restricted, floor: Level::Privileged };

/// A Pod that meets the restricted standard, with `changes` merged into it.
fn pod(changes: &str) -> Value<'static> {
    fn merge(target: &mut Value<'static>, changes: &Value<'static>) {
        match (target, changes) {
            (Value::Map(own), Value::Map(new)) => {
                new.iter().for_each(|(key, value)| merge(own.slot(key.to_owned().into()), value));
            }
            (Value::List(own), Value::List(new)) if own[0].as_map().is_some() => merge(&mut own[0], &new[0]),
            (target, _) => *target = changes.clone(),
        }
    }
    let mut pod = yaml(
        "{apiVersion: v1, kind: Pod, spec: {
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
          containers: [{name: app, image: a,
            securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}",
    );
    merge(&mut pod, &yaml(changes));
    pod
}

/// `SEVERITY NAME PATH` of each finding, in a Namespace whose labels are `MODE: VALUE, …`.
fn judge(settings: Settings, labels: &str, request: &Request<'_>) -> Vec<String> {
    let mut full_labels = Value::empty_map();
    for (mode, value) in yaml(&format!("{{{labels}}}")).entries() {
        full_labels.set(format!("pod-security.kubernetes.io/{mode}"), value.clone());
    }
    let value = yaml(&format!("{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {full_labels}}}}}"));
    let context = Known::from_iter([(String::new(), KnownObject { value, place: String::new() })]);
    let mut findings = Findings::default();
    check(crate::Platform::default(), settings, request, &context, &mut findings);
    let described = findings.list().iter().map(|finding| {
        format!(
            "{} {} {}",
            finding.severity.as_str(),
            finding.rule.as_str().trim_start_matches("pod-security/"),
            finding.path
        )
    });
    described.collect()
}

fn create<'r>(object: &'r Value<'r>, plural: &'r str) -> Request<'r> {
    Request::create(Origin::Live, object, plural, "shop", NOW)
}

#[test]
fn each_control_points_at_its_field() {
    let in_spec = |change: &str| format!("spec: {{{change}}}");
    let in_pod = |change: &str| in_spec(&format!("securityContext: {{{change}}}"));
    let in_container = |change: &str| in_spec(&format!("containers: [{{{change}}}]"));
    let in_context = |change: &str| in_container(&format!("securityContext: {{{change}}}"));
    let cases = [
        (
            "host-process",
            in_pod("windowsOptions: {hostProcess: true}"),
            "spec.securityContext.windowsOptions.hostProcess",
        ),
        ("host-namespaces", in_spec("hostPID: true, hostIPC: false"), "spec.hostPID"),
        ("privileged", in_context("privileged: true"), "[0].securityContext.privileged"),
        ("capabilities", in_context("capabilities: {add: [NET_BIND_SERVICE, NET_RAW]}"), "capabilities.add[1]"),
        ("host-path", in_spec("volumes: [{name: a, hostPath: {path: /}}]"), "spec.volumes[0].hostPath"),
        ("host-ports", in_container("ports: [{hostPort: 0}, {hostPort: 80}]"), "ports[1].hostPort"),
        ("host-probes", in_container("lifecycle: {preStop: {httpGet: {host: a}}}"), "preStop.httpGet.host"),
        ("apparmor", in_context("appArmorProfile: {type: Unconfined}"), "appArmorProfile.type"),
        (
            "apparmor",
            "metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/app: x}}".into(),
            "/app]",
        ),
        ("selinux", in_pod("seLinuxOptions: {type: container_t, role: a}"), "seLinuxOptions.role"),
        ("proc-mount", in_context("procMount: Unmasked"), "procMount"),
        ("seccomp", in_context("seccompProfile: {type: Unconfined}"), "[0].securityContext.seccompProfile.type"),
        ("sysctls", in_pod("sysctls: [{name: net.ipv4.tcp_rmem}, {name: kernel.msgmax}]"), "sysctls[1].name"),
        ("volume-types", in_spec("volumes: [{name: a, emptyDir: {}}, {name: b, nfs: {}}]"), "spec.volumes[1].nfs"),
        ("privilege-escalation", in_context("allowPrivilegeEscalation: null"), "allowPrivilegeEscalation"),
        ("run-as-non-root", in_pod("runAsNonRoot: null"), "[0].securityContext.runAsNonRoot"),
        ("run-as-non-root", in_pod("runAsNonRoot: false"), "spec.securityContext.runAsNonRoot"),
        ("run-as-user", in_context("runAsUser: 0"), "runAsUser"),
        ("seccomp-required", in_pod("seccompProfile: null"), "[0].securityContext.seccompProfile.type"),
        ("drop-capabilities", in_context("capabilities: {drop: [NET_RAW]}"), "capabilities.drop"),
        ("drop-capabilities", in_context("capabilities: {add: [CHOWN]}"), "capabilities.add[0]"),
    ];
    assert_eq!(judge(RESTRICTED, "", &create(&pod("{}"), "pods")), [""; 0]);
    for (rule, change, path) in &cases {
        let found = judge(RESTRICTED, "", &create(&pod(change), "pods"));
        let is_right = found.len() == 1 && found[0].starts_with(&format!("deny {rule} ")) && found[0].ends_with(path);
        assert!(is_right, "{change}: {found:?}");
    }
    for control in controls::of_level(Level::Restricted) {
        assert!(
            cases.iter().any(|(rule, ..)| control.rule.id == format!("pod-security/{rule}")),
            "{}",
            control.rule.id
        );
    }
}

#[test]
fn labels_and_settings_choose_the_standards() {
    let pod = pod("spec: {hostPID: true, securityContext: {runAsUser: 0}}");
    let floor = Settings { default: Level::Privileged, floor: Level::Baseline };
    for (settings, labels, severities) in [
        (Settings::default(), "", ""),
        (Settings::default(), "enforce: baseline, warn: restricted, audit: restricted", "deny warn"),
        (Settings::default(), "audit: baseline, warn: nonsense", "audit"),
        (Settings::default(), "enforce: nonsense", "deny deny"),
        (RESTRICTED, "enforce: privileged", ""),
        (RESTRICTED, "enforce-version: v1.22", "deny"),
        (floor, "enforce: privileged", "deny"),
    ] {
        let found = judge(settings, labels, &create(&pod, "pods"));
        let found: Vec<_> = found.iter().filter_map(|finding| finding.split(' ').next()).collect();
        assert_eq!(found.join(" "), severities, "{labels}");
    }
}

#[test]
fn an_older_version_has_its_own_controls() {
    for (change, accepting, refusing) in [
        ("spec: {securityContext: {sysctls: [{name: net.ipv4.tcp_rmem}]}}", "v1.32", "v1.31"),
        ("spec: {os: {name: windows}, securityContext: {seccompProfile: null}}", "v1.25", "v1.24"),
        ("metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}", "v1.19", "v1.18"),
    ] {
        let count =
            |version| judge(RESTRICTED, &format!("enforce-version: {version}"), &create(&pod(change), "pods")).len();
        assert_eq!((count(accepting), count(refusing)), (0, 1), "{change}");
    }
}

#[test]
fn an_update_is_judged_only_if_something_new_would_run() {
    let bad = |more: &str| pod(&format!("{{{more} spec: {{hostPID: true}}}}"));
    let cron_job = |template: Value<'_>, schedule: u8| {
        yaml(&format!(
            "{{apiVersion: batch/v1, spec: {{schedule: {schedule}, jobTemplate: {{spec: {{template: {template}}}}}}}}}"
        ))
    };
    let labelled = || bad("metadata: {labels: {a: b}},");
    let debugged = pod("spec: {ephemeralContainers: [{name: debug, securityContext: {capabilities: {drop: [ALL]}}}]}");
    for (plural, sub_resource, old, new, expected) in [
        ("pods", "", bad(""), labelled(), None),
        ("pods", "", bad(""), pod("spec: {hostPID: true, containers: [{image: b}]}"), Some("spec.hostPID")),
        ("pods", "status", pod("{}"), debugged.clone(), None),
        ("pods", "ephemeralcontainers", pod("{}"), debugged, Some("spec.ephemeralContainers[0]")),
        ("cronjobs", "", cron_job(bad(""), 1), cron_job(bad(""), 2), None),
        (
            "cronjobs",
            "",
            cron_job(bad(""), 1),
            cron_job(labelled(), 1),
            Some("spec.jobTemplate.spec.template.spec.hostPID"),
        ),
    ] {
        let request = Request { operation: Operation::Update, old_object: &old, sub_resource, ..create(&new, plural) };
        let found = judge(RESTRICTED, "", &request);
        assert!(
            expected.map_or(found.is_empty(), |path| found.len() == 1 && found[0].contains(path)),
            "{new}: {found:?}"
        );
    }
}

#[test]
fn a_namespace_may_keep_a_bad_label_but_not_gain_one() {
    let namespace = yaml("{apiVersion: v1, metadata: {labels: {pod-security.kubernetes.io/warn-version: '1.34'}}}");
    let request = create(&namespace, "namespaces");
    let expected = "deny namespace-label metadata.labels[pod-security.kubernetes.io/warn-version]";
    assert_eq!(judge(Settings::default(), "", &request), [expected]);
    let update = Request { operation: Operation::Update, old_object: &namespace, ..request };
    assert_eq!(judge(Settings::default(), "", &update), [""; 0]);
}
