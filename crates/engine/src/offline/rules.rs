//! The rules that need more than one object's own text: its build, or the files around it.

use porteiro_core::value::{FieldPath, Value};
use porteiro_core::{Concern, Finding, Rule, RuleId, Severity, Traits, TypeName};
use porteiro_kubernetes::schema;
use porteiro_packs::{Packs, flux};
use porteiro_render::DeadPath;

const TRAITS: Traits = Traits { concern: Concern::Requirement, ..schema::TRAITS };

pub const RULES: &[&Rule] = &[&DUPLICATE_OBJECT, &NOT_CHECKED, &MISSING_PATH, &REMOVED, &DATA_LOSS, &NOT_COMPARED];

pub const DUPLICATE_OBJECT: Rule = Rule {
    id: "schema/duplicate-object",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "An object that one file, release or kustomization defines twice. In a kustomization it is a denial.",
    why: "Kustomize refuses to build. Elsewhere the later one replaces the earlier without a word.",
    fix: "Remove or rename one. In a kustomization, change an object with a patch.",
};

pub const NOT_CHECKED: Rule = Rule {
    id: "render/not-checked",
    severity: Severity::Audit,
    traits: TRAITS,
    catches: "With `--render`, something that will be deployed and that porteiro does not have, such as a chart in a registry or another repository's path.",
    why: "Its objects were not judged.",
    fix: "For charts and remote bases, use `--allow-downloads` or `--chart-cache`. Check another repository by itself.",
};

const MISSING_PATH: Rule = Rule {
    id: "render/missing-path",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "With `--render`, an Argo CD Application's `path` that this repository does not have.",
    why: "Argo CD reports that the path does not exist, and syncs nothing.",
    fix: "Write the path from the repository's root.",
};

pub const REMOVED: Rule = Rule {
    id: "change/removed",
    severity: Severity::Audit,
    traits: TRAITS,
    catches: "With `--base` or `--since`, an object whose manifest is gone.",
    why: "Flux, Argo CD and Helm delete it from the cluster if they prune.",
    fix: "Nothing, if that is meant.",
};

pub const DATA_LOSS: Rule = Rule {
    id: "change/data-loss",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "With `--base` or `--since`, a Namespace, claim or CRD whose manifest is gone.",
    why: "Deleting it deletes what it holds.",
    fix: "Keep the manifest, back the data up, or first mark the object so that it is not pruned.",
};

pub const NOT_COMPARED: Rule = Rule {
    id: "change/not-compared",
    severity: Severity::Audit,
    traits: TRAITS,
    catches: "With `--base` or `--since`, an object that the base has in another API version, or only in other overlays.",
    why: "There is nothing sure to compare it with, so the rules for updates were not checked.",
    fix: "Give a dump in the new version as `--base`, or try the change with `kubectl apply --dry-run=server`.",
};

pub fn finding(rule: &'static Rule, path: FieldPath, message: impl Into<String>) -> Finding {
    Finding::new(RuleId::Builtin(rule), rule.severity, path, message)
}

pub fn dead_paths(packs: &Packs, deployer: &Value<'_>, dead: &[DeadPath]) -> Vec<Finding> {
    let is_of_flux = TypeName::of(deployer).group.ends_with("fluxcd.io");
    let rule = if is_of_flux { &flux::PATH } else { &MISSING_PATH };
    // The pack reports a Kustomization's backslash itself.
    let is_told = |dead: &DeadPath| {
        dead.field == FieldPath::of(&["spec", "path"]) && dead.field.select(deployer).text().contains('\\')
    };
    let untold = dead.iter().filter(|dead| !is_of_flux || (packs.is_on(flux::PACK.name) && !is_told(dead)));
    untold.map(|dead| finding(rule, dead.field.clone(), &dead.message)).collect()
}
