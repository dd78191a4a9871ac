//! The worst-case cost of a CRD's rule, which an API server estimates from the schema before it stores the CRD:
//! <https://kubernetes.io/docs/reference/using-api/cel/#estimated-cost-limits>.
//!
//! This is a lower bound of that estimate. What is not known here costs nothing, so it cannot cause a false denial.

use porteiro_core::value::{NULL, Value};

use crate::syntax::{Expression, Form, Literal, Operator, parse};

/// The largest request, which bounds whatever a schema leaves unbounded.
const REQUEST_BYTES: u64 = 3 << 20;

const NEW_LIST: u64 = 10;

/// One evaluation of `rule` on the largest value that `schema` allows. It is 0 for a rule that cannot be read.
pub fn estimate_cost(rule: &str, schema: &Value<'_>) -> u64 {
    let mut scope = Scope { names: vec![("self", Extent::of(schema)), ("oldSelf", Extent::of(schema))] };
    parse(rule).map_or(0, |expression| scope.estimate(&expression).cost)
}

/// How many values of `schema` fit in one request.
pub fn most_in_request(schema: &Value<'_>) -> u64 {
    REQUEST_BYTES / (fewest_bytes(schema) + 1)
}

/// The length of the shortest JSON that `schema` allows, as the server reckons it.
fn fewest_bytes(schema: &Value<'_>) -> u64 {
    match (schema.get("type").text(), schema.get("format").text()) {
        ("string", "duration") => 3,
        ("string", "date") => 12,
        ("string", "date-time") => 21,
        ("string" | "array", _) => 2,
        ("boolean", _) => 4,
        ("object", _) => {
            let member = |name: &Value<'_>| {
                let property = schema.get("properties").get(name.text());
                let is_needed = !property.is_null() && property.get("default").is_null();
                if is_needed { name.text().len() as u64 + 4 + fewest_bytes(property) } else { 0 }
            };
            // A name that is listed twice counts once.
            let mut required: Vec<_> = schema.get("required").items().iter().collect();
            required.sort_by_key(|name| name.text());
            required.dedup();
            2 + required.into_iter().map(member).sum::<u64>()
        }
        _ => 1,
    }
}

/// What is known of the largest value of an expression.
#[derive(Clone, Copy)]
struct Extent<'s> {
    /// The bytes of a string, or the items of a list or a map.
    size: u64,
    is_list: bool,
    /// Null unless the value is a part of the object.
    schema: &'s Value<'s>,
}

impl<'s> Extent<'s> {
    const UNKNOWN: Extent<'s> = Extent::text(0);

    const fn text(size: u64) -> Self {
        Extent { size, is_list: false, schema: &NULL }
    }

    const fn list(size: u64) -> Self {
        Extent { size, is_list: true, schema: &NULL }
    }

    fn of(schema: &'s Value<'s>) -> Self {
        let limit = |keyword| schema.get(keyword).as_i64().map(|limit| u64::try_from(limit).unwrap_or(0));
        let fitting = |each: &Value<'_>, syntax: u64| (REQUEST_BYTES - 2) / (fewest_bytes(each) + syntax);
        let (kind, values) = (schema.get("type").text(), schema.get("additionalProperties"));
        let size = match (kind, schema.get("format").text()) {
            ("array", _) => limit("maxItems").unwrap_or_else(|| fitting(schema.get("items"), 1)),
            ("object", _) if values.as_map().is_some() => limit("maxProperties").unwrap_or_else(|| fitting(values, 6)),
            ("string", "duration" | "date" | "date-time") => 0,
            ("string", "byte") => limit("maxLength").unwrap_or(REQUEST_BYTES - 2),
            ("string", _) => {
                let longest_choice = schema.get("enum").items().iter().map(|choice| choice.text().len() as u64).max();
                // A character may take four bytes.
                limit("maxLength")
                    .map(|length| length.saturating_mul(4))
                    .or(longest_choice)
                    .unwrap_or(REQUEST_BYTES - 2)
            }
            _ => 0,
        };
        Extent { size, is_list: kind == "array", schema }
    }

    /// An item of a list, or a value of a map.
    fn element(self) -> Self {
        Extent::of(self.schema.get(if self.is_list { "items" } else { "additionalProperties" }))
    }
}

#[derive(Clone, Copy)]
struct Estimate<'s> {
    cost: u64,
    extent: Extent<'s>,
}

fn total(costs: impl IntoIterator<Item = u64>) -> u64 {
    costs.into_iter().fold(0, u64::saturating_add)
}

/// Reading ten bytes costs one unit.
fn reading(bytes: u64) -> u64 {
    bytes.div_ceil(10)
}

struct Scope<'e, 's> {
    names: Vec<(&'e str, Extent<'s>)>,
}

impl<'e, 's> Scope<'e, 's> {
    fn estimate(&mut self, expression: &Expression<'e>) -> Estimate<'s> {
        let (cost, extent) = match &expression.form {
            Form::Literal(Literal::Str(text)) => (0, Extent::text(text.chars().count() as u64)),
            Form::Literal(_) | Form::Map(..) => (0, Extent::UNKNOWN),
            Form::Name(name) => {
                let found = self.names.iter().rev().find(|(known, _)| known == name);
                found.map_or((0, Extent::UNKNOWN), |(_, extent)| (1, *extent))
            }
            Form::Field(of, name, false) => {
                let Estimate { cost, extent } = self.estimate(of);
                let is_object = extent.schema.get("type").text() == "object";
                (cost.saturating_add(is_object.into()), Extent::of(extent.schema.get("properties").get(name)))
            }
            Form::Field(of, _, true) | Form::Negate(of) | Form::Not(of) => (self.estimate(of).cost, Extent::UNKNOWN),
            Form::Index(parts, is_optional) => {
                let [of, index] = parts.each_ref().map(|part| self.estimate(part));
                (total([of.cost, index.cost, 1]), if *is_optional { Extent::UNKNOWN } else { of.extent.element() })
            }
            Form::Logic(_, terms) => (self.cost_of(terms), Extent::UNKNOWN),
            Form::Conditional(parts) => {
                let [test, one, other] = parts.each_ref().map(|part| self.estimate(part).cost);
                (test.saturating_add(one.max(other)), Extent::UNKNOWN)
            }
            Form::List(items) => {
                let costs = items.iter().map(|item| self.estimate(&item.value).cost);
                (total(costs.chain([NEW_LIST])), Extent::list(items.len() as u64))
            }
            Form::Binary(operator, sides) => {
                let [left, right] = sides.each_ref().map(|side| self.estimate(side));
                let (own, extent) = operation(*operator, left.extent, right.extent);
                (total([left.cost, right.cost, own]), extent)
            }
            Form::Call(None, "has", arguments) => (self.cost_of(arguments).saturating_sub(1), Extent::UNKNOWN),
            Form::Call(receiver, name, arguments) => return self.call(receiver.as_deref(), name, arguments),
        };
        Estimate { cost, extent }
    }

    fn cost_of(&mut self, expressions: &[Expression<'e>]) -> u64 {
        total(expressions.iter().map(|expression| self.estimate(expression).cost))
    }

    fn call(&mut self, receiver: Option<&Expression<'e>>, name: &str, arguments: &[Expression<'e>]) -> Estimate<'s> {
        let mut operands: Vec<_> = receiver.map(|receiver| self.estimate(receiver)).into_iter().collect();
        if let ([range], [Expression { form: Form::Name(variable), .. }, body]) = (&operands[..], arguments)
            && let Some(upkeep) = upkeep_of_loop(name)
        {
            // The server takes the keys of a map to be empty.
            self.names.push((variable, if range.extent.is_list { range.extent.element() } else { Extent::UNKNOWN }));
            let turn = self.estimate(body).cost.saturating_add(upkeep);
            self.names.pop();
            let extent =
                if matches!(name, "filter" | "map") { Extent::list(range.extent.size) } else { Extent::UNKNOWN };
            return Estimate { cost: total([range.cost, range.extent.size.saturating_mul(turn), 1]), extent };
        }
        operands.extend(arguments.iter().map(|argument| self.estimate(argument)));
        let extent_at = |at: usize| operands.get(at).map_or(Extent::UNKNOWN, |operand| operand.extent);
        let (own, extent) = function(name, extent_at(0), extent_at(1));
        Estimate { cost: total(operands.iter().map(|operand| operand.cost).chain([own])), extent }
    }
}

/// What each turn of a macro costs beside its body.
fn upkeep_of_loop(name: &str) -> Option<u64> {
    match name {
        "exists_one" => Some(2),
        "all" => Some(3),
        "exists" => Some(4),
        "map" => Some(NEW_LIST + 2),
        "filter" => Some(NEW_LIST + 3),
        _ => None,
    }
}

fn operation<'s>(operator: Operator, left: Extent<'s>, right: Extent<'s>) -> (u64, Extent<'s>) {
    let joined = left.size.saturating_add(right.size);
    match operator {
        Operator::Add if left.is_list || right.is_list => (1, Extent::list(joined)),
        Operator::Add => (reading(joined), Extent::text(joined)),
        Operator::Subtract | Operator::Multiply | Operator::Divide | Operator::Remainder => (1, Extent::UNKNOWN),
        Operator::In => (if right.is_list { right.size } else { 0 }, Extent::UNKNOWN),
        // A comparison ends with the shorter side.
        _ => (reading(left.size.min(right.size)), Extent::UNKNOWN),
    }
}

/// `first` is the receiver, if there is one.
fn function<'s>(name: &str, first: Extent<'s>, second: Extent<'s>) -> (u64, Extent<'s>) {
    let cost = match name {
        "lowerAscii" | "upperAscii" | "trim" | "substring" => return (reading(first.size), Extent::text(first.size)),
        "size" => 1,
        "matches" | "find" | "findAll" => reading(first.size.saturating_add(1)).saturating_mul(second.size.div_ceil(4)),
        "contains" if !first.is_list => reading(first.size).saturating_mul(reading(second.size)),
        "startsWith" | "endsWith" => reading(first.size.min(second.size)),
        "split" | "replace" => reading(first.size.saturating_mul(2)),
        "url" | "cidr" | "isIP" | "isCIDR" | "quantity" | "isQuantity" | "semver" | "isSemver" => reading(first.size),
        "isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf" if first.is_list => first.size,
        _ => 0,
    };
    (cost, Extent::UNKNOWN)
}
