//! The security contexts of a Pod and its containers, and the host's namespaces.

use std::ops::RangeInclusive;

use porteiro_core::syntax::names::Validity;
use porteiro_core::value::Field;

use super::super::checker::{Checker, Form, each, is_true, lists};
use super::super::forms::{self, require};
use super::containers;
use crate::Gate;

const IDS: RangeInclusive<i64> = 0..=i32::MAX as i64;

pub fn check(check: &mut Checker<'_>, spec: Field<'_>) {
    let context = spec.field("securityContext");
    any_context(check, context);
    check.range(context.field("fsGroup"), IDS);
    context.field("supplementalGroups").items().for_each(|group| check.range(group, IDS));
    check.one_of(context.field("fsGroupChangePolicy"), &["Always", "OnRootMismatch"]);
    check.one_of(context.field("supplementalGroupsPolicy"), &["Merge", "Strict"]);
    let change_policies: &[&str] =
        if check.platform.has(Gate::SELinuxMount) { &["Recursive", "MountOption"] } else { &["Recursive"] };
    check.one_of(context.field("seLinuxChangePolicy"), change_policies);
    sysctls(check, spec);
    host_namespaces(check, spec);
    containers(spec).for_each(|container| container_context(check, container.field("securityContext"), spec));
}

fn any_context(check: &mut Checker<'_>, context: Field<'_>) {
    check.range(context.field("runAsUser"), IDS);
    check.range(context.field("runAsGroup"), IDS);
    profile(check, context.field("seccompProfile"), forms::relative_path);
    profile(check, context.field("appArmorProfile"), |name| {
        require((1..4096).contains(&name.len()), "must be 1 to 4095 characters")?;
        forms::trimmed(name)
    });
}

fn profile(check: &mut Checker<'_>, profile: Field<'_>, local_form: Form) {
    let (kind, local) = (profile.field("type"), profile.field("localhostProfile"));
    if profile.is_set() {
        check.required_one_of(kind, &["RuntimeDefault", "Localhost", "Unconfined"]);
    }
    if check.belongs_to(local, kind, "Localhost") {
        check.form(local, local_form);
    }
}

fn container_context(check: &mut Checker<'_>, context: Field<'_>, spec: Field<'_>) {
    any_context(check, context);
    let proc_mount = context.field("procMount");
    let host_users = spec.field("hostUsers");
    check.one_of(proc_mount, &["Default", "Unmasked"]);
    if proc_mount.text() == "Unmasked" && host_users.as_bool() != Some(false) {
        check.excluded_by(proc_mount, host_users, "to Unmasked unless hostUsers is false");
    }
    if context.field("allowPrivilegeEscalation").as_bool() != Some(false) {
        return;
    }
    if is_true(context.field("privileged")) {
        check.invalid(context, "is privileged, so allowPrivilegeEscalation cannot be false; change one");
    }
    // The server looks only for this spelling, not for SYS_ADMIN.
    if lists(context.field("capabilities").field("add"), "CAP_SYS_ADMIN") {
        check.invalid(context, "adds CAP_SYS_ADMIN, so allowPrivilegeEscalation cannot be false; change one");
    }
}

fn host_namespaces(check: &mut Checker<'_>, spec: Field<'_>) {
    let (host_users, shares_processes) = (spec.field("hostUsers"), spec.field("shareProcessNamespace"));
    if is_true(shares_processes) && is_true(spec.field("hostPID")) {
        check.excluded_by(shares_processes, spec.field("hostPID"), "with hostPID");
    }
    if host_users.as_bool() == Some(false) {
        let may_share_network = check.platform.has(Gate::UserNamespacesHostNetworkSupport);
        let shared = ["hostPID", "hostIPC"].into_iter().chain((!may_share_network).then_some("hostNetwork"));
        let refuses_devices = check.platform.minor() >= 34;
        let devices = containers(spec).map(|container| container.field("volumeDevices")).filter(|_| refuses_devices);
        for field in shared.map(|name| spec.field(name)).chain(devices) {
            check.excluded_by(field, host_users, "when hostUsers is false");
        }
    }
}

fn sysctls(check: &mut Checker<'_>, spec: Field<'_>) {
    let names = each(spec.field("securityContext").field("sysctls"), "name");
    check.unique(names.clone());
    for name in names {
        check.required_form(name, sysctl_name);
        if let Some(switch) = host_switch(name.text()).filter(|switch| is_true(spec.field(switch))) {
            check.invalid(name, format!("would change the host, because {switch} is true; remove one"));
        }
    }
}

fn sysctl_name(text: &str) -> Validity {
    let is_edge = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_edge)
            && part.ends_with(is_edge)
            && part.chars().all(|inner| is_edge(inner) || "-_".contains(inner))
    };
    require(
        text.len() <= 253 && text.split(['.', '/']).all(is_part),
        "must be a lower-case name such as net.core.somaxconn",
    )
}

/// The Pod field that, if true, would make this sysctl apply to the host.
fn host_switch(name: &str) -> Option<&'static str> {
    const IPC_SYSCTLS: [&str; 10] =
        ["sem", "shm", "shmall", "shmmax", "shmmni", "shm_rmid_forced", "msg", "msgmax", "msgmnb", "msgmni"];
    match name.split_once(['.', '/'])? {
        ("net", _) => Some("hostNetwork"),
        ("kernel", rest) if IPC_SYSCTLS.contains(&rest) => Some("hostIPC"),
        ("fs", rest) if rest.starts_with("mqueue") => Some("hostIPC"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn pod_security() {
        let cases = "
            securityContext.runAsUser = -1
            securityContext.supplementalGroups[0] = 2147483648
            securityContext.fsGroupChangePolicy = Never
            securityContext.seccompProfile.type = Localhost => securityContext.seccompProfile.localhostProfile
            securityContext.seccompProfile.localhostProfile = a
            securityContext.appArmorProfile.type = Localhost & securityContext.appArmorProfile.localhostProfile = ''
            securityContext.sysctls[0].name = Kernel.sem
            hostIPC = true => securityContext.sysctls[0].name
            hostNetwork = true & securityContext.sysctls[0].name = net/core/somaxconn
            hostPID = true & shareProcessNamespace = true
            hostUsers = false & hostPID = true";
        assert_cases("Pod", "spec", cases);
    }

    #[test]
    fn container_security() {
        let cases = "
            securityContext.privileged = true => securityContext
            securityContext = {privileged: true} => ok
            securityContext.capabilities.add = [CAP_SYS_ADMIN] => securityContext
            securityContext.capabilities.add = [SYS_ADMIN] => ok
            securityContext.procMount = Unmasked";
        assert_cases("Pod", "spec.containers[0]", cases);
    }
}
