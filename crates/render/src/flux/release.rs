//! The job of a HelmRelease: <https://fluxcd.io/flux/components/helm/helmreleases/>.

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::parse_yaml;

use super::{data_of, edits_at, source};
use crate::failure::Outcome;
use crate::helm::{Chart, Packaged, Release};
use crate::job::{BuildRecord, Job, Recipe};
use crate::plan::{Checkout, Planner};
use crate::stage::Content;
use crate::{Completeness, Gap, secrets};

/// Helm's limit for a release's name. Flux ends a longer one with a hash.
const LONGEST_NAME: usize = 53;

const VALUES_UNKNOWN: &str =
    "the files do not hold these values, so the release is rendered without them; give the object with --context";

pub fn plan_release(planner: &Planner<'_>) -> Outcome<Job> {
    let deployer = planner.deployer;
    let spec = deployer.value.get("spec");
    let field = FieldPath::of(&["spec", if spec.get("chartRef").is_null() { "chart" } else { "chartRef" }]);
    let namespace = spec.get("targetNamespace").as_str().unwrap_or(&deployer.namespace);
    let mut record = BuildRecord::default();
    let ChartSource { chart, checkout, values_files } = chart_source(planner, &field)?;

    let mut release = Release::new(chart, &release_name(spec, deployer.name()), namespace, planner.place(&field));
    release.includes_crds = spec.at(&["install", "crds"]).text() != "Skip";
    release.skips_hooks = spec.at(&["install", "disableHooks"]).as_bool() == Some(true);
    release.skips_schema = spec.at(&["install", "disableSchemaValidation"]).as_bool() == Some(true);
    add_values_files(planner, values_files, checkout.as_ref(), &field, &mut release, &mut record)?;
    for (at, reference) in spec.get("valuesFrom").items().iter().enumerate() {
        if add_values_from(planner, reference, &mut release, &mut record).is_none() {
            let name = format!("{} {}", reference.get("kind").text(), reference.get("name").text());
            let place = planner.place(&FieldPath::of(&["spec", "valuesFrom"]).index(at));
            record.leave_out(Gap::new(place, "Values", &name, VALUES_UNKNOWN), Completeness::LacksOverrides);
        }
    }
    release.values.extend(spec.get("values").as_map().map(|_| Content::Text(spec.get("values").to_string())));
    record.has_missing_inputs |= spec.holds_unknown() || deployer.name().contains("${");

    let post_renderers = (0..spec.get("postRenderers").items().len())
        .map(|at| edits_at(planner, FieldPath::of(&["spec", "postRenderers"]).index(at).field("kustomize")));
    let mut job = Job::new(Recipe::Helm(Box::new(release), post_renderers.collect()), planner.place(&field));
    job.namespace = Some(namespace.to_owned()).filter(|name| !name.is_empty());
    job.record = record;
    Ok(job)
}

fn release_name(spec: &Value<'_>, own_name: &str) -> String {
    let name = match (spec.get("releaseName").as_str(), spec.get("targetNamespace").as_str()) {
        (Some(given), _) => given.to_owned(),
        (None, Some(namespace)) => format!("{namespace}-{own_name}"),
        (None, None) => own_name.to_owned(),
    };
    if name.len() <= LONGEST_NAME {
        name
    } else {
        format!("{}-{}", &name[..name.floor_char_boundary(40)], "0".repeat(12))
    }
}

struct ChartSource<'t> {
    chart: Chart,
    /// `None` for a chart from a registry.
    checkout: Option<Checkout>,
    /// The object with `valuesFiles`, or null.
    values_files: &'t Value<'static>,
}

fn chart_source<'p>(planner: &Planner<'p>, field: &FieldPath) -> Outcome<ChartSource<'p>> {
    let deployer = planner.deployer;
    let reference = deployer.value.at(&["spec", "chartRef"]);
    if reference.is_null() {
        let spec = deployer.value.at(&["spec", "chart", "spec"]);
        return of_chart_spec(planner, spec, &deployer.namespace, &field.clone().field("spec").field("chart"));
    }
    let (kind, name) = (reference.get("kind").text(), reference.get("name").text());
    let namespace = reference.get("namespace").as_str().unwrap_or(&deployer.namespace);
    let values_files = &porteiro_core::value::NULL;
    match (kind, planner.find(kind, namespace, name).map(|found| found.value.get("spec"))) {
        ("HelmChart", Some(spec)) => of_chart_spec(planner, spec, namespace, field),
        ("OCIRepository", Some(spec)) => {
            let version = ["digest", "semver", "tag"].iter().find_map(|key| spec.at(&["ref", key]).as_str());
            let chart = Chart::Packaged(Packaged::at(spec.get("url").text(), version.unwrap_or_default()));
            Ok(ChartSource { chart, checkout: None, values_files })
        }
        _ => {
            let checkout = source::checkout(planner, reference, namespace, field)?;
            // An artifact may hold the chart itself, or its folder.
            let root = &checkout.tree.root;
            let mut folders =
                std::iter::once(root.clone()).chain(std::fs::read_dir(root)?.flatten().map(|entry| entry.path()));
            let folder =
                folders.find(|folder| folder.join(crate::helm::CHART_FILE).is_file()).unwrap_or_else(|| root.clone());
            let folder = checkout.tree.resolve(root, folder, &planner.place(field))?;
            Ok(ChartSource {
                chart: Chart::Local(checkout.tree.clone(), folder),
                checkout: Some(checkout),
                values_files,
            })
        }
    }
}

/// `spec` is a HelmChart's.
fn of_chart_spec<'p>(
    planner: &Planner<'p>,
    spec: &'p Value<'static>,
    namespace: &str,
    field: &FieldPath,
) -> Outcome<ChartSource<'p>> {
    let (reference, name) = (spec.get("sourceRef"), spec.get("chart").text());
    if reference.get("kind").text() == "HelmRepository" {
        let namespace = reference.get("namespace").as_str().unwrap_or(namespace);
        let repository = planner.find("HelmRepository", namespace, reference.get("name").text());
        let url = repository.map_or("", |found| found.value.at(&["spec", "url"]).text());
        let chart = Chart::Packaged(Packaged::in_repository(url, name, spec.get("version").text()));
        return Ok(ChartSource { chart, checkout: None, values_files: spec });
    }
    let checkout = source::checkout(planner, reference, namespace, field)?;
    Ok(ChartSource { chart: checkout.chart(planner, name, field)?, checkout: Some(checkout), values_files: spec })
}

/// These take the place of the chart's `values.yaml`, and their paths start at the source's root.
fn add_values_files(
    planner: &Planner<'_>,
    spec: &Value<'_>,
    checkout: Option<&Checkout>,
    field: &FieldPath,
    release: &mut Release,
    record: &mut BuildRecord,
) -> Outcome<()> {
    let place = planner.place(field);
    for name in spec.get("valuesFiles").items().iter().map(Value::text) {
        let Some(Checkout { tree, .. }) = checkout else {
            if name.trim_start_matches("./") != "values.yaml" {
                record.leave_out(Gap::values_in_archive(place.clone(), name), Completeness::LacksOverrides);
            }
            continue;
        };
        let path = tree.resolve_rooted(&tree.root, name, &place)?;
        if path.is_file() || spec.get("ignoreMissingValuesFiles").as_bool() != Some(true) {
            release.replaces_defaults = true;
            release.add_values_file(tree, path, name, record)?;
        }
    }
    Ok(())
}

/// `None` if the values are not known.
fn add_values_from(
    planner: &Planner<'_>,
    reference: &Value<'_>,
    release: &mut Release,
    record: &mut BuildRecord,
) -> Option<()> {
    let kind = reference.get("kind").text();
    let is_optional = reference.get("optional").as_bool() == Some(true);
    let Some(found) = planner.find(kind, &planner.deployer.namespace, reference.get("name").text()) else {
        // The release is meant to work without it.
        return is_optional.then_some(());
    };
    let key = reference.get("valuesKey").as_str().unwrap_or("values.yaml");
    let text =
        match found.value.at(&["data", key]).as_str().filter(|text| kind == "ConfigMap" && !text.starts_with("ENC[")) {
            // A variable that is left in one value does not make the others unknown.
            Some(text) => text.to_owned(),
            None => data_of(found.value).into_iter().rfind(|(name, _)| *name == key)?.1?,
        };
    record.has_missing_inputs |= text.contains("${") || text.contains("ENC[");
    record.secret_values.extend_from_slice(found.secrets);
    let target = reference.get("targetPath").as_str();
    if kind == "Secret" {
        match parse_yaml(&text).ok().filter(|_| target.is_none()) {
            Some(documents) => {
                documents.iter().for_each(|values| secrets::collect_all(values, &mut record.secret_values))
            }
            None => secrets::collect_lines(&text, &mut record.secret_values),
        }
    }
    let unquoted = ['\'', '"'].into_iter().find_map(|mark| text.strip_prefix(mark)?.strip_suffix(mark));
    match (target, unquoted) {
        (None, _) => release.values.push(Content::Text(text)),
        (Some(path), _) if reference.get("literal").as_bool() == Some(true) => {
            release.settings.push(format!("--set-literal={path}={text}"))
        }
        (Some(path), Some(unquoted)) => release.settings.push(format!("--set-string={path}={unquoted}")),
        (Some(path), None) => release.settings.push(format!("--set={path}={text}")),
    }
    Some(())
}
