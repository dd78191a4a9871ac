//! `--kubernetes-version` and `--feature-gates`.

use crate::support::{Run, run};

fn pod(container: &str, spec: &str) -> String {
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: a, image: a, {container}}}], {spec}}}}}"
    )
}

fn check(flags: &str, manifest: &str) -> Run {
    run(format!("check a.yaml {flags}").trim_end(), &[("a.yaml", manifest)])
}

#[test]
fn a_denial_names_the_version_that_would_not_give_it() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: 1st}, spec: {ports: [{port: 80}]}}";
    let range =
        "{apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: a}, spec: {cidrs: [10.0.0.0/24]}}";
    let slice = "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, addressType: IPv6,
        endpoints: [{addresses: ['2001:DB8::1']}]}";
    let flow = "{apiVersion: flowcontrol.apiserver.k8s.io/v1beta3, kind: FlowSchema, metadata: {name: a}, spec: {priorityLevelConfiguration: {name: a}}}";
    let from_file =
        pod("env: [{name: A, valueFrom: {fileKeyRef: {volumeName: a, path: a, key: A}}}]", "volumes: [{name: a}]");
    for (manifest, denies, accepts) in [
        (pod("env: [{name: 'a b'}]", ""), "1.31", "1.32"),
        (pod("lifecycle: {preStop: {sleep: {seconds: 0}}}", ""), "1.32", "1.33"),
        (pod("", "resources: {limits: {memory: 1Gi}}"), "1.30", "1.32"),
        (pod("", "volumes: [{name: a, emptyDir: {mode: 448}}]"), "1.34", "1.37"),
        (pod("", "hostAliases: [{ip: 010.0.0.1}]"), "1.37", "1.35"),
        (from_file, "1.34", "1.35"),
        (service.to_owned(), "1.34", "1.36"),
        (range.to_owned(), "1.31", "1.33"),
        (flow.to_owned(), "1.34", "1.31"),
        (slice.to_owned(), "1.33", "1.32"),
    ] {
        check(&format!("--kubernetes-version {denies}"), &manifest).exits(1).says(accepts);
        check(&format!("--kubernetes-version {accepts}"), &manifest).exits(0);
    }
    let everywhere = check("", &pod("ports: [{containerPort: 70000}]", "")).exits(1);
    assert!(!everywhere.stdout.contains("Kubernetes"), "{}", everywhere.stdout);
}

#[test]
fn what_an_older_server_stores_unchecked_is_a_warning() {
    let set = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}},
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a}]}}}}";
    check("", set).exits(1).says("image: is required");
    check("--kubernetes-version 1.33", set).exits(0).says("1.34 refuses it");
    let service = "{apiVersion: v1, kind: Service, metadata: {name: a},
        spec: {type: LoadBalancer, loadBalancerIP: web, ports: [{port: 80}]}}";
    check("--kubernetes-version 1.32", service).exits(0).says("is not an IP address");
}

#[test]
fn a_gate_overrides_the_versions_default() {
    let manifest = pod("env: [{name: 'a b'}]", "");
    check("--kubernetes-version 1.31 --feature-gates RelaxedEnvironmentVariableValidation=true", &manifest).exits(0);
    check("--kubernetes-version 1.32 --feature-gates RelaxedEnvironmentVariableValidation=false", &manifest).exits(1);
}

#[test]
fn a_field_that_its_gate_drops_is_no_change() {
    let claim = |more: &str| {
        format!(
            "{{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {{name: a}},
            spec: {{devices: {{requests: [{{name: a, exactly: {{deviceClassName: a, {more}}}}}]}}}}}}"
        )
    };
    let (old, new) = (claim(""), claim("capacity: {requests: {memory: 1Gi}}"));
    let files = [("old.yaml", old.as_str()), ("new.yaml", new.as_str())];
    let line = "check new.yaml --base old.yaml --unknown-kinds ignore";
    run(line, &files).exits(0);
    run(&format!("{line} --feature-gates DRAConsumableCapacity=true"), &files).exits(1).says("cannot change");
}

#[test]
fn pod_security_and_cel_follow_the_version() {
    let unmasked = pod("securityContext: {procMount: Unmasked}", "hostUsers: false");
    check("--pod-security baseline", &unmasked).exits(1).says("Kubernetes 1.35 accepts this");
    check("--pod-security baseline --kubernetes-version 1.35", &unmasked).exits(0);
    check("--pod-security restricted --kubernetes-version 1.35", &unmasked).says("pod-security/proc-mount");

    let policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: a}, spec: {
        matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
        validations: [{expression: isSemver(object.metadata.name)}]}}";
    check("--kubernetes-version 1.33", policy).exits(1).says("only from 1.34");
    check("", policy).exits(0);
}

#[test]
fn an_upgrade_says_which_version_each_finding_is_for() {
    let manifest = pod("env: [{name: 'a b'}], ports: [{containerPort: 70000}]", "hostAliases: [{ip: 010.0.0.1}]");
    let findings = check("-o json --kubernetes-version 1.36 --kubernetes-version 1.31", &manifest).exits(1).findings();
    let mut labels: Vec<String> = findings
        .iter()
        .map(|(_, finding)| {
            format!("{} {}", finding["severity"], finding["message"].as_str().unwrap().rsplit('(').next().unwrap())
        })
        .collect();
    labels.sort();
    assert_eq!(
        labels,
        [
            r#""deny" in Kubernetes 1.31 and 1.36)"#,
            r#""deny" only in Kubernetes 1.31)"#,
            r#""deny" only in Kubernetes 1.36)"#,
            r#""warn" only in Kubernetes 1.31)"#,
        ]
    );
}

#[test]
fn the_flag_comes_before_the_configuration_and_that_before_a_catalog_file() {
    let manifest = pod("env: [{name: 'a b'}]", "");
    let files = [
        ("a.yaml", manifest.as_str()),
        ("catalog.yaml", "{version: 1, kubernetesVersion: '1.30', resources: [pods]}"),
        ("config.yaml", "{version: 1, kubernetesVersion: '1.32'}"),
        ("number.yaml", "{version: 1, kubernetesVersion: 1.30}"),
    ];
    run("check a.yaml --catalog catalog.yaml", &files).exits(1);
    run("check a.yaml --catalog catalog.yaml --config config.yaml", &files).exits(0);
    run("check a.yaml --config config.yaml --kubernetes-version v1.31.4", &files).exits(1);
    run("check a.yaml --config number.yaml", &files).exits(1).says("1.32 accepts");
    run("check a.yaml --kubernetes-version 1.29", &files).exits(2).says("from 1.30 to 1.37");
}
