//! The Pod Security Standards: <https://kubernetes.io/docs/concepts/security/pod-security-standards/>.

mod controls;
mod labels;
mod pod;
#[cfg(test)]
mod tests;

use porteiro_core::value::{Field, FieldPath, NULL};
use porteiro_core::{Context, Findings, Operation, Reason, Request};

use self::controls::Violations;
pub use self::controls::rules;
use self::pod::Pod;
use crate::Platform;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Enforced where a Namespace's labels name no level.
    pub default: Level,
    /// Enforced whatever the labels say.
    pub floor: Level,
}

impl Level {
    pub const ALL: [Level; 3] = [Level::Privileged, Level::Baseline, Level::Restricted];

    pub fn as_str(self) -> &'static str {
        match self {
            Level::Privileged => "privileged",
            Level::Baseline => "baseline",
            Level::Restricted => "restricted",
        }
    }
}

pub fn check(
    platform: Platform,
    settings: Settings,
    request: &Request<'_>,
    context: &dyn Context,
    findings: &mut Findings,
) {
    if !matches!(request.operation, Operation::Create | Operation::Update) {
        return;
    }
    let Some(path_to_pod) = pod::path_in_object(request) else { return labels::check_namespace(request, findings) };
    let labels = context.namespace(request.namespace).map_or(&NULL, |namespace| namespace.at(&["metadata", "labels"]));
    let demands = labels::demands(settings, labels);
    if demands.iter().all(|demand| demand.level == Level::Privileged) || pod::is_unchanged(request, path_to_pod) {
        return;
    }

    let pod = path_to_pod.iter().fold(request.root(), |field, name| field.field(name));
    let mut violations = Violations::default();
    for demand in demands {
        let pod = Pod::new(pod, demand.version.min(platform.minor().into()), demand.level);
        for control in controls::of_level(demand.level).filter(|control| control.since <= pod.version) {
            (control.check)(&pod, &mut violations);
            for (path, advice) in violations.found.drain(..) {
                let message = format!("violates PodSecurity \"{demand}\": {advice}");
                findings.add_at(&control.rule, path, message).severity(demand.severity).reason(Reason::Forbidden);
            }
        }
    }
}

/// A field that breaks a control.
pub struct Violation {
    /// The id of the control's rule.
    pub control: &'static str,
    pub path: FieldPath,
    pub advice: String,
}

/// For a policy language that applies the standards itself. `pod` has a Pod's `metadata` and `spec`, and `minor` is the
/// standards' version. A field that breaks two controls is listed for each.
pub fn violations(pod: Field<'_>, level: Level, minor: u8) -> Vec<Violation> {
    let pod = Pod::new(pod, minor.into(), level);
    let mut all = Vec::new();
    for control in controls::of_level(level).filter(|control| control.since <= pod.version) {
        let mut violations = Violations::default();
        (control.check)(&pod, &mut violations);
        all.extend(violations.found.into_iter().map(|(path, advice)| Violation {
            control: control.rule.id,
            path,
            advice,
        }));
    }
    all
}
