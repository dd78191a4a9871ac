//! The limits on the estimated cost of a CRD's rules.

use porteiro_cel::{estimate_cost, most_in_request};
use porteiro_core::value::Field;

use super::super::checker::Checker;

const MAX_PER_RULE: u64 = 10_000_000;
const MAX_PER_SCHEMA: u64 = 100_000_000;

const ADVICE: &str =
    "bound the lists, maps and strings that it reads or is inside with maxItems, maxProperties and maxLength";

pub fn check(check: &mut Checker<'_>, root: Field<'_>) {
    let mut costs = Vec::new();
    collect(root, Some(1), &mut costs);
    let total = costs.iter().fold(0_u64, |total, (_, cost)| total.saturating_add(*cost));
    if total <= MAX_PER_RULE || root.holds_unknown() {
        return;
    }
    let mut is_reported = false;
    for (rule, cost) in costs.iter().filter(|(_, cost)| *cost > MAX_PER_RULE) {
        check.forbidden(
            *rule,
            format!("has an estimated cost of at least {cost}, over the limit of {MAX_PER_RULE}; {ADVICE}"),
        );
        is_reported = true;
    }
    let costliest = costs.iter().max_by_key(|(_, cost)| *cost);
    if let Some((rule, _)) = costliest.filter(|_| !is_reported && total > MAX_PER_SCHEMA) {
        let message = format!(
            "is the costliest of this schema's rules, whose estimated total of at least {total} is over the limit of {MAX_PER_SCHEMA}; {ADVICE}"
        );
        check.forbidden(*rule, message);
    }
}

/// `count` is how many values of `schema` an object can hold, if the lists and maps around them all have bounds.
fn collect<'v>(schema: Field<'v>, count: Option<u64>, costs: &mut Vec<(Field<'v>, u64)>) {
    for validation in schema.field("x-kubernetes-validations").items() {
        let [rule, message] = ["rule", "messageExpression"].map(|name| validation.field(name));
        let count = count.unwrap_or_else(|| most_in_request(&schema));
        costs.push((rule, estimate_cost(rule.text(), &schema).saturating_mul(count)));
        costs.push((message, estimate_cost(message.text(), &schema)));
    }
    schema.field("properties").entries().for_each(|(_, property)| collect(property, count, costs));
    for (keyword, bound) in [("items", "maxItems"), ("additionalProperties", "maxProperties")] {
        if schema.field(keyword).as_map().is_some() {
            let bound = schema.field(bound).as_i64().map(|bound| u64::try_from(bound).unwrap_or(0));
            collect(schema.field(keyword), count.zip(bound).map(|(count, bound)| count.saturating_mul(bound)), costs);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_cases;

    #[test]
    fn a_rule_is_costly_until_what_it_reads_has_bounds() {
        let cases = r#"
            a = {type: array, items: {type: string}} & a.RULE = "self.all(z, z.matches('^[a-z]+$'))"
            a = {type: array, maxItems: 50, items: {type: string, maxLength: 63}} & a.RULE = "self.all(z, z.matches('^[a-z]+$'))" => ok
            a = {type: array, items: {type: integer}} & a.RULE = "self.all(n, n > 0)" => ok
            a = {type: array, items: {type: integer}} & a.RULE = "self.all(n, self.exists_one(m, m == n))"
            a = {type: array, items: {type: string}} & a.items.RULE = "self == self.lowerAscii()"
            a = {type: array, maxItems: 5, items: {type: string}} & a.items.RULE = "self == self.lowerAscii()" => ok"#;
        let properties = "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties";
        assert_cases(
            "CustomResourceDefinition",
            properties,
            &cases.replace("RULE", "x-kubernetes-validations[0].rule"),
        );
    }
}
