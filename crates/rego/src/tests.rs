//! Loading, limits, doubts and secrets. `tests/tooling/rego` compares the results of evaluations with OPA's.

use std::cell::RefCell;

use porteiro_cel::{Arena, Host};
use porteiro_core::secrets::SecretTexts;
use porteiro_core::testing::{NOW, damaged, seeded};
use porteiro_core::value::{Value, parse_json};
use proptest::prelude::*;

use crate::{Inputs, LoadError, Machine, Outcome, Program, Stop, Version};

struct Caller {
    is_cancelled: bool,
}

impl Host for Caller {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled
    }
}

fn compile(rules: &str) -> Result<Program, LoadError> {
    Program::compile(&[&format!("package p\n{rules}")], Version::V0, "violation")
}

/// Each member in Rego's notation, with a `?` if it rests on an unknown value.
fn run_for(caller: &Caller, program: &Program, input: &Value<'_>) -> Outcome<Vec<String>> {
    let secrets = RefCell::new(SecretTexts::of(&[input]));
    let arena = Arena::new();
    let inputs = Inputs { input: input.into(), inventory: None, now: NOW, has_unknown_values: true };
    let mut machine = Machine::new(program, &arena, caller, inputs);
    machine.watch_secrets(&secrets);
    let members = machine.members()?;
    let mark = |is_in_doubt| if is_in_doubt { "?" } else { "" };
    members.iter().map(|member| Ok(machine.describe(member.value)? + mark(member.doubts.unknown_value))).collect()
}

fn run(rules: &str, input: &str) -> Outcome<Vec<String>> {
    run_for(&Caller { is_cancelled: false }, &compile(rules).unwrap(), &parse_json(input).unwrap())
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (rules, part) in [
        ("violation[1] { startwith(input.a, \"b\") }", "line 2, column 16"),
        ("violation[1] { startwith(input.a, \"b\") }", "did you mean \"startswith\""),
        ("violation[1] { count(1, 2, 3) }", "count"),
        ("violation[message] { true }", "message"),
        ("violation[1] { not input.a[at]; true }\nother { at }", "variable at is unsafe"),
        ("violation[1] { not input.a[_] }", "variable _ is unsafe"),
        ("violation[1] { a }\na { b }\nb { a }", "itself"),
        ("violation[1] { data.secrets.all }", "only data.inventory"),
        ("violation[1] {\n  input.a ==\n}", "line 4"),
        ("deny[1] { true }", "no rule named violation"),
    ] {
        let error = compile(rules).err().unwrap_or_else(|| panic!("{rules} loads"));
        assert!(error.message.contains(part) && !error.is_unsupported, "{rules}: {error:?}");
    }
}

#[test]
fn what_reaches_outside_is_refused_by_name() {
    for call in
        ["http.send({})", "net.lookup_ip_addr(\"a\")", "opa.runtime()", "rand.intn(\"a\", 2)", "external_data({})"]
    {
        let error = compile(&format!("violation[a] {{ a := {call} }}")).err().unwrap();
        let name = call.split('(').next().unwrap().replace("external_", "external ");
        assert!(error.is_unsupported && error.message.contains(&name), "{error:?}");
    }
}

#[test]
fn only_a_rule_that_can_run_is_refused_for_what_it_needs() {
    let rules = "late { time.now_ns() > 5 }\ntest_late { late with time.now_ns as 6 }\n";
    assert!(compile(&format!("{rules}violation[1] {{ late }}")).is_ok());
    let error = compile(&format!("{rules}violation[1] {{ test_late }}")).err().unwrap();
    assert!(error.is_unsupported && error.message.contains("`with`"), "{error:?}");
}

#[test]
fn work_without_end_is_stopped() {
    let doubling: String = (0..60).map(|at| format!("a{} := [a{at}, a{at}]\n", at + 1)).collect();
    for rules in [
        "violation[1] { all := numbers.range(1, 2000); all[_] + all[_] + all[_] < 0 }".to_owned(),
        "violation[all] { all := numbers.range(1, 1e12) }".to_owned(),
        "violation[text] { text := sprintf(\"%0999999d\", [1]); numbers.range(1, 9999)[_] == count(upper(text)) }"
            .to_owned(),
        format!("violation[text] {{ a0 := input\n{doubling}text := json.marshal(a60) }}"),
        format!("violation[1] {{ a0 := input\n{doubling}a60 == [a59, a59] }}"),
    ] {
        assert_eq!(run(&rules, "{}"), Err(Stop::TooMuchWork), "{rules}");
    }
}

#[test]
fn a_long_evaluation_can_be_cancelled() {
    let program = compile("violation[1] { all := numbers.range(1, 2000); all[_] + all[_] < 0 }").unwrap();
    assert_eq!(run_for(&Caller { is_cancelled: true }, &program, &Value::Null), Err(Stop::Cancelled));
}

#[test]
fn nesting_past_the_limit_is_an_error_and_no_overflow() {
    let chain: String = (0..5000).map(|at| format!("f{at}(a) = f{}(a)\n", at + 1)).collect();
    for rules in [
        format!("violation[{}1{}] {{ true }}", "[".repeat(5000), "]".repeat(5000)),
        format!("violation[1{}] {{ true }}", " + 1".repeat(50_000)),
        format!("violation[1] {{ {} }}", "input[_]; ".repeat(20_000) + "true"),
        format!("{chain}f5000(a) = a\nviolation[f0(1)] {{ true }}"),
    ] {
        let message = compile(&rules).err().map(|error| error.message).unwrap_or_default();
        assert!(message.contains("nest") || message.contains("too "), "{}: {message}", &rules[..40]);
    }
}

#[test]
fn a_secret_is_masked_wherever_it_goes() {
    for (value, shown) in [
        ("input.token", r#""***""#),
        (r#"sprintf("%v is %v", [input.name, input.token])"#, r#""web is ***""#),
        (r#"sprintf("%v", [input])"#, r#""{\"name\": \"web\", \"token\": \"***\"}""#),
        (r#"concat("=", [input.name, upper(input.token)])"#, r#""web=***""#),
        (r#"split(input.token, "c")[1]"#, r#""***""#),
        ("base64.encode(input.token)", r#""***""#),
        ("{input.token: 1}", r#"{"***": 1}"#),
        (r#"sprintf("%v has %d", [input.name, to_number(substring(input.token, 1, 1))])"#, r#""web has ***""#),
        (r#"json.patch({}, [{"op": "add", "path": [input.token], "value": true}])"#, r#"{"***": true}"#),
        ("input.name", r#""web""#),
    ] {
        assert_eq!(
            run(&format!("violation[{value}] {{ true }}"), r#"{"name": "web", "token": "s3cret"}"#).unwrap(),
            [shown]
        );
    }
}

#[test]
fn only_what_rests_on_an_unknown_value_is_in_doubt() {
    let input = r#"{"image": "${IMAGE}", "name": "web", "list": [{"a": "${A}"}, {"a": "b"}]}"#;
    for (body, members) in [
        (r#"not startswith(input.image, "registry/"); at := 0"#, &["0?"][..]),
        (r#"input.name != "db"; at := 0"#, &["0"]),
        (r#"input.list[at].a != "c""#, &["0?", "1"]),
        ("not input.image.tag; at := 0", &["0?"]),
        ("count(input.list) == 2; at := 0", &["0"]),
    ] {
        assert_eq!(run(&format!("violation[at] {{ {body} }}"), input).unwrap(), members, "{body}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_module_runs_or_gives_an_error_with_a_place(rules in damaged(prop::sample::select(vec![
        "violation[{\"msg\": m}] { c := input.a[_]; not f(c.b); m := sprintf(\"%v é\", [c]) }\nf(x) = y { y := x > 1 } else = false",
        "import future.keywords\nviolation contains v if { some k, v in {x: [1, `a`] | x := input.a[_].b}; every n in v { n != k } }",
        "default a = 1\na = 2 { input.a with input as {\"a\": -1.5e3} }\nviolation[b] { [b, _] = [a, {1} | set()] }",
    ]).prop_map(str::to_owned))) {
        match compile(&rules) {
            Ok(program) => {
                let input = parse_json(r#"{"a": [{"b": 1}, {"b": 2}]}"#).unwrap();
                prop_assert_ne!(run_for(&Caller { is_cancelled: false }, &program, &input), Err(Stop::Undefined));
            }
            Err(error) => prop_assert!(error.is_unsupported || error.message.starts_with("line "), "{error:?}"),
        }
    }

    #[test]
    fn json_comes_back_from_its_text(value in porteiro_core::testing::any_value()) {
        let program = compile("violation[1] { json.unmarshal(json.marshal(input)) == input }").unwrap();
        prop_assert_eq!(run_for(&Caller { is_cancelled: false }, &program, &value).unwrap().len(), 1);
    }
}
