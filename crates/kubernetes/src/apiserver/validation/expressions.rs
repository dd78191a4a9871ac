//! The CEL expressions inside policies, webhooks, CRDs and device selectors, which must compile and pass the type check.

use porteiro_cel::{ADMISSION_TYPES, DEVICE_TYPES, Environment, Program, Type, Variable};
use porteiro_core::syntax::names::{Validity, qualified_name};
use porteiro_core::value::{Field, is_unknown_text};

use super::checker::{Checker, each};
use super::forms::{self, require};
use crate::Platform;

pub const OLD_SELF: usize = 1;

/// Nothing is evaluated here, so the numbers that go with these names do not matter. A `messageExpression`
/// cannot use the first two, and only a policy with a `paramKind` can use the last.
const ADMISSION_INPUTS: [(&str, usize); 7] = [
    ("authorizer", 0),
    ("authorizer.requestResource", 0),
    ("object", 0),
    ("oldObject", 0),
    ("request", 0),
    ("namespaceObject", 0),
    ("params", 0),
];

/// What an expression may name.
#[derive(Clone, Copy)]
pub struct Scope<'s> {
    environment: Environment<'s>,
    /// Whether the inputs' types are all known. If not, only mistakes that hold for any types are reported.
    is_typed: bool,
}

impl<'s> Scope<'s> {
    fn new(platform: Platform, inputs: &'s [(&str, usize)], types: &'s [(&str, Type)]) -> Self {
        Scope {
            environment: Environment { inputs, types, ..Environment::new(platform.cel_libraries()) },
            is_typed: true,
        }
    }

    /// `types` are those of `self` and `oldSelf`, or none if the schema is not wholly known.
    pub fn of_schema(platform: Platform, types: &'s [(&str, Type)]) -> Self {
        Scope { is_typed: !types.is_empty(), ..Scope::new(platform, &[("self", 0), ("oldSelf", OLD_SELF)], types) }
    }

    pub fn of_webhook(platform: Platform) -> Self {
        Scope::new(platform, &ADMISSION_INPUTS[..ADMISSION_INPUTS.len() - 1], &*ADMISSION_TYPES)
    }

    /// The scope of a policy's match conditions, which cannot read its variables.
    pub fn of_policy(platform: Platform, spec: Field<'_>) -> Self {
        if spec.field("paramKind").is_set() {
            Scope::new(platform, &ADMISSION_INPUTS, &*ADMISSION_TYPES)
        } else {
            Scope::of_webhook(platform)
        }
    }

    pub fn with_variables(self, variables: &'s [Variable]) -> Self {
        Scope { environment: Environment { variables, ..self.environment }, ..self }
    }

    pub fn with_patch_types(self) -> Self {
        Scope { environment: Environment { has_patch_types: true, ..self.environment }, ..self }
    }

    fn without_authorizer(mut self) -> Self {
        let inputs = &mut self.environment.inputs;
        *inputs = inputs.strip_prefix(&ADMISSION_INPUTS[..2]).unwrap_or(inputs);
        self
    }

    /// Checks a policy's variables, each of which may name those before it.
    pub fn variables(self, check: &mut Checker<'_>, list: Field<'_>) -> Vec<Variable> {
        let mut variables = Vec::new();
        for variable in list.items() {
            let name = variable.field("name");
            check.required_form(name, identifier);
            // A broken variable is reported once, not again wherever it is used.
            let program = self.with_variables(&variables).compile(check, variable.field("expression"), &[]);
            variables.push(Variable { name: name.text().to_owned(), program: program.unwrap_or_default() });
        }
        variables
    }

    /// Checks a required expression. With `types`, its result must have one of them.
    pub fn compile(self, check: &mut Checker<'_>, expression: Field<'_>, types: &[&'static str]) -> Option<Program> {
        if !check.required(expression) {
            return None;
        }
        let compiled = Program::compile(expression.text(), self.environment).and_then(|program| match types {
            [_, ..] if !self.is_typed => program.returning(types),
            _ => program.refusal(types).map_or(Ok(program), Err),
        });
        let has_unknown_names = || self.environment.variables.iter().any(|variable| is_unknown_text(&variable.name));
        if let Err(complaint) = &compiled
            && !has_unknown_names()
        {
            check.invalid(expression, format!("does not compile: {complaint}"));
        }
        if expression.is_unknown() { None } else { compiled.ok() }
    }

    /// A condition, named by the member `name`, with the message for when it is false.
    pub fn validation<'v>(self, check: &mut Checker<'_>, validation: Field<'v>, name: &'v str) -> Option<Program> {
        let condition = self.compile(check, validation.field(name), &["bool"]);
        check.form(validation.field("message"), forms::one_line);
        if validation.field("messageExpression").is_set() {
            self.without_authorizer().compile(check, validation.field("messageExpression"), &["string"]);
        }
        condition
    }

    pub fn match_conditions(self, check: &mut Checker<'_>, conditions: Field<'_>) {
        check.at_most(conditions, 64);
        check.unique(each(conditions, "name"));
        for condition in conditions.items() {
            check.required_form(condition.field("name"), qualified_name);
            self.compile(check, condition.field("expression"), &["bool"]);
        }
    }
}

pub fn device_selector(check: &mut Checker<'_>, expression: Field<'_>) {
    // Only device selectors may use `cel.bind`. porteiro does not implement it, so it skips those that do.
    if !expression.text().contains(".bind") {
        // An attribute may be the whole result.
        Scope::new(check.platform, &[("device", 0)], &*DEVICE_TYPES).compile(check, expression, &["bool", "dyn"]);
    }
}

pub fn identifier(text: &str) -> Validity {
    require(
        forms::is_made_of(text, "_") && !text.starts_with(|first: char| first.is_ascii_digit()),
        "must be a CEL identifier: letters, digits and '_', not starting with a digit",
    )
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn expressions_must_compile_in_their_scope() {
        let cases = r#"
            validations[0].expression = 'object.spec.replicas <'
            validations[0].expression = '1 + 1'
            validations[0].expression = 'variables.other'
            validations[0].expression = "authorizer.requestResource.check('get').allowed()" => ok
            validations[0].messageExpression = 'true'
            validations[0].messageExpression = object.metadata.name
            validations[0].messageExpression = "authorizer.path('/').check('get').reason()"
            validations[0].expression = "request.name == 1"
            auditAnnotations[0].valueExpression = 'null' => ok
            auditAnnotations[0].valueExpression = object.kind
            matchConditions[0].name = a & matchConditions[0].expression = 'variables.most == 1'
            variables[0].expression = "[1, 'a']"
            paramKind = null => variables[0].expression
            variables[0].expression = 'variables.most'"#;
        assert_cases("ValidatingAdmissionPolicy", "spec", cases);
        assert_cases("ValidatingWebhookConfiguration", "webhooks[0]", "matchConditions[0].expression = 'params.on'");
        let rule = "spec.versions[0].schema.openAPIV3Schema.properties.spec.x-kubernetes-validations[0]";
        assert_cases("CustomResourceDefinition", rule, "rule = 'self == oldSelf' => ok\nrule = 'object.size > 1'");
    }
}
