//! A template's Rego: from a review to its violations, and from those to findings.

mod evaluation;
mod input;

use porteiro_core::secrets::SharedSecrets;
use porteiro_core::value::Value;
use porteiro_core::{Check, Finding, Origin, RuleId, RuleResult, Severity};
use porteiro_rego::{Doubts, Program};

use self::evaluation::{Evaluated, Violation};
use crate::constraint::Constraint;
use crate::inventory::Needs;
use crate::review::{Review, finding};

/// The rule whose members are the violations.
pub const ENTRY: &str = "violation";

pub struct Rego {
    pub program: Program,
    /// Set if it reads `data.inventory`.
    pub inventory: Option<Needs>,
}

impl Rego {
    /// One for each definition of the entry rule, with its line.
    pub fn checks(&self, template: &RuleId) -> impl Iterator<Item = (usize, Check)> {
        self.program.entry_lines().map(move |line| {
            (line, Check { owner: template.to_string(), name: format!("{ENTRY} at line {line} of the Rego") })
        })
    }

    /// `completed` is the object with what a cluster would add to it. That may prevent a denial, and never causes one.
    pub fn run(
        &self,
        constraint: &Constraint,
        review: Review<'_>,
        completed: Option<&Value<'_>>,
        secrets: &SharedSecrets<'_>,
    ) -> Vec<Finding> {
        let evaluated = self.evaluate(constraint, review, completed.unwrap_or(review.subject()), secrets);
        let Evaluated { violations, failed_lines, doubts, notes } = match evaluated {
            Ok(evaluated) => evaluated,
            Err(cause) => {
                if let Some(trace) = review.context.trace() {
                    trace.remark(&cause);
                }
                return vec![finding(&constraint.id, RuleResult::Error, Severity::Deny, cause)];
            }
        };
        let as_written = completed
            .filter(|_| !violations.is_empty())
            .and_then(|_| self.evaluate(constraint, review, review.subject(), secrets).ok());
        let to_finding = |violation: &Violation| {
            let is_from_additions = as_written.as_ref().is_some_and(|written| !written.has_same_violation(violation));
            self.report(&constraint.id, review, violation, is_from_additions)
        };
        let mut findings: Vec<Finding> = violations.iter().map(to_finding).collect();
        if let Some(trace) = review.context.trace() {
            notes.iter().for_each(|note| trace.remark(note));
            for (line, check) in self.checks(&constraint.template.id) {
                let mut own = violations.iter().zip(&findings).filter(|(each, _)| each.line == line).peekable();
                // Its violation may be the same as another definition's.
                let otherwise = if failed_lines.contains(&line) { RuleResult::Fail } else { RuleResult::Pass };
                trace.checked(check, own.peek().map_or(otherwise, |(_, finding)| finding.result));
                for (violation, finding) in own {
                    trace.finding(review.subject(), &finding.path, &finding.message);
                    violation.variables.iter().for_each(|(name, value)| trace.variable(name, value));
                }
            }
        }
        if let Some(why) = self.describe_doubts(doubts, review).filter(|_| findings.is_empty()) {
            // Nobody will check the rest of such a request later.
            let severity = if review.request.origin == Origin::Abridged { Severity::Warn } else { Severity::Audit };
            findings.push(finding(
                &constraint.id,
                RuleResult::NotChecked,
                severity,
                format!("not fully checked: {why}"),
            ));
        }
        findings
    }

    fn report(&self, rule: &RuleId, review: Review<'_>, violation: &Violation, is_from_additions: bool) -> Finding {
        const ADDITIONS: &str = "it passes as written, but not with what a cluster adds, such as a Pod's token volume \
                                 and tolerations or a Service's addresses and node ports";
        let doubt = self.describe_doubts(violation.doubts, review).or(is_from_additions.then(|| ADDITIONS.to_owned()));
        let reported = match (&violation.message, doubt) {
            (None, _) => {
                let message =
                    "a violation has no text as its msg, so Gatekeeper cannot report it; correct the template";
                finding(rule, RuleResult::Error, Severity::Audit, message)
            }
            (Some(message), Some(why)) => {
                let message = format!("could not be decided: {why} ({message})");
                finding(rule, RuleResult::NotChecked, Severity::Warn, message)
            }
            (Some(message), None) => finding(rule, RuleResult::Fail, Severity::Deny, message),
        };
        Finding { path: violation.path.clone(), ..reported }
    }

    fn describe_doubts(&self, doubts: Doubts, review: Review<'_>) -> Option<String> {
        if doubts.unknown_value {
            return Some(review.request.origin.describe_unknown_value().to_owned());
        }
        self.inventory.as_ref().filter(|_| doubts.missing_data).map(|needs| needs.describe_lack(review))
    }
}
