//! Works out the version of Kubernetes and the feature gates that are assumed.

use porteiro_core::syntax::text::{quote, suggest};
use porteiro_core::value::FieldPath;
use porteiro_kubernetes::catalog::CatalogFile;
use porteiro_kubernetes::{Gate, MINORS, Platform, parse_minor, parse_supported_minor};

use super::{Config, ConfigError, Sources, Stored};

impl Sources {
    /// With the earlier one, for an upgrade. The caller's version comes first, then the configuration's, then a catalog
    /// file's.
    pub(super) fn platforms(
        &self,
        stored: &Stored<Config>,
        catalog_files: &[Stored<CatalogFile>],
        warnings: &mut Vec<String>,
    ) -> Result<(Platform, Option<Platform>), ConfigError> {
        if self.kubernetes_minors.len() > 2 {
            return Err(ConfigError(vec!["--kubernetes-version: give one version, or two for an upgrade".to_owned()]));
        }
        let configured = stored
            .content
            .kubernetes_version
            .as_ref()
            .map(|written| parse_supported_minor(&written.text()))
            .transpose();
        let configured = configured.map_err(|cause| stored.error(&FieldPath::of(&["kubernetesVersion"]), &cause))?;
        let recorded =
            catalog_files.iter().rev().find_map(|file| parse_minor(file.content.kubernetes_version.as_deref()?));
        let gates = self.gates(&stored.content, warnings);
        let Some(minor) = self.kubernetes_minors.iter().copied().max().or(configured).or(recorded) else {
            return Ok((gates, None));
        };
        let platform = gates.with_minor(minor);
        if !MINORS.contains(&minor) {
            warnings.push(format!("porteiro does not know Kubernetes 1.{minor}, so it judges as {platform} does"));
        }
        let earlier = self.kubernetes_minors.iter().copied().min().filter(|earlier| *earlier < minor);
        Ok((platform, earlier.map(|earlier| gates.with_minor(earlier))))
    }

    /// Users copy their server's whole list, so a gate that porteiro does not follow is only a warning.
    fn gates(&self, config: &Config, warnings: &mut Vec<String>) -> Platform {
        let mut platform = Platform::default();
        for (name, is_on) in
            config.feature_gates.iter().chain(self.feature_gates.iter().map(|(name, is_on)| (name, is_on)))
        {
            match Gate::ALL.iter().find(|gate| gate.name() == name) {
                Some(gate) if *is_on => platform = platform.with_gate(*gate),
                Some(gate) => platform = platform.without_gate(*gate),
                None => {
                    let advice = suggest(name, Gate::ALL.iter().map(|gate| gate.name()), "remove it");
                    warnings
                        .push(format!("the feature gate {} does not affect porteiro's checks; {advice}", quote(name)));
                }
            }
        }
        platform
    }
}
