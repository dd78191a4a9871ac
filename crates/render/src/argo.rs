//! The jobs of an Argo CD Application: <https://argo-cd.readthedocs.io/en/stable/user-guide/application-specification/>.

use std::path::{Path, PathBuf};

use globset::Glob;
use porteiro_core::value::{FieldPath, Value};
use porteiro_input::kustomize::file_in;

use crate::failure::{Failure, Outcome};
use crate::helm::{CHART_FILE, Chart, Packaged, Release};
use crate::job::{BuildRecord, Job, Recipe};
use crate::kustomize::{ControllerEdits, Target};
use crate::plan::{Checkout, Planner};
use crate::stage::Content;
use crate::{Applier, Completeness, Gap};

const BY_PLUGIN: &str =
    "Argo CD renders it with a plugin or with Jsonnet, which porteiro does not run; check that output instead";
const VALUES_ELSEWHERE: &str = "these values are not in this repository, so the release is rendered without them";

/// One for each source.
pub fn plan_application(planner: &Planner<'_>) -> Vec<Outcome<Job>> {
    let application = &planner.deployer.value;
    let mut fields: Vec<FieldPath> = (0..application.at(&["spec", "sources"]).items().len())
        .map(|at| FieldPath::of(&["spec", "sources"]).index(at))
        .collect();
    if fields.is_empty() {
        fields.push(FieldPath::of(&["spec", "source"]));
    }
    // A source with neither is only a `ref`, for the values files of the others.
    fields.retain(|field| ["path", "chart"].iter().any(|key| !field.select(application).get(key).text().is_empty()));
    let namespace = application.at(&["spec", "destination", "namespace"]).as_str().filter(|name| !name.is_empty());
    let has = |option: &str| {
        application.at(&["spec", "syncPolicy", "syncOptions"]).items().iter().any(|set| set.text() == option)
    };
    let applier =
        Applier { is_client_side: !has("ServerSideApply=true") && !has("Replace=true"), is_forced: has("Force=true") };
    let plan = |field: FieldPath| {
        let source = Source { planner, value: field.select(application), field, namespace };
        Ok(Job { namespace: namespace.map(str::to_owned), applier, ..source.plan()? })
    };
    fields.into_iter().map(plan).collect()
}

pub fn plan_application_set(planner: &Planner<'_>) -> Failure {
    let cause = "its generators are not run, so the folders that it deploys are checked without its settings";
    Gap::new(planner.place(&FieldPath::of(&["spec", "generators"])), "ApplicationSet", planner.deployer.name(), cause)
        .into()
}

struct Source<'s> {
    planner: &'s Planner<'s>,
    value: &'s Value<'static>,
    field: FieldPath,
    namespace: Option<&'s str>,
}

impl Source<'_> {
    fn plan(&self) -> Outcome<Job> {
        let (url, revision) = (self.value.get("repoURL").text(), self.value.get("targetRevision").text());
        if let Some(name) = self.value.get("chart").as_str().filter(|name| !name.is_empty()) {
            let repository = if url.contains("://") { url.to_owned() } else { format!("oci://{url}") };
            return self.helm(Chart::Packaged(Packaged::in_repository(&repository, name, revision)), None, "chart");
        }
        if url.starts_with("oci://") {
            return Err(self.planner.foreign_source(url, &self.field("repoURL")));
        }
        let checkout = self.planner.checkout(url, revision, &self.field("repoURL"))?;
        let folder = checkout.folder(self.planner, self.value.get("path").text(), &self.field("path"))?;
        let is_set = |key: &str| !self.value.get(key).is_null();
        let is_detected = !is_set("helm") && !is_set("directory");
        let recipe = if is_set("plugin") {
            Recipe::Files(Vec::new())
        } else if file_in(&folder).is_some() && (is_set("kustomize") || is_detected) {
            let edits = Some(self.edits());
            Recipe::Kustomize(Box::new(Target {
                tree: checkout.tree.clone(),
                folder: folder.clone(),
                generated_resources: None,
                edits,
            }))
        } else if folder.join(CHART_FILE).is_file() && !is_set("directory") {
            return self.helm(Chart::Local(checkout.tree.clone(), folder.clone()), Some((&checkout, &folder)), "path");
        } else {
            self.directory(&checkout, &folder)?
        };
        let mut job = self.planner.job(recipe, &checkout, &self.field("path"));
        if is_set("plugin") || (matches!(job.recipe, Recipe::Files(_)) && has_jsonnet(&folder)) {
            // What is there is the plugin's input, and need not build by itself.
            job.record.folders.push(folder);
            job.record.gaps.push(Gap::new(job.place.clone(), "Path", self.value.get("path").text(), BY_PLUGIN));
        }
        Ok(job)
    }

    fn field(&self, key: &str) -> FieldPath {
        self.field.clone().field(key)
    }

    fn directory(&self, checkout: &Checkout, folder: &Path) -> Outcome<Recipe> {
        let settings = self.value.get("directory");
        let matcher = |key: &str| {
            Some(Glob::new(settings.get(key).as_str().filter(|glob| !glob.is_empty())?).ok()?.compile_matcher())
        };
        let (include, exclude) = (matcher("include"), matcher("exclude"));
        let is_applied = |inside: &Path| {
            (settings.get("recurse").as_bool() == Some(true) || inside.iter().count() == 1)
                && inside.extension().is_some_and(|end| end == "yaml" || end == "yml" || end == "json")
                && include.as_ref().is_none_or(|glob| glob.is_match(inside))
                && !exclude.as_ref().is_some_and(|glob| glob.is_match(inside))
        };
        let place = self.planner.place(&self.field("path"));
        let mut files = Vec::new();
        for path in
            checkout.tree.manifests_below(folder).iter().filter(|path| path.strip_prefix(folder).is_ok_and(is_applied))
        {
            files.push(self.planner.tools.name(&checkout.tree, &checkout.tree.resolve(folder, path, &place)?));
        }
        Ok(Recipe::Files(files))
    }

    fn edits(&self) -> ControllerEdits {
        let deployer = self.planner.deployer;
        let settings = self.value.get("kustomize");
        let mut edits = ControllerEdits::with_patches(&deployer.value, &deployer.trail, self.field("kustomize"));
        for key in ["namespace", "namePrefix", "nameSuffix", "commonAnnotations", "components"] {
            edits.set(key, settings.get(key));
        }
        if settings.get("labelWithoutSelector").as_bool() == Some(true) {
            let labels = [
                ("pairs", settings.get("commonLabels").clone()),
                ("includeTemplates", (settings.get("labelIncludeTemplates").as_bool() == Some(true)).into()),
            ];
            edits.set("labels", &vec![Value::from(labels)].into());
        } else {
            edits.set("commonLabels", settings.get("commonLabels"));
        }
        edits.set(
            "images",
            &Value::List(settings.get("images").items().iter().map(|image| image_entry(image.text())).collect()),
        );
        let replicas = settings.get("replicas").items().iter().map(|entry| {
            let count = entry.get("count").as_i64().or_else(|| entry.get("count").text().parse().ok());
            Value::from([("name", entry.get("name").clone()), ("count", count.map_or(Value::Null, Value::Int))])
        });
        edits.set("replicas", &Value::List(replicas.collect()));
        edits
    }

    /// `local` is the checkout and folder of a chart in this repository. `key` is the one that names the chart.
    fn helm(&self, chart: Chart, local: Option<(&Checkout, &Path)>, key: &str) -> Outcome<Job> {
        let settings = self.value.get("helm");
        let is_on = |key: &str| settings.get(key).as_bool() == Some(true);
        let place = self.planner.place(&self.field(key));
        let name = settings.get("releaseName").as_str().unwrap_or(self.planner.deployer.name());
        let namespace = settings.get("namespace").as_str().or(self.namespace).unwrap_or_default();
        let mut release = Release::new(chart, name, namespace, place.clone());
        release.includes_crds = !is_on("skipCrds");
        release.skips_schema = is_on("skipSchemaValidation");
        release.api_versions =
            settings.get("apiVersions").items().iter().map(|version| version.text().to_owned()).collect();

        let mut record = BuildRecord { has_missing_inputs: settings.holds_unknown(), ..BuildRecord::default() };
        let own = self.planner.own_checkout();
        for name in settings.get("valueFiles").items().iter().map(Value::text) {
            if let Some(path) = self
                .values_file(name, local, &mut record)?
                .filter(|path| path.is_file() || !is_on("ignoreMissingValueFiles"))
            {
                release.add_values_file(&own.tree, path, name, &mut record)?;
            }
        }
        let object = settings.get("valuesObject").as_map().map(|_| settings.get("valuesObject").to_string());
        release.values.extend(object.or(settings.get("values").as_str().map(str::to_owned)).map(Content::Text));
        for parameter in settings.get("parameters").items() {
            let flag = if parameter.get("forceString").as_bool() == Some(true) { "--set-string" } else { "--set" };
            release.settings.push(format!(
                "{flag}={}={}",
                parameter.get("name").text(),
                parameter_value(parameter.get("value").text())
            ));
        }
        for parameter in settings.get("fileParameters").items() {
            if let Some(path) = self.values_file(parameter.get("path").text(), local, &mut record)? {
                let text = self.planner.tools.files.name(&path).read()?;
                release.settings.push(format!("--set-literal={}={text}", parameter.get("name").text()));
            }
        }
        Ok(Job { record, ..Job::new(Recipe::Helm(Box::new(release), Vec::new()), place) })
    }

    /// `None` if the file cannot be had, which is then noted.
    fn values_file(
        &self,
        name: &str,
        local: Option<(&Checkout, &Path)>,
        record: &mut BuildRecord,
    ) -> Outcome<Option<PathBuf>> {
        let place = self.planner.place(&self.field("helm").field("valueFiles"));
        let is_elsewhere = name.contains('$') || name.contains("://");
        let gap = match (self.referenced_source(name), local) {
            (Some((source, path)), _) => {
                let path = source.tree.resolve_rooted(&source.tree.root, path, &place)?;
                if path.is_file() || source.unverified_source.is_none() {
                    return Ok(Some(path));
                }
                Gap::new(place, "Values", name, VALUES_ELSEWHERE)
            }
            (None, _) if is_elsewhere => Gap::new(place, "Values", name, VALUES_ELSEWHERE),
            (None, Some((checkout, folder))) => return Ok(Some(checkout.tree.resolve_rooted(folder, name, &place)?)),
            (None, None) if name == "values.yaml" => return Ok(None),
            (None, None) => Gap::values_in_archive(place, name),
        };
        record.leave_out(gap, Completeness::LacksOverrides);
        Ok(None)
    }

    /// For `$NAME/PATH`: the source with that `ref`, if it is this repository, and the path in it.
    fn referenced_source<'n>(&self, name: &'n str) -> Option<(Checkout, &'n str)> {
        let (reference, path) = name.strip_prefix('$')?.split_once('/')?;
        let sources = self.planner.deployer.value.at(&["spec", "sources"]).items();
        let source = sources.iter().find(|source| source.get("ref").text() == reference)?;
        let checkout =
            self.planner.checkout(source.get("repoURL").text(), source.get("targetRevision").text(), &self.field);
        Some((checkout.ok()?, path))
    }
}

fn has_jsonnet(folder: &Path) -> bool {
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.path().extension().is_some_and(|end| end == "jsonnet"))
}

/// From `NAME=NEW:TAG`, `NAME:TAG` or `NAME@DIGEST`, as `kustomize edit set image` takes them.
fn image_entry(text: &str) -> Value<'_> {
    let (name, image) = text.split_once('=').map_or((None, text), |(name, image)| (Some(name), image));
    let (image, digest) = image.split_once('@').map_or((image, None), |(image, digest)| (image, Some(digest)));
    let tagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (image, tag) = tagged.map_or((image, None), |(image, tag)| (image, Some(tag)));
    let members =
        [("name", name.or(Some(image))), ("newName", name.and(Some(image))), ("newTag", tag), ("digest", digest)];
    Value::Map(members.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect())
}

/// Argo CD escapes the commas of all but a list, and fills in variables of its own, which here become unknown values.
fn parameter_value(value: &str) -> String {
    match value {
        _ if value.contains("$ARGOCD_") => Value::unknown().text().to_owned(),
        _ if value.starts_with('{') && value.ends_with('}') => value.to_owned(),
        _ => value.replace("\\,", ",").replace(',', "\\,"),
    }
}
