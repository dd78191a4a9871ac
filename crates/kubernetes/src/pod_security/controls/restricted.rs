//! The controls of the restricted standard, beyond those of baseline.

use porteiro_core::syntax::text::quote;
use porteiro_core::{Rule, Severity};

use super::{Control, Pod, TRAITS, Violations};

pub const CONTROLS: &[Control] =
    &[VOLUME_TYPES, PRIVILEGE_ESCALATION, RUN_AS_NON_ROOT, RUN_AS_USER, SECCOMP_REQUIRED, DROP_CAPABILITIES];

/// Volumes that reach storage directly.
const VOLUME_TYPES: Control = Control {
    rule: Rule {
        id: "pod-security/volume-types",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A volume that is not a configMap, csi, downwardAPI, emptyDir, ephemeral, image, persistentVolumeClaim, projected or secret (restricted).",
        why: "The other types mount storage that no administrator has granted.",
        fix: "Use a PersistentVolumeClaim.",
    },
    since: 0,
    check: volume_types,
};

const ALLOWED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

fn volume_types(pod: &Pod<'_>, violations: &mut Violations) {
    let members = pod.spec.field("volumes").items().flat_map(|volume| volume.entries());
    for (kind, source) in
        members.filter(|(kind, source)| source.is_set() && *kind != "name" && !ALLOWED_VOLUMES.contains(kind))
    {
        violations
            .add(source, format!("volumes of the type {} are not allowed; use a persistentVolumeClaim", quote(kind)));
    }
}

/// Gaining privileges through set-user-ID programs.
const PRIVILEGE_ESCALATION: Control = Control {
    rule: Rule {
        id: "pod-security/privilege-escalation",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A Linux container that does not set `allowPrivilegeEscalation: false` (restricted).",
        why: "Otherwise a set-user-ID program can make a process root.",
        fix: "Set it to false in each container's `securityContext`.",
    },
    since: 8,
    check: privilege_escalation,
};

fn privilege_escalation(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.is_spared_linux_settings() {
        return;
    }
    for flag in pod.container_settings("allowPrivilegeEscalation").filter(|flag| flag.as_bool() != Some(false)) {
        violations.add(flag, "privilege escalation must be turned off; set it to false");
    }
}

/// The promise not to run as root.
const RUN_AS_NON_ROOT: Control = Control {
    rule: Rule {
        id: "pod-security/run-as-non-root",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A container for which `runAsNonRoot` is not true, or a Pod that sets it to false (restricted).",
        why: "With it, the kubelet refuses to start an image whose user is root.",
        fix: "Set `runAsNonRoot: true` in the Pod's `securityContext`.",
    },
    since: 0,
    check: run_as_non_root,
};

fn run_as_non_root(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.is_spared_by_user_namespace() {
        return;
    }
    for flag in pod.all_settings("runAsNonRoot").filter(|flag| flag.is_set() && flag.as_bool() != Some(true)) {
        violations.add(flag, "containers must not run as root; set it to true");
    }
    for flag in pod.unset("runAsNonRoot") {
        violations.add(flag, "containers must not run as root; set it to true, here or in the Pod's securityContext");
    }
}

/// Running as user 0.
const RUN_AS_USER: Control = Control {
    rule: Rule {
        id: "pod-security/run-as-user",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A Pod or container with `runAsUser: 0` (restricted).",
        why: "User 0 is root, in the container and on the node.",
        fix: "Remove `runAsUser`, or name another user.",
    },
    since: 23,
    check: run_as_user,
};

fn run_as_user(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.is_spared_by_user_namespace() {
        return;
    }
    for user in pod.all_settings("runAsUser").filter(|user| user.as_i64() == Some(0)) {
        violations.add(user, "containers must not run as user 0; remove it, or name another user");
    }
}

/// A seccomp profile for every container.
const SECCOMP_REQUIRED: Control = Control {
    rule: Rule {
        id: "pod-security/seccomp-required",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A Linux container with no `seccompProfile`, of its own or from the Pod (restricted).",
        why: "Without one, most nodes filter no system calls.",
        fix: "Set `seccompProfile: {type: RuntimeDefault}` in the Pod's `securityContext`.",
    },
    since: 19,
    check: seccomp_required,
};

fn seccomp_required(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.is_spared_linux_settings() {
        return;
    }
    for profile in pod.unset("seccompProfile") {
        let advice = "a seccomp profile is required; set it to RuntimeDefault, here or in the Pod's securityContext";
        violations.add(profile.field("type"), advice);
    }
}

/// No capabilities, except the one for binding low ports.
const DROP_CAPABILITIES: Control = Control {
    rule: Rule {
        id: "pod-security/drop-capabilities",
        severity: Severity::Deny,
        traits: TRAITS,
        catches: "A Linux container that does not drop ALL capabilities, or adds one other than NET_BIND_SERVICE (restricted).",
        why: "Few programs need any, and each one helps an intruder.",
        fix: "Set `capabilities: {drop: [ALL]}` in each container's `securityContext`.",
    },
    since: 22,
    check: drop_capabilities,
};

fn drop_capabilities(pod: &Pod<'_>, violations: &mut Violations) {
    if pod.is_spared_linux_settings() {
        return;
    }
    for capabilities in pod.container_settings("capabilities") {
        let dropped = capabilities.field("drop");
        if !dropped.items().any(|capability| capability.text() == "ALL") {
            violations.add(dropped, "all capabilities must be dropped; add \"ALL\"");
        }
        for added in capabilities.field("add").items().filter(|added| added.text() != "NET_BIND_SERVICE") {
            violations.add(added, format!("only NET_BIND_SERVICE may be added; remove {}", quote(added.text())));
        }
    }
}
