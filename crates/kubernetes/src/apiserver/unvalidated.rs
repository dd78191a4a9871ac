//! The fields that older API servers store without validating them.

use porteiro_core::value::Segment;
use porteiro_core::{Finding, Severity};

use crate::Platform;
use crate::catalog::Resource;
use crate::schema::{ENUM, REQUIRED};

/// The kind, the dotted path of a field, and the first minor version that validates it. The first row that fits counts.
const VALIDATED_FROM: [(&str, &str, u8); 7] = [
    ("HorizontalPodAutoscaler", "spec.metrics.object.describedObject.apiVersion", 34),
    ("HorizontalPodAutoscaler", "spec.scaleTargetRef.apiVersion", 34),
    ("StatefulSet", "spec.serviceName", 33),
    ("StatefulSet", "spec.template.spec.activeDeadlineSeconds", 0),
    ("StatefulSet", "spec.template.spec.restartPolicy", 0),
    ("StatefulSet", "spec.template.spec", 34),
    ("StatefulSet", "spec.volumeClaimTemplates", 34),
];

/// Turns denials about such fields into warnings. The object is stored, and fails when its controller acts on it.
pub fn warn_only_of_unvalidated(platform: Platform, resource: &Resource, findings: &mut [Finding]) {
    let is_validation = |finding: &Finding| {
        finding.rule.is(&ENUM) || finding.rule.is(&REQUIRED) || super::validation::is_rule_of_creation(&finding.rule)
    };
    for finding in findings.iter_mut().filter(|finding| finding.severity == Severity::Deny && is_validation(finding)) {
        let is_below = |path: &str| {
            let mut names = finding.path.0.iter().filter_map(Segment::name);
            path.split('.').all(|name| names.next() == Some(name))
        };
        let row = VALIDATED_FROM
            .iter()
            .find(|(kind, path, _)| resource.is_builtin() && *kind == resource.kind && is_below(path));
        if let Some((.., first)) = row.filter(|(.., first)| platform.minor() < *first) {
            finding.severity = Severity::Warn;
            finding.message += &format!(" ({platform} stores this though it cannot work, and 1.{first} refuses it)");
        }
    }
}
