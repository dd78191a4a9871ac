//! A template's `K8sNativeValidation`. It is a ValidatingAdmissionPolicy with two more variables, so the native engine
//! runs it.

use porteiro_cel::{Arena, Host, KUBERNETES_1_34, Outcome};
use porteiro_core::Finding;
use porteiro_core::secrets::SharedSecrets;
use porteiro_core::value::Value;
use porteiro_policies::native::extension::{CelPolicy, Dialect, Evaluation, Validating};

use crate::constraint::Constraint;
use crate::review::Review;

pub fn dialect() -> Dialect {
    Dialect {
        libraries: &KUBERNETES_1_34,
        input: "params",
        variables: &[
            ("params", "has(params.spec.parameters) ? params.spec.parameters : null"),
            ("anyObject", "object == null ? oldObject : object"),
        ],
    }
}

/// Answers for `params`, which is the constraint.
struct Params<'c>(&'c Value<'static>);

impl Host for Params<'_> {
    fn input<'a>(&'a self, _: usize, _: &'a Arena) -> Outcome<'a> {
        Ok(self.0.into())
    }
}

/// `None` if a match condition is false.
pub fn run(
    policy: &CelPolicy<Validating>,
    constraint: &Constraint,
    review: Review<'_>,
    secrets: &SharedSecrets<'_>,
) -> Option<Vec<Finding>> {
    let params = Params(&constraint.document);
    let findings =
        policy.validate(Evaluation { secrets, extension: Some(&params), is_embedded: true, ..review.evaluation() });
    let has_applied = !findings.policies.is_empty();
    has_applied.then(|| findings.into_list())
}
