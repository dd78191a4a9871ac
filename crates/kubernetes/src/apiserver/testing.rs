//! Tables of cases, each a line such as `spec.replicas = -1`.

use std::cell::Cell;
use std::sync::LazyLock;

use porteiro_core::syntax::text::shorten;
use porteiro_core::testing::NOW;
use porteiro_core::value::{FieldPath, Segment, Value};
use porteiro_core::{Finding, Findings, Operation, Origin, Request, TypeName};
use porteiro_input::testing::yaml;

use super::{apply, apply_defaults, last_applied, prepare_as_stored, prepare_for_create, prepare_for_update, validate};
use crate::Platform;
use crate::catalog::{Catalog, Resource};

static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::embedded);

/// A valid object of each kind.
pub static EXAMPLES: LazyLock<Vec<Value<'static>>> =
    LazyLock::new(|| porteiro_input::parse_yaml(include_str!("../../fixtures/valid.yaml")).unwrap());

pub fn resource_of(object: &Value<'_>) -> &'static Resource {
    CATALOG.by_kind(TypeName::of(object)).unwrap_or_else(|| panic!("{} is unknown", TypeName::of(object)))
}

/// All three steps.
pub fn judge(resource: &Resource, mut object: Value<'static>) -> Vec<Finding> {
    apply_defaults(resource, &mut object);
    prepare_for_create(Platform::default(), resource, &mut object, NOW);
    let mut findings = Findings::default();
    validate(
        Platform::default(),
        resource,
        &Request::create(Origin::File, &object, &resource.plural, "default", NOW),
        &mut findings,
    );
    findings.into_list()
}

fn judge_update(resource: &Resource, base: &Value<'static>, manifest: &Value<'static>) -> Vec<Finding> {
    let mut stored = base.clone();
    apply_defaults(resource, &mut stored);
    prepare_as_stored(Platform::default(), resource, &mut stored, NOW);
    let mut object = apply(resource, &last_applied(resource, base), &stored, manifest);
    apply_defaults(resource, &mut object);
    prepare_for_update(Platform::default(), resource, &mut object, &stored);
    let mut request = Request::create(Origin::File, &object, &resource.plural, "default", NOW);
    (request.operation, request.old_object) = (Operation::Update, &stored);
    let mut findings = Findings::default();
    validate(Platform::default(), resource, &request, &mut findings);
    findings.into_list()
}

/// Each of `expected` is `PATH = YAML`, which must hold once `written` is defaulted.
pub fn assert_defaults(api_version: &str, kind: &str, written: &str, expected: &[&str]) {
    assert_after(apply_defaults, TypeName::new(api_version, kind), written, expected);
}

/// As [`assert_defaults`], one step further.
pub fn assert_prepared(api_version: &str, kind: &str, written: &str, expected: &[&str]) {
    let both = |resource: &Resource, object: &mut Value<'_>| {
        apply_defaults(resource, object);
        prepare_for_create(Platform::default(), resource, object, NOW);
    };
    assert_after(both, TypeName::new(api_version, kind), written, expected);
}

fn assert_after(step: fn(&Resource, &mut Value<'_>), kind: TypeName<'_>, written: &str, expected: &[&str]) {
    let mut object = yaml(written);
    step(CATALOG.by_kind(kind).unwrap(), &mut object);
    for line in expected {
        let (path, value) = assignment(line);
        assert_eq!(path.select(&object), &value, "{line}");
    }
}

/// Runs [`assert_cases_on`] on the first example of `kind`.
pub fn assert_cases(kind: &str, base: &str, cases: &str) {
    let example = EXAMPLES.iter().find(|example| example.get("kind").text() == kind).unwrap();
    assert_cases_on(resource_of(example), example, base, cases);
}

/// As [`assert_cases`], for what `check` finds in the defaulted object.
pub fn assert_findings(kind: &str, base: &str, cases: &str, check: impl Fn(&Resource, &Request<'_>, &mut Findings)) {
    let example = EXAMPLES.iter().find(|example| example.get("kind").text() == kind).unwrap();
    let resource = resource_of(example);
    run_cases(resource, example, base, cases, |_, mut object| {
        apply_defaults(resource, &mut object);
        let mut findings = Findings::default();
        check(resource, &Request::create(Origin::File, &object, &resource.plural, "default", NOW), &mut findings);
        findings.into_list()
    });
}

pub fn assert_warnings(kind: &str, base: &str, cases: &str) {
    assert_findings(kind, base, cases, |resource, request, findings| {
        super::warn(Platform::default(), resource, request, findings)
    });
}

/// As [`assert_cases`], for an update of the example. Changes before ` -> ` are made to the stored object too.
pub fn assert_updates(kind: &str, base: &str, cases: &str) {
    let example = EXAMPLES.iter().find(|example| example.get("kind").text() == kind).unwrap();
    assert_updates_on(resource_of(example), example, base, cases);
}

pub fn assert_updates_on(resource: &Resource, example: &Value<'static>, base: &str, cases: &str) {
    run_cases(resource, example, base, cases, |stored, object| judge_update(resource, stored, &object));
}

/// Each line of `cases` changes `example` and says where that is refused. Paths start at `base`.
///
/// - `a.b = 1` is refused at `a.b`; `a.b = 1 & c = 2` at the last path.
/// - `a.b = 1 => c` is refused at `c`, and `=> /c` at the `c` of the whole object.
/// - `a.b = 1 => ok` is accepted.
///
/// A snapshot pins every finding of every case, so a wrong rule, a changed message or one more denial fails too.
pub fn assert_cases_on(resource: &Resource, example: &Value<'static>, base: &str, cases: &str) {
    run_cases(resource, example, base, cases, |_, object| judge(resource, object));
}

fn run_cases(
    resource: &Resource,
    example: &Value<'static>,
    base: &str,
    cases: &str,
    judge: impl Fn(&Value<'static>, Value<'static>) -> Vec<Finding>,
) {
    let locate = |path: &str| path.strip_prefix('/').map_or_else(|| format!("{base}.{path}"), str::to_owned);
    let mut failures = Vec::new();
    let mut transcript = format!("# {} {base}\n", resource.kind);
    for case in cases.lines().map(str::trim).filter(|case| !case.is_empty()) {
        let (changes, verdict) = case.split_once(" => ").map_or((case, None), |(changes, at)| (changes, Some(at)));
        let (earlier, changes) = changes.split_once(" -> ").unwrap_or(("", changes));
        let mut last_changed = FieldPath::default();
        let mut changed = |mut object: Value<'static>, changes: &str| {
            for change in changes.split_terminator(" & ") {
                let (path, value) = assignment(&locate(change));
                *slot(&mut object, &path) = value;
                last_changed = path;
            }
            object
        };
        let stored = changed(example.clone(), earlier);
        let findings = judge(&stored, changed(stored.clone(), changes));
        transcript += &format!("\n{}\n", shorten(case, 200));
        for finding in &findings {
            transcript += &format!("    {} {} {finding}\n", finding.severity.as_str(), finding.rule);
        }
        let is_refused_at = |path: FieldPath| findings.iter().any(|finding| finding.path == path);
        let holds = match verdict {
            Some("ok") => findings.is_empty(),
            Some(path) => is_refused_at(parse_path(&locate(path))),
            None => is_refused_at(last_changed),
        };
        if !holds {
            let found: Vec<_> =
                findings.iter().map(|finding| format!("{}: {}", finding.path, finding.message)).collect();
            failures.push(format!("{case}\n    gave {found:?}"));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(snapshot_name(), transcript);
    });
}

/// `pod.volumes.mounts.2` for the second table of the test `mounts` in `pod/volumes.rs`.
fn snapshot_name() -> String {
    thread_local!(static TABLES: Cell<usize> = const { Cell::new(0) });
    TABLES.set(TABLES.get() + 1);
    // Each test runs on a thread that has its name.
    let thread = std::thread::current();
    let test = thread.name().unwrap().trim_start_matches("apiserver::").trim_start_matches("validation::");
    format!("{}.{}", test.replace("::tests", "").replace("::", "."), TABLES.get())
}

fn assignment(line: &str) -> (FieldPath, Value<'static>) {
    let (path, value) = line.split_once(" = ").unwrap_or_else(|| panic!("{line} is not PATH = YAML"));
    (parse_path(path), yaml(&format!("[{value}]")).items()[0].clone())
}

/// The inverse of `FieldPath`'s `Display`.
fn parse_path(text: &str) -> FieldPath {
    let segment = |name: &str| name.parse().map_or_else(|_| Segment::Field(name.to_owned()), Segment::Index);
    let parts = text.split(['[', ']']).enumerate();
    let names = parts.flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split('.').collect() });
    FieldPath(names.filter(|name| !name.is_empty()).map(segment).collect())
}

/// The place at `path`, created if need be. An index past the end adds an item.
pub fn slot<'v>(object: &'v mut Value<'static>, path: &FieldPath) -> &'v mut Value<'static> {
    path.0.iter().fold(object, |value, segment| match segment {
        Segment::Index(at) => {
            let mut items = value.items().to_vec();
            items.resize(items.len().max(at + 1), Value::Null);
            *value = Value::List(items);
            &mut value.items_mut()[*at]
        }
        Segment::Field(name) | Segment::Key(name) => {
            if value.is_null() {
                *value = Value::empty_map();
            }
            value.as_map_mut().unwrap().slot(name.clone().into())
        }
    })
}
