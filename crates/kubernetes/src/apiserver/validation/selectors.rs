//! Selectors of labels and of nodes.

use porteiro_core::syntax::names::{dns_subdomain, label_value, qualified_name};
use porteiro_core::syntax::selector;
use porteiro_core::value::Field;

use super::checker::{Checker, each};
use super::metadata;

pub const SET_OPERATORS: &[&str] = &["In", "NotIn", "Exists", "DoesNotExist"];

pub fn label_selector(check: &mut Checker<'_>, selector: Field<'_>) {
    metadata::labels(check, selector.field("matchLabels"));
    for expression in selector.field("matchExpressions").items() {
        check.required_form(expression.field("key"), qualified_name);
        check.items_form(expression.field("values"), label_value);
        operator_and_values(check, expression, SET_OPERATORS);
    }
}

/// A requirement's operator, and the number of values that it takes.
pub fn operator_and_values(check: &mut Checker<'_>, requirement: Field<'_>, operators: &[&str]) {
    let (operator, values) = (requirement.field("operator"), requirement.field("values"));
    check.required_one_of(operator, operators);
    match operator.text() {
        "In" | "NotIn" => {
            check.required_by(values, operator, "with In and NotIn");
        }
        "Exists" | "DoesNotExist" => check.excluded_by(values, operator, "with Exists and DoesNotExist"),
        "Gt" | "Lt" if values.items().len() != 1 => {
            check.invalid(values, "must have exactly one value when the operator is Gt or Lt");
        }
        _ => {}
    }
}

/// A workload's selector must select the Pods of its own template.
pub fn selects_template(check: &mut Checker<'_>, selector: Field<'_>, template: Field<'_>) {
    let labels = template.field("metadata").field("labels");
    if !selector::matches(&selector, &labels) {
        report_mismatch(check, selector, labels);
    }
}

pub fn report_mismatch(check: &mut Checker<'_>, selector: Field<'_>, labels: Field<'_>) {
    check
        .invalid(labels, "the template's labels do not match spec.selector; add every label that the selector requires")
        .because_of(selector);
}

/// A selector that nodes must meet.
pub fn node_selector(check: &mut Checker<'_>, selector: Field<'_>) {
    let terms = selector.field("nodeSelectorTerms");
    if selector.is_set() {
        check.required(terms);
    }
    for term in terms.items() {
        node_selector_term(check, term);
        // Only here must the values be valid label values: a preferred term may have any.
        if check.platform.minor() >= 33 {
            each(term.field("matchExpressions"), "values").for_each(|values| check.items_form(values, label_value));
        }
    }
}

pub fn node_selector_term(check: &mut Checker<'_>, term: Field<'_>) {
    for expression in term.field("matchExpressions").items() {
        check.required_form(expression.field("key"), qualified_name);
        operator_and_values(check, expression, &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
    }
    for requirement in term.field("matchFields").items() {
        check.required_one_of(requirement.field("key"), &["metadata.name"]);
        operator_and_values(check, requirement, &["In", "NotIn"]);
        check.at_most(requirement.field("values"), 1);
        check.items_form(requirement.field("values"), dns_subdomain);
    }
}
