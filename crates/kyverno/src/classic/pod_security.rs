//! `validate.podSecurity`, and what exempts a Pod from its controls.

use porteiro_cel::{Outcome, Val};
use porteiro_core::syntax::text::quote;
use porteiro_core::value::{Field, Segment, Value};
use porteiro_kubernetes::pod_security::{self, Level, Violation};

use super::Exception;
use super::scope::Scope;
use crate::autogen::{Target, WORKLOADS};
use crate::formats::wildcard::any_matches;
use crate::jmespath::Environment;
use crate::outcome::Status;

/// Kyverno's name for each control, with the ends of the ids of porteiro's rules for it.
pub const CONTROLS: [(&str, &[&str]); 15] = [
    ("HostProcess", &["host-process"]),
    ("Host Namespaces", &["host-namespaces"]),
    ("Privileged Containers", &["privileged"]),
    ("Capabilities", &["capabilities", "drop-capabilities"]),
    ("HostPath Volumes", &["host-path"]),
    ("Host Ports", &["host-ports"]),
    ("AppArmor", &["apparmor"]),
    ("SELinux", &["selinux"]),
    ("/proc Mount Type", &["proc-mount"]),
    ("Seccomp", &["seccomp", "seccomp-required"]),
    ("Sysctls", &["sysctls"]),
    ("Volume Types", &["volume-types"]),
    ("Privilege Escalation", &["privilege-escalation"]),
    ("Running as Non-root", &["run-as-non-root"]),
    ("Running as Non-root user", &["run-as-user"]),
];

pub struct PodSecurity {
    pub level: Level,
    pub minor: u8,
    pub exemptions: Vec<Exemption>,
}

pub struct Exemption {
    pub controls: &'static [&'static str],
    /// With none it is for the Pod's own fields, and otherwise for those of containers with these images.
    pub images: Vec<String>,
    /// Such as `spec.containers[*].securityContext.capabilities.add`. Empty for every field of the control.
    pub field: String,
    pub values: Vec<String>,
}

impl PodSecurity {
    pub fn check<'a>(&self, exceptions: &[&Exception], scope: &mut Scope<'a>) -> Outcome<'a, Status> {
        let request = scope.invocation.admission.request;
        // A rule that names a workload itself is about its template too.
        let workloads = WORKLOADS.map(|(_, kind, _)| kind.to_owned());
        let target = Target::of_workload(request, &workloads).unwrap_or(scope.invocation.target);
        let pod = request.object.at(target.steps());
        let exemptions = || self.exemptions.iter().chain(exceptions.iter().flat_map(|exception| &exception.exemptions));
        let mut violations = pod_security::violations(Field::root(pod), self.level, self.minor);
        violations.retain(|violation| !exemptions().any(|exemption| exemption.covers(violation, pod)));
        let Some(first) = violations.first() else { return Ok(Status::Passed) };
        scope.notice(Val::from(first.path.select(pod)))?;
        let others = violations[1..].iter().map(|other| format!("; {}: {}", other.path, other.advice));
        let message = format!("violates PodSecurity {}: {}", quote(self.level.as_str()), first.advice);
        Ok(Status::failed(target.path().join(&first.path), others.fold(message, |message, other| message + &other)))
    }
}

impl Exemption {
    fn covers(&self, violation: &Violation, pod: &Value<'_>) -> bool {
        let image = match &violation.path.0[..] {
            [spec, list, item @ Segment::Index(_), ..]
                if list.name().is_some_and(|list| list.to_lowercase().ends_with("containers")) =>
            {
                Some(item.select(list.select(spec.select(pod))).get("image").text())
            }
            _ => None,
        };
        self.controls.iter().any(|control| violation.control.strip_prefix("pod-security/") == Some(control))
            && image.map_or(self.images.is_empty(), |image| any_matches(&self.images, image))
            && (self.field.is_empty() || self.covers_field(violation, pod))
    }

    fn covers_field(&self, violation: &Violation, pod: &Value<'_>) -> bool {
        let step = |segment: &Segment| match segment.name() {
            Some(key) if key.contains('/') => format!("[{key}]"),
            Some(name) => format!(".{name}"),
            None => "[*]".to_owned(),
        };
        let field: String = violation.path.0.iter().map(step).collect();
        let values = match violation.path.select(pod) {
            Value::Null | Value::List(_) => Vec::new(),
            Value::Str(text) => vec![text.to_string()],
            source @ Value::Map(_) if violation.control.ends_with("host-path") => {
                vec![source.get("path").text().to_owned()]
            }
            Value::Map(source) => source.iter().map(|(key, _)| key.to_owned()).collect(),
            other => vec![other.to_string()],
        };
        field.trim_start_matches('.').trim_end_matches("[*]") == self.field
            && values.iter().all(|value| any_matches(&self.values, value))
    }
}
