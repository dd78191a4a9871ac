//! Flux's Kustomizations: <https://fluxcd.io/flux/components/kustomize/kustomizations/>.

mod generated;
mod graph;
mod nodes;

use porteiro_core::syntax::text::{quote, suggest};
use porteiro_core::value::Field;
use porteiro_core::{Basis, Context, Findings, ObjectSet, Request, Rule, Severity, TypeName};

pub(crate) use self::generated::GENERATOR_KINDS;
use self::generated::is_generated;
use self::graph::Graph;
use self::nodes::{Node, target};
use super::{MAX_CANDIDATES, MAX_SUGGESTIONS, Pack, check_variable_names, duration_advice};
use crate::TRAITS;

pub const PACK: Pack = Pack {
    name: "flux",
    rules: &[RULES],
    group: GROUP,
    check,
    defaults: None,
    reads: &[
        ("kustomize.toolkit.fluxcd.io/v1", KIND),
        ("source.toolkit.fluxcd.io/v1", SOURCES[0]),
        ("source.toolkit.fluxcd.io/v1", SOURCES[1]),
        ("source.toolkit.fluxcd.io/v1", SOURCES[2]),
        ("source.toolkit.fluxcd.io/v1", SOURCES[3]),
    ],
};

const GROUP: &str = "kustomize.toolkit.fluxcd.io";
const KIND: &str = "Kustomization";
const SOURCE_GROUP: &str = "source.toolkit.fluxcd.io";
const SOURCES: [&str; 4] = ["GitRepository", "OCIRepository", "Bucket", "ExternalArtifact"];

const RULES: &[&Rule] = &[
    &DEPENDENCY_CYCLE,
    &MISSING_DEPENDENCY,
    &MISSING_SOURCE,
    &DURATION,
    &VARIABLE_NAME,
    &HEALTH_CHECKS_IGNORED,
    &PATH,
    &NO_NAMESPACE,
    &UNSET_VARIABLE,
];

const DEPENDENCY_CYCLE: Rule = Rule {
    id: "flux/dependency-cycle",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "A Kustomization that depends on itself, directly or through others.",
    why: "Each member waits for the next, so none is ever applied.",
    fix: "Remove one `dependsOn` of the cycle that the message prints.",
};

const MISSING_DEPENDENCY: Rule = Rule {
    id: "flux/missing-dependency",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A `dependsOn` that names no known Kustomization. For files, only when they hold another Kustomization.",
    why: "Flux waits for it for ever. It may simply be created later, so this never denies.",
    fix: "Correct the name, or add `namespace` if it is in another one.",
};

const MISSING_SOURCE: Rule = Rule {
    id: "flux/missing-source",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A `sourceRef` that names no known source. For files, only when they hold some source, and not for one that Flux's bootstrap, its operator or an ArtifactGenerator makes.",
    why: "Flux has nothing to apply until the source exists.",
    fix: "Correct the kind or name, or add `namespace` if it is in another one.",
};

const DURATION: Rule = Rule {
    id: "flux/duration",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "An `interval`, `retryInterval` or `timeout` that is not numbers with `ms`, `s`, `m` or `h`.",
    why: "Flux's CRD refuses it. There is no unit for days.",
    fix: "Write it as `10m` or `24h`.",
};

const VARIABLE_NAME: Rule = Rule {
    id: "flux/variable-name",
    severity: Severity::Deny,
    traits: TRAITS,
    catches: "A key of `postBuild.substitute` that is not a letter or `_` followed by letters, digits or `_`.",
    why: "The substitution fails, and with it every reconciliation.",
    fix: "Rename the variable, here and where it is used.",
};

const HEALTH_CHECKS_IGNORED: Rule = Rule {
    id: "flux/health-checks-ignored",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "`healthChecks` together with `wait: true`.",
    why: "`wait` checks everything that was applied, and the list is not read.",
    fix: "Remove one of the two.",
};

pub const PATH: Rule = Rule {
    id: "flux/path",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A Kustomization's `path` with a backslash. With `--render`, also a `path` or a chart that this repository does not have.",
    why: "Flux reports that the path is not found, and applies nothing.",
    fix: "Write the path from the repository's root, with forward slashes.",
};

pub const UNSET_VARIABLE: Rule = Rule {
    id: "flux/unset-variable",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "With `--render`, a `${VARIABLE}` that is not valid as it is, under a Flux Kustomization with no `postBuild`.",
    why: "Flux fills in no variable there, so the API server gets that text and refuses it.",
    fix: "Give the Kustomization `postBuild.substitute` or `postBuild.substituteFrom`.",
};

pub const NO_NAMESPACE: Rule = Rule {
    id: "flux/no-namespace",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "With `--render`, a namespaced object that reaches a Flux Kustomization with no namespace.",
    why: "Unlike kubectl, Flux has no default namespace. It refuses the object, and applies nothing else of that Kustomization.",
    fix: "Set `metadata.namespace`, the kustomization's `namespace`, or `targetNamespace`.",
};

fn check(request: &Request<'_>, context: &dyn Context, findings: &mut Findings) {
    if request.kind.name != KIND {
        return;
    }
    let spec = request.root().field("spec");
    for field in ["interval", "retryInterval", "timeout"].map(|name| spec.field(name)) {
        if let Some(text) = field.as_str().filter(|text| !is_duration(text)) {
            findings.add(
                &DURATION,
                field,
                format!("{} is not a duration that Flux takes; {}", quote(text), duration_advice(text)),
            );
        }
    }
    let path = spec.field("path");
    if path.text().contains('\\') {
        findings.add(&PATH, path, "Flux reads a backslash as part of a name; separate folders with /");
    }
    check_variable_names(&VARIABLE_NAME, spec.field("postBuild").field("substitute"), findings);
    let (wait, checks) = (spec.field("wait"), spec.field("healthChecks"));
    if wait.as_bool() == Some(true) && checks.items().len() > 0 {
        findings
            .add(&HEALTH_CHECKS_IGNORED, checks, "is ignored, since wait is true; remove one of the two")
            .because_of(wait)
            .rests_on(Basis::Presence);
    }
    check_dependencies(request, spec.field("dependsOn"), context, findings);
    check_source(request, spec.field("sourceRef"), context, findings);
}

pub fn prepare(kind: TypeName<'_>, known: &ObjectSet) {
    if (kind.group, kind.name) == (GROUP, KIND) {
        known.derived(Graph::new);
    }
}

fn is_duration(text: &str) -> bool {
    let is_digits = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let is_number = |number: &str| number.splitn(2, '.').all(is_digits);
    text.ends_with(['s', 'm', 'h']) && text.replace("ms", "s").split_terminator(['s', 'm', 'h']).all(is_number)
}

fn check_dependencies(request: &Request<'_>, dependencies: Field<'_>, context: &dyn Context, findings: &mut Findings) {
    if dependencies.items().len() == 0 {
        return;
    }
    let (known, nothing) = (context.objects(GROUP, KIND), ObjectSet::default());
    let node = Node::new(request.object, request.namespace, request.place);
    let Some(graph) = known.unwrap_or(&nothing).derived(Graph::new) else { return };
    if let Some((position, cycle)) = graph.cycle(&node) {
        let path = dependencies.path().index(position).field("name");
        findings.add_at(
            &DEPENDENCY_CYCLE,
            path,
            format!("dependency cycle: {cycle}; remove one of these dependencies"),
        );
    }

    // One file on its own says nothing of the others.
    if known.is_none() || (request.origin.is_file() && !graph.has_others(&node)) {
        return;
    }
    let mut misses = 0;
    for dependency in dependencies.items() {
        let wanted = target(dependency.value(), request.namespace);
        if wanted == (request.namespace, request.name) || is_generated(request, context, KIND, wanted) {
            continue;
        }
        let candidates = if misses < MAX_SUGGESTIONS { MAX_CANDIDATES } else { 0 };
        if let Some(message) = missing(KIND, known, wanted, candidates) {
            findings.add(&MISSING_DEPENDENCY, dependency, message);
            misses += 1;
        }
    }
}

fn check_source(request: &Request<'_>, reference: Field<'_>, context: &dyn Context, findings: &mut Findings) {
    let kind = reference.field("kind").text();
    let known = context.objects(SOURCE_GROUP, kind);
    let can_tell = if request.origin.is_file() {
        SOURCES.iter().any(|kind| context.objects(SOURCE_GROUP, kind).is_some_and(|known| !known.is_empty()))
    } else {
        known.is_some()
    };
    let wanted = target(reference.value(), request.namespace);
    if can_tell
        && SOURCES.contains(&kind)
        && let Some(message) = missing(kind, known, wanted, MAX_CANDIDATES)
        && !is_generated(request, context, kind, wanted)
    {
        findings.add(&MISSING_SOURCE, reference, message);
    }
}

/// What to say, if none of the `known` has this namespace and name. A suggestion is sought among `candidates` names.
fn missing(
    kind: &str,
    known: Option<&ObjectSet>,
    (namespace, name): (&str, &str),
    candidates: usize,
) -> Option<String> {
    if name.is_empty() || known.is_some_and(|known| !known.named(namespace, name).is_empty()) {
        return None;
    }
    let neighbours = known.into_iter().flat_map(|known| known.in_namespace(namespace)).take(candidates);
    let advice = suggest(
        name,
        neighbours.map(|object| object.value.at(&["metadata", "name"]).text()),
        "correct the name or namespace, unless it is yet to be created",
    );
    Some(format!("no {kind} {} is known in the namespace {}; {advice}", quote(name), quote(namespace)))
}
