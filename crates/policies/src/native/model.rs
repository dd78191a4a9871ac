//! Policies and bindings, compiled.

use porteiro_cel::{Program, Variable};
use porteiro_core::{Reason, RuleId, Severity};

use super::matching::{Criteria, Selector};

/// `Body` is [`Validating`] or [`Mutating`].
pub struct Policy<Body> {
    pub common: Common,
    pub body: Body,
}

/// What both kinds of policy have.
pub struct Common {
    pub name: String,
    pub rule: RuleId,
    pub constraints: Criteria,
    pub param_kind: Option<ParamKind>,
    pub conditions: Vec<Program>,
    pub variables: Vec<Variable>,
    /// How many of the first variables its language has defined. A trace leaves them out.
    pub predefined_variables: usize,
    /// `failurePolicy: Ignore`.
    pub ignores_failures: bool,
    pub bindings: Vec<Binding>,
}

impl Common {
    /// With no constraints, conditions, variables or bindings.
    pub fn bare(rule: RuleId) -> Common {
        Common {
            name: rule.as_str().split_once('/').unwrap_or_default().1.to_owned(),
            rule,
            constraints: Criteria::default(),
            param_kind: None,
            conditions: Vec::new(),
            variables: Vec::new(),
            predefined_variables: 0,
            ignores_failures: false,
            bindings: Vec::new(),
        }
    }

    /// Whether one of its conditions or variables reads this input.
    pub fn names_input(&self, input: usize) -> bool {
        let variables = self.variables.iter().map(|variable| &variable.program);
        self.conditions.iter().chain(variables).any(|program| program.names_input(input))
    }
}

pub struct Validating {
    pub validations: Vec<Validation>,
    /// Each key with the expression for its value.
    pub annotations: Vec<(String, Program)>,
}

pub struct Validation {
    pub test: Program,
    pub message_expression: Option<Program>,
    /// For when the expression gives no message.
    pub message: String,
    pub reason: Reason,
}

pub struct Mutating {
    pub mutations: Vec<(PatchType, Program)>,
    /// `reinvocationPolicy: IfNeeded`.
    pub is_reinvoked: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PatchType {
    /// Before Kubernetes 1.35, it fails on an object that has duplicate list keys.
    ApplyConfiguration {
        allows_duplicates: bool,
    },
    JsonPatch,
}

#[derive(Default)]
pub struct Binding {
    /// Empty in a language that has no bindings.
    pub name: String,
    pub criteria: Criteria,
    pub param_ref: Option<ParamRef>,
    /// The `validationActions`. The failures of a mutating policy are denials.
    pub actions: Vec<Severity>,
}

pub struct ParamKind {
    pub api_version: String,
    pub kind: String,
}

pub struct ParamRef {
    /// Empty when params are chosen by the selector.
    pub name: String,
    pub selector: Selector,
    /// Empty for the request's own namespace.
    pub namespace: String,
    /// `parameterNotFoundAction: Deny`.
    pub is_required: bool,
}
