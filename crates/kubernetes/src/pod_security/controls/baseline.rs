//! The controls of the baseline standard.

use porteiro_core::syntax::text::{one_of, quote};
use porteiro_core::{Rule, Severity};

use super::super::Level;
use super::{Control, Pod, TRAITS, Violations};

pub const CONTROLS: &[Control] = &[
    HOST_PROCESS,
    HOST_NAMESPACES,
    PRIVILEGED,
    CAPABILITIES,
    HOST_PATH,
    HOST_PORTS,
    HOST_PROBES,
    APPARMOR,
    SELINUX,
    PROC_MOUNT,
    SECCOMP,
    SYSCTLS,
];

/// Windows HostProcess containers.
const HOST_PROCESS: Control = Control {
    rule: Rule {
        id: "pod-security/host-process",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A Pod or container with `windowsOptions.hostProcess: true` (baseline).",
        why: "A HostProcess container has privileged access to the Windows node.",
        fix: "Remove `hostProcess`, or set it to false.",
    },
    since: 0,
    check: host_process,
};

fn host_process(pod: &Pod<'_>, violations: &mut Violations) {
    let flags = pod.all_settings("windowsOptions").map(|options| options.field("hostProcess"));
    violations.forbid_true(flags, "HostProcess containers are not allowed; remove it, or set it to false");
}

/// The node's network, process and IPC namespaces.
const HOST_NAMESPACES: Control = Control {
    rule: Rule {
        id: "pod-security/host-namespaces",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A Pod with `hostNetwork`, `hostPID` or `hostIPC` set to true (baseline).",
        why: "The Pod can see and reach the node's traffic, processes or shared memory.",
        fix: "Remove the field, or set it to false.",
    },
    since: 0,
    check: host_namespaces,
};

fn host_namespaces(pod: &Pod<'_>, violations: &mut Violations) {
    let flags = ["hostNetwork", "hostPID", "hostIPC"].map(|name| pod.spec.field(name));
    violations.forbid_true(flags, "the node's namespaces must not be shared; remove it, or set it to false");
}

/// Privileged containers.
const PRIVILEGED: Control = Control {
    rule: Rule {
        id: "pod-security/privileged",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A container with `securityContext.privileged: true` (baseline).",
        why: "It turns off nearly everything that separates a container from its node.",
        fix: "Remove `privileged`, and add only the capabilities that the container needs.",
    },
    since: 0,
    check: privileged,
};

fn privileged(pod: &Pod<'_>, violations: &mut Violations) {
    let flags = pod.container_settings("privileged");
    violations.forbid_true(flags, "privileged containers are not allowed; remove it, or set it to false");
}

/// Capabilities beyond a container runtime's default set.
const CAPABILITIES: Control = Control {
    rule: Rule {
        id: "pod-security/capabilities",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A container that adds a capability beyond the runtimes' default set, such as SYS_ADMIN or NET_RAW (baseline).",
        why: "These let a container reconfigure or escape to its node.",
        fix: "Remove the capability from `capabilities.add`.",
    },
    since: 0,
    check: capabilities,
};

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

fn capabilities(pod: &Pod<'_>, violations: &mut Violations) {
    let added = pod.container_settings("capabilities").flat_map(|capabilities| capabilities.field("add").items());
    for capability in added.filter(|capability| !DEFAULT_CAPABILITIES.contains(&capability.text())) {
        violations.add(capability, format!("the capability {} must not be added; remove it", quote(capability.text())));
    }
}

/// Volumes that are folders of the node.
const HOST_PATH: Control = Control {
    rule: Rule {
        id: "pod-security/host-path",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A `hostPath` volume (baseline).",
        why: "It exposes the node's files, such as the container runtime's socket.",
        fix: "Use an emptyDir, a ConfigMap or a PersistentVolumeClaim.",
    },
    since: 0,
    check: host_path,
};

fn host_path(pod: &Pod<'_>, violations: &mut Violations) {
    let sources = pod.spec.field("volumes").items().map(|volume| volume.field("hostPath"));
    for source in sources.filter(|source| source.is_set()) {
        violations.add(source, "hostPath volumes are not allowed; use an emptyDir or a persistentVolumeClaim");
    }
}

/// Ports of the node.
const HOST_PORTS: Control = Control {
    rule: Rule {
        id: "pod-security/host-ports",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A container port with a `hostPort` other than 0 (baseline).",
        why: "It takes a port of the node, past Services and NetworkPolicies.",
        fix: "Remove `hostPort`, and expose the port with a Service.",
    },
    since: 0,
    check: host_ports,
};

fn host_ports(pod: &Pod<'_>, violations: &mut Violations) {
    let ports = pod.containers().flat_map(|container| container.field("ports").items());
    for port in ports.map(|port| port.field("hostPort")).filter(|port| port.is_set() && port.as_i64() != Some(0)) {
        violations.add(port, "host ports are not allowed; remove it, and expose the port with a Service");
    }
}

/// Probes and lifecycle hooks that name a host.
const HOST_PROBES: Control = Control {
    rule: Rule {
        id: "pod-security/host-probes",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A probe or lifecycle hook whose `httpGet` or `tcpSocket` has a `host` (baseline, since v1.34).",
        why: "The kubelet makes the connection, so it can reach whatever the node can.",
        fix: "Remove `host`; the Pod's own address is the default.",
    },
    since: 34,
    check: host_probes,
};

fn host_probes(pod: &Pod<'_>, violations: &mut Violations) {
    for container in pod.containers() {
        let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|name| container.field(name));
        let hooks = ["postStart", "preStop"].map(|name| container.field("lifecycle").field(name));
        let actions = probes
            .into_iter()
            .chain(hooks)
            .flat_map(|handler| ["httpGet", "tcpSocket"].map(|name| handler.field(name)));
        for host in actions.map(|action| action.field("host")).filter(|host| !host.text().is_empty()) {
            violations.add(host, "probes and hooks must not name a host; remove it to use the Pod's own address");
        }
    }
}

/// AppArmor profiles, as fields and as the older annotations.
const APPARMOR: Control = Control {
    rule: Rule {
        id: "pod-security/apparmor",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "An AppArmor profile other than the default or a local one, in `appArmorProfile` or an annotation (baseline).",
        why: "It turns off the confinement that the runtime gives by default.",
        fix: "Remove the profile, or use RuntimeDefault or Localhost.",
    },
    since: 0,
    check: apparmor,
};

fn apparmor(pod: &Pod<'_>, violations: &mut Violations) {
    violations.forbid_unconfined(pod.all_settings("appArmorProfile"));
    violations.forbid_annotations(pod, |key, profile| {
        let is_confined = matches!(profile, "" | "runtime/default") || profile.starts_with("localhost/");
        key.starts_with("container.apparmor.security.beta.kubernetes.io/") && !is_confined
    });
}

/// SELinux types, users and roles.
const SELINUX: Control = Control {
    rule: Rule {
        id: "pod-security/selinux",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "An SELinux user or role, or a type that is not one for containers (baseline).",
        why: "Another label can give a container the node's own access.",
        fix: "Remove `user` and `role`, and leave `type` unset or use container_t.",
    },
    since: 0,
    check: selinux,
};

/// Each with the version that first allowed it.
const SELINUX_TYPES: [(&str, u32); 4] =
    [("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

fn selinux(pod: &Pod<'_>, violations: &mut Violations) {
    let types = || SELINUX_TYPES.iter().filter(|(_, since)| *since <= pod.version).map(|(name, _)| *name);
    for options in pod.all_settings("seLinuxOptions") {
        let kind = options.field("type");
        if !kind.text().is_empty() && !types().any(|allowed| allowed == kind.text()) {
            violations
                .add(kind, format!("the SELinux type {} is not allowed; use {}", quote(kind.text()), one_of(types())));
        }
        for field in
            ["user", "role"].map(|name| options.field(name)).into_iter().filter(|field| !field.text().is_empty())
        {
            violations.add(field, "an SELinux user or role must not be set; remove it");
        }
    }
}

/// The masks over `/proc`.
const PROC_MOUNT: Control = Control {
    rule: Rule {
        id: "pod-security/proc-mount",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A container with a `procMount` other than Default (baseline).",
        why: "The masks hide parts of `/proc` that describe and control the node.",
        fix: "Remove `procMount`.",
    },
    since: 0,
    check: proc_mount,
};

fn proc_mount(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.level == Level::Baseline && pod.is_spared_by_user_namespace() {
        return;
    }
    for mount in pod.container_settings("procMount").filter(|mount| mount.is_set() && mount.text() != "Default") {
        violations.add(mount, "/proc must keep its masks; remove it, or set it to Default");
    }
}

/// Seccomp profiles that turn filtering off.
const SECCOMP: Control = Control {
    rule: Rule {
        id: "pod-security/seccomp",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A seccomp profile of the type Unconfined (baseline).",
        why: "It lets a container make every system call.",
        fix: "Use the type RuntimeDefault or Localhost.",
    },
    since: 0,
    check: seccomp,
};

fn seccomp(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.version >= 19 {
        return violations.forbid_unconfined(pod.all_settings("seccompProfile"));
    }
    // Before there was a field, there were annotations.
    violations.forbid_annotations(pod, |key, profile| {
        let container = key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/");
        let is_profile = key == "seccomp.security.alpha.kubernetes.io/pod"
            || container.is_some_and(|name| pod.containers().any(|container| container.get("name").text() == name));
        is_profile && !matches!(profile, "runtime/default" | "docker/default") && !profile.starts_with("localhost/")
    });
}

/// Kernel parameters that are not confined to the Pod.
const SYSCTLS: Control = Control {
    rule: Rule {
        id: "pod-security/sysctls",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A sysctl outside the safe set (baseline).",
        why: "Others can affect every Pod of the node.",
        fix: "Remove the sysctl, or have it set on the node.",
    },
    since: 0,
    check: sysctls,
};

/// Each with the version that first allowed it.
const SAFE_SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

fn sysctls(pod: &Pod<'_>, violations: &mut Violations) {
    let is_safe = |name: &str| SAFE_SYSCTLS.iter().any(|(safe, since)| *safe == name && *since <= pod.version);
    let names = pod.own_setting("sysctls").items().map(|sysctl| sysctl.field("name"));
    for name in names.filter(|name| !is_safe(name.text())) {
        violations.add(name, format!("the sysctl {} is not in the safe set; remove it", quote(name.text())));
    }
}
