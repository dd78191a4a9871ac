//! The reports on what will be deployed and could not be rendered.

use porteiro_core::Finding;
use porteiro_core::value::FieldPath;
use porteiro_render::Gap;

use super::{Run, rules};
use crate::admission::Submission;
use crate::report::{Identity, ObjectReport, Placed};

impl Run {
    pub(super) fn report_gap(&self, gap: &Gap) -> ObjectReport {
        let identity = Identity {
            api_version: "render".to_owned(),
            kind: gap.kind.to_owned(),
            namespace: None,
            name: Some(gap.name.clone()),
        };
        let cause = match &gap.detail {
            Some(detail) => format!("not checked, since {}; {detail}", gap.cause),
            None => format!("not checked, since {}", gap.cause),
        };
        let note = Finding::not_checked(&rules::NOT_CHECKED, FieldPath::default(), format!("{} is {cause}", gap.name));
        let note = self.rules().enforce(&Submission::create(&self.submitter, self.now), &identity.to_object(), note);
        let placed =
            note.map(|note| Placed { at: Some(gap.place.at), listed_under: Some(cause), ..Placed::from(note) });
        ObjectReport {
            file: Some(gap.place.file.shown.clone()),
            line: Some(gap.place.at.line),
            identity,
            findings: placed.into_iter().collect(),
            ..ObjectReport::default()
        }
    }
}
