//! Reads a constraint.

use std::sync::Arc;

use porteiro_core::secrets::SecretTexts;
use porteiro_core::syntax::text::{one_of, quote};
use porteiro_core::value::{Field, Value};
use porteiro_core::{Findings, Origin, Problem, Severity};
use porteiro_kubernetes::{apiserver, schema};
use porteiro_policies::native::extension::Reader;

use super::{criteria, rule_id};
use crate::constraint::{Actions, Constraint};
use crate::template::Template;

pub const ACTIONS: [(&str, Severity); 3] =
    [("deny", Severity::Deny), ("warn", Severity::Warn), ("dryrun", Severity::Audit)];

const ADMISSION_POINTS: [&str; 2] = ["validation.gatekeeper.sh", "vap.k8s.io"];
const AUDIT_POINT: &str = "audit.gatekeeper.sh";
const GATOR_POINT: &str = "gator.gatekeeper.sh";

pub fn read(root: Field<'_>, template: &Arc<Template>, is_in_suite: bool, reader: &mut Reader<'_>) -> Constraint {
    let spec = root.field("spec");
    reader.check_fields(spec, "match parameters enforcementAction scopedEnforcementActions");
    let mut document = root.to_static();
    document.or_insert("spec", Value::empty_map);
    apiserver::apply_defaults(&template.resource, &mut document);

    let mut faults = Findings::default();
    schema::check(&template.resource, Origin::File, &document, &mut faults);
    for fault in faults.into_list() {
        // An API server refuses an unknown parameter, and gator does not.
        let severity =
            if is_in_suite && fault.rule.is(&schema::UNKNOWN_FIELD) { Severity::Warn } else { Severity::Deny };
        let (path, message) = (fault.path, fault.message);
        reader.problems.push(Problem { document: reader.document, path, severity, message, is_unsupported: false });
    }
    Constraint {
        id: rule_id(root),
        template: template.clone(),
        secrets: SecretTexts::of(&[&document]).into(),
        document,
        criteria: criteria::read(spec.field("match"), reader),
        actions: actions(spec, reader),
    }
}

fn actions(spec: Field<'_>, reader: &mut Reader<'_>) -> Actions {
    let scoped = spec.field("scopedEnforcementActions");
    let [deny, warn, dryrun] = ACTIONS.map(|(word, action)| (word, Some(action)));
    let everywhere = reader.choice(spec.field("enforcementAction"), &[deny, warn, dryrun, ("scoped", None)]);
    if everywhere.is_some() {
        if scoped.is_set() {
            reader.warn(scoped, "is ignored; set enforcementAction: scoped");
        }
        return Actions { admission: everywhere, audit: everywhere, gator: everywhere };
    }
    if scoped.items().len() == 0 {
        reader.error(scoped, "is required with enforcementAction: scoped; list each action with its enforcementPoints");
    }
    let mut actions = Actions::default();
    for item in scoped.items() {
        reader.check_fields(item, "action enforcementPoints");
        reader.required(item.field("action"));
        let action = Some(reader.choice(item.field("action"), &ACTIONS));
        for name in reader.list(item.field("enforcementPoints")).map(|point| point.field("name")) {
            let points = [
                (&ADMISSION_POINTS[..], &mut actions.admission),
                (&[AUDIT_POINT], &mut actions.audit),
                (&[GATOR_POINT], &mut actions.gator),
            ];
            let mut is_known = false;
            for (_, strongest) in
                points.into_iter().filter(|(names, _)| name.text() == "*" || names.contains(&name.text()))
            {
                (*strongest, is_known) = (action.max(*strongest), true);
            }
            if !is_known {
                let known = one_of(ADMISSION_POINTS.into_iter().chain([AUDIT_POINT, GATOR_POINT, "*"]));
                reader
                    .warn(name, format!("{} is no enforcement point, and is ignored; use {known}", quote(name.text())));
            }
        }
    }
    actions
}
