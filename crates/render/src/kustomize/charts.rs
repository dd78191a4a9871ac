//! A kustomization's `helmCharts`. With `--enable-helm`, Kustomize would download them and pass the repository's text
//! to Helm as arguments. So porteiro runs Helm itself, and gives Kustomize the result as resources.

use std::path::PathBuf;

use porteiro_core::value::{FieldPath, Value};
use porteiro_input::trace::Place;

use super::copy::{Copier, Current};
use super::reference::is_remote;
use crate::failure::{Failure, Outcome};
use crate::helm::{Chart, Packaged, Release};
use crate::stage::Content;
use crate::{Completeness, Gap};

impl Copier<'_> {
    /// Takes the keys out of `kustomization`, and gives the references to the rendered objects.
    pub fn helm_charts(
        &mut self,
        current: &Current<'_>,
        kustomization: &mut Value<'static>,
    ) -> Outcome<Vec<Value<'static>>> {
        let deprecated = "helmChartInflationGenerator";
        for (at, entry) in kustomization.remove(deprecated).unwrap_or_default().items().iter().enumerate() {
            let cause = "helmChartInflationGenerator is deprecated; move it to helmCharts";
            self.record.leave_out(
                Gap::new(current.item_place(deprecated, at), "Chart", entry.get("chartName").text(), cause),
                Completeness::Whole,
            );
        }
        let globals = kustomization.remove("helmGlobals").unwrap_or_default();
        let home = globals.get("chartHome").as_str().unwrap_or("charts");
        let mut references = Vec::new();
        for (at, entry) in kustomization.remove("helmCharts").unwrap_or_default().items().iter().enumerate() {
            let place = current.place(&FieldPath::of(&["helmCharts"]).index(at));
            let release = self.release(current, entry, home, kustomization.get("namespace").text(), place);
            match release.and_then(|release| release.render(self.tools, self.record)) {
                Ok(objects) => references.extend(self.add_rendered(current, objects)),
                Err(Failure::Gap(gap)) => self.record.leave_out(*gap, Completeness::Whole),
                Err(failure) => return Err(failure),
            }
        }
        Ok(references)
    }

    fn release(
        &mut self,
        current: &Current<'_>,
        entry: &Value<'_>,
        home: &str,
        namespace: &str,
        place: Place,
    ) -> Outcome<Release> {
        let text = |key: &str| entry.get(key).text();
        let is_on = |key: &str| entry.get(key).as_bool() == Some(true);
        let (name, version) = (text("name"), text("version"));
        let candidates = [format!("{home}/{name}-{version}/{name}"), format!("{home}/{name}")];
        let folders = candidates.iter().map(|folder| self.tree.resolve(current.folder, folder, &place));
        let local = folders.collect::<Result<Vec<PathBuf>, _>>()?.into_iter().find(|folder| folder.is_dir());
        let chart = match local {
            Some(folder) => Chart::Local(self.tree.clone(), folder),
            None => Chart::Packaged(Packaged::in_repository(text("repo"), name, version)),
        };
        let mut release = Release::new(
            chart,
            text("releaseName"),
            entry.get("namespace").as_str().unwrap_or(namespace),
            place.clone(),
        );
        release.includes_crds = is_on("includeCRDs");
        release.skips_hooks = is_on("skipHooks");
        release.api_versions =
            entry.get("apiVersions").items().iter().map(|version| version.text().to_owned()).collect();

        // The later of Helm's values files wins.
        let (file, inline) = (entry.get("valuesFile"), entry.get("valuesInline"));
        let main = match text("valuesMerge") {
            "merge" => vec![inline, file],
            "replace" if !inline.is_null() => vec![inline],
            _ => vec![file, inline],
        };
        for values in main.into_iter().chain(entry.get("additionalValuesFiles").items()) {
            match values.as_str() {
                Some(url) if is_remote(url) => {
                    return Err(Gap::new(
                        place,
                        "Chart",
                        name,
                        "its values are at a URL; copy them into the repository",
                    )
                    .into());
                }
                Some(file) => release.add_values_file(
                    self.tree,
                    self.tree.resolve(current.folder, file, &place)?,
                    file,
                    self.record,
                )?,
                None => release.values.extend(values.as_map().map(|_| Content::Text(values.to_string()))),
            }
        }
        Ok(release)
    }
}
