//! A CRD's `x-kubernetes-validations`:
//! <https://kubernetes.io/docs/tasks/extend-kubernetes/custom-resources/custom-resource-definitions/#validation-rules>.

use std::cell::OnceCell;
use std::sync::OnceLock;

use porteiro_cel::{Arena, Environment, Error, Host, Machine, Outcome, Program, Val};
use porteiro_core::secrets::SecretTexts;
use porteiro_core::value::{Field, NULL, Value, is_unknown_text};
use porteiro_core::{Concern, Findings, Rule, RuleResult, Severity, Traits};

use super::typed::typed;
use super::{Schema, correlate};
use crate::{Gate, Platform};

/// A CRD's author writes the messages.
const TRAITS: Traits = Traits {
    concern: Concern::Validity,
    is_ratcheted: true,
    is_promotable: true,
    has_user_written_messages: true,
    tracks_unknown_values: false,
    yields_to_shape_faults: true,
};

pub const RULES: &[&Rule] = &[&CRD_RULE, &CRD_RULE_UNCHECKED];

const CRD_RULE: Rule = Rule {
    id: "apiserver/crd-rule",
    severity: Severity::Deny,
    traits: Traits { tracks_unknown_values: true, ..TRAITS },
    catches: "A custom resource that breaks one of its CRD's `x-kubernetes-validations`.",
    why: "The API server runs these rules, and refuses the object.",
    fix: "Follow the message, which comes from the CRD's author.",
};

const CRD_RULE_UNCHECKED: Rule = Rule {
    id: "apiserver/crd-rule-unchecked",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A rule in `x-kubernetes-validations` that does not compile, and so was not checked.",
    why: "Either the CRD is wrong, or it needs a newer Kubernetes than porteiro knows. The API server may refuse the object.",
    fix: "Correct the rule in the CRD, or check the object in a cluster.",
};

pub const RATCHETED: &str = " (allowed because the stored object already had this value)";

const SELF: usize = 0;
const OLD_SELF: usize = 1;
/// `oldSelf` in a rule with `optionalOldSelf`.
const OPTIONAL_OLD_SELF: usize = 2;

/// The rules of one schema. They are compiled when an object first has a value for them.
#[derive(Default)]
pub struct Rules {
    source: Vec<Value<'static>>,
    compiled: OnceLock<Vec<Result<Validation, String>>>,
}

struct Validation {
    test: Program,
    message_expression: Option<Program>,
    /// For when the expression gives no message.
    message: String,
    /// From the value that has the rule down to the field that a failure is reported at.
    field_path: Vec<String>,
}

impl Rules {
    pub fn parse(validations: &Value<'_>) -> Rules {
        Rules { source: validations.items().iter().map(Value::to_static).collect(), compiled: OnceLock::new() }
    }

    /// Every platform runs the same functions, so the first one that asks compiles for all.
    fn compiled(&self, platform: Platform) -> &[Result<Validation, String>] {
        self.compiled.get_or_init(|| self.source.iter().map(|source| compile(platform, source)).collect())
    }
}

fn compile(platform: Platform, source: &Value<'_>) -> Result<Validation, String> {
    let old_self = if source.get("optionalOldSelf").as_bool() == Some(true) { OPTIONAL_OLD_SELF } else { OLD_SELF };
    let environment =
        Environment { inputs: &[("self", SELF), ("oldSelf", old_self)], ..Environment::new(platform.cel_libraries()) };
    let rule = source.get("rule").text();
    let test = Program::compile(rule, environment).and_then(|test| test.returning(&["bool"]));
    Ok(Validation {
        test: test.map_err(|why| format!("the CRD's rule `{}` was not checked: {why}", rule.trim()))?,
        message_expression: Program::compile(source.get("messageExpression").text(), environment).ok(),
        message: match source.get("message").text().trim() {
            "" => format!("failed rule: {}", rule.trim()),
            message => message.to_owned(),
        },
        field_path: field_path(source.get("fieldPath").text()).0,
    })
}

/// The names in `.a['b.c']`, and the rest of the text that could not be parsed.
pub fn field_path(mut text: &str) -> (Vec<String>, &str) {
    let next = || {
        let plain = text.strip_prefix('.').map(|rest| rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())));
        let name;
        (name, text) = plain.or_else(|| text.strip_prefix("['")?.split_once("']"))?;
        Some(name.replace("\\'", "'"))
    };
    (std::iter::from_fn(next).collect(), text)
}

/// Runs the rules of `schema`, and of every schema inside it. `stored` is null on creation.
pub fn check(platform: Platform, schema: &Schema, object: Field<'_>, stored: &Value<'_>, findings: &mut Findings) {
    let may_ratchet = platform.has(Gate::CRDValidationRatcheting);
    Walk { may_ratchet, ..Walk::new(platform, [object.value(), stored], findings) }
        .value(schema, object, stored, false);
}

/// A default must pass them both as an update that changes nothing, and as a new value.
pub fn check_default(platform: Platform, schema: &Schema, default: Field<'_>, findings: &mut Findings) {
    for stored in [default.value(), &NULL] {
        // The server checks a CRD's defaults only if nothing else is wrong with it.
        let mut walk = Walk::new(platform, [default.value(), stored], findings);
        if !walk.was_refused {
            walk.value(schema, default, stored, false);
        }
    }
}

struct Walk<'w> {
    platform: Platform,
    /// The object and the stored one.
    objects: [&'w Value<'w>; 2],
    secrets: OnceCell<SecretTexts>,
    findings: &'w mut Findings,
    /// Whether the object is denied already. A rule that cannot be evaluated is then most likely a consequence of
    /// that fault, and is not reported.
    was_refused: bool,
    /// What the object's rules may still cost, once one has run.
    budget: Option<u64>,
    /// Whether a value that has not changed may break a rule.
    may_ratchet: bool,
}

impl<'w> Walk<'w> {
    fn new(platform: Platform, objects: [&'w Value<'w>; 2], findings: &'w mut Findings) -> Self {
        let was_refused = findings.list().iter().any(|finding| finding.severity == Severity::Deny);
        Walk { platform, objects, secrets: OnceCell::new(), findings, was_refused, budget: None, may_ratchet: false }
    }

    /// `is_in_unchanged` holds inside a list with no keys that is as it was.
    fn value(&mut self, schema: &Schema, field: Field<'_>, stored: &Value<'_>, is_in_unchanged: bool) {
        if !field.is_set() || self.budget == Some(0) {
            return;
        }
        let is_unchanged = || is_in_unchanged || *field == *stored;
        if !schema.rules.source.is_empty() {
            self.rules(&Subject { value: field.value(), stored, schema, is_unchanged: is_unchanged() }, field);
        }
        for (name, member) in field.entries() {
            if let Some(schema) = schema.member(name) {
                self.value(schema, member, stored.get(name), is_in_unchanged);
            }
        }
        if let Some(item_schema) = schema.item() {
            let is_unchanged = is_unchanged();
            for (item, stored) in field.items().zip(correlate::stored_items(schema, &field, stored)) {
                self.value(item_schema, item, stored, is_unchanged);
            }
        }
    }

    fn rules(&mut self, subject: &Subject<'_>, field: Field<'_>) {
        let arena = Arena::new();
        let mut machine = Machine::new(&arena, subject, &[]);
        if let Some(left) = self.budget {
            *machine.budget() = left;
        }
        for rule in subject.schema.rules.compiled(self.platform) {
            match rule {
                _ if *machine.budget() == 0 => break,
                Ok(rule) if subject.stored.is_null() && rule.test.names_input(OLD_SELF) => {}
                Ok(rule) => self.rule(rule, subject, &mut machine, field),
                Err(why) => {
                    self.findings.add(&CRD_RULE_UNCHECKED, field, why).result(RuleResult::NotChecked).free_of_secrets();
                }
            }
        }
        self.budget = Some(*machine.budget());
    }

    fn rule<'a>(&mut self, rule: &'a Validation, subject: &Subject<'_>, machine: &mut Machine<'a>, field: Field<'_>) {
        let (at, result, message) = match machine.test(&rule.test) {
            Ok(true) => return,
            Ok(false) => {
                let program =
                    rule.message_expression.as_ref().filter(|program| !self.may_reveal_secret(subject, program));
                let message = program.and_then(|program| machine.message(program));
                let at = rule.field_path.iter().fold(field, |field, name| field.field(name));
                (at, RuleResult::Fail, message.unwrap_or(&rule.message).to_owned())
            }
            Err(_) if self.was_refused => return,
            Err(error @ Error::OutOfBudget) => (field, RuleResult::Error, error.to_string()),
            Err(error) => {
                let cause =
                    if self.may_reveal_secret(subject, &rule.test) { "an error".to_owned() } else { error.to_string() };
                (field, RuleResult::Error, format!("{cause} evaluating rule: {}", rule.test.source().trim()))
            }
        };
        let is_undecided = (field.holds_unknown() || subject.stored.holds_unknown())
            && Machine::new(&Arena::new(), subject, &[]).uses(&rule.test, &is_unknown_text)
            && !Machine::new(&Arena::new(), subject, &[]).fails_whatever(&rule.test, &is_unknown_text);
        if is_undecided {
            let message = format!("not checked: the rule reads a value that is filled in later ({message})");
            self.findings
                .add(&CRD_RULE, at, message)
                .severity(Severity::Audit)
                .result(RuleResult::NotChecked)
                .free_of_secrets();
        } else if self.may_ratchet
            && subject.is_unchanged
            && ![OLD_SELF, OPTIONAL_OLD_SELF].iter().any(|input| rule.test.names_input(*input))
        {
            self.findings
                .add(&CRD_RULE, at, message + RATCHETED)
                .severity(Severity::Warn)
                .result(result)
                .free_of_secrets();
        } else {
            self.findings.add(&CRD_RULE, at, message).result(result).free_of_secrets();
        }
    }

    fn may_reveal_secret(&self, subject: &Subject<'_>, program: &Program) -> bool {
        let secrets = self.secrets.get_or_init(|| SecretTexts::of(&self.objects));
        !secrets.is_empty()
            && (secrets.has_numbers
                || Machine::new(&Arena::new(), subject, &[]).reveals(program, &|text| secrets.contains(text)))
    }
}

/// The value that a rule is on.
struct Subject<'s> {
    value: &'s Value<'s>,
    /// Null if there is none. A rule that needs it is then skipped.
    stored: &'s Value<'s>,
    schema: &'s Schema,
    is_unchanged: bool,
}

impl Host for Subject<'_> {
    fn input<'a>(&'a self, input: usize, arena: &'a Arena) -> Outcome<'a> {
        let stored = || typed(self.stored, self.schema, arena);
        Ok(match input {
            SELF => typed(self.value, self.schema, arena),
            OLD_SELF => stored(),
            _ => Val::Optional((!self.stored.is_null()).then(|| &*arena.alloc(stored()))),
        })
    }
}

#[cfg(test)]
mod tests {
    use porteiro_input::testing::yaml;

    use super::*;

    const PROPERTIES: &str = "
        at: {type: string, format: date-time}, day: {type: string, format: date},
        every: {type: string, format: duration},
        blob: {type: string, format: byte}, ratio: {type: number}, port: {x-kubernetes-int-or-string: true},
        namespace: {type: string}, x-y.z: {type: string}, gone: {type: string, nullable: true},
        tags: {type: array, items: {type: string}, x-kubernetes-list-type: set},
        ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object}},
        sizes: {type: object, additionalProperties: {type: integer, x-kubernetes-validations: [{rule: self < 9}]}}";

    const OBJECT: &str = "{at: '2026-01-02T00:00:00Z', day: '2026-01-01', every: 1d, blob: aGk=, ratio: 2, port: 80,
        namespace: shop, x-y.z: '${LATER}', gone: null, tags: [a, b], ports: [{name: a, to: 1}], sizes: {a-b: 1}}";

    /// The findings of `rule`, given as the fields of a validation.
    fn found(rule: &str, object: &str) -> Vec<String> {
        let source = format!("{{type: object, properties: {{{PROPERTIES}}}, x-kubernetes-validations: [{{{rule}}}]}}");
        let mut findings = Findings::default();
        check(Platform::default(), &Schema::parse(&yaml(&source)), Field::root(&yaml(object)), &NULL, &mut findings);
        findings.list().iter().map(|finding| format!("{} {finding}", finding.severity.as_str())).collect()
    }

    #[test]
    fn self_has_the_types_of_the_schema() {
        for rule in [
            "self.at - self.day == self.every && self.blob == b'hi'",
            "self.ratio / 4.0 == 0.5 && type(self.port) == int",
            "self.__namespace__ == self.namespace && has(self.x__dash__y__dot__z) && !has(self.gone)",
            "self.tags == ['b', 'a'] && self.tags != ['a', 'c'] && size(self.tags + ['b', 'c']) == 3",
            "(self.ports + [{'name': 'a', 'to': 2}]).map(port, port.to) == [2] && self.sizes['a-b'] == 1",
        ] {
            assert_eq!(found(&format!("rule: \"!({rule})\", message: held"), OBJECT), ["deny held"], "{rule}");
        }
    }

    #[test]
    fn a_failure_has_the_rules_message_and_place() {
        for (rule, expected) in [
            ("rule: self.port > 80", "deny failed rule: self.port > 80"),
            ("rule: 'false', message: low, fieldPath: \".sizes['a.b']\"", "deny sizes[a.b]: low"),
            ("rule: 'false', message: low, messageExpression: self.namespace", "deny shop"),
            ("rule: 'false', message: low, messageExpression: self.gone", "deny low"),
            ("rule: self.gone == ''", "deny no such key: gone evaluating rule: self.gone == ''"),
            ("rule: oldSelf.hasValue(), optionalOldSelf: true, message: new", "deny new"),
            ("rule: self.x__dash__y__dot__z == 'a'", "audit not checked"),
            ("rule: self.port.isPrime()", "warn the CRD's rule `self.port.isPrime()` was not checked"),
        ] {
            let found = found(rule, OBJECT);
            assert!(found.len() == 1 && found[0].starts_with(expected), "{rule}: {found:?}");
        }
    }

    #[test]
    fn nested_rules_run_and_transition_rules_do_not() {
        let found = found("rule: self == oldSelf && false", "{sizes: {small: 1, large: 9}}");
        assert_eq!(found, ["deny sizes.large: failed rule: self < 9"]);
    }
}
