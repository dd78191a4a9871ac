//! The objects that make a controller deploy others.

use std::sync::Arc;

use porteiro_core::TypeName;
use porteiro_core::value::Value;
use porteiro_input::trace::Trail;

use super::references::Lineage;
use crate::repository::Repository;

#[derive(Clone, Copy, PartialEq)]
pub enum Controller {
    FluxKustomization,
    FluxInstance,
    HelmRelease,
    Application,
    ApplicationSet,
}

impl Controller {
    /// `None` if the object deploys nothing.
    pub fn of(object: &Value<'_>) -> Option<Controller> {
        let kind = TypeName::of(object);
        Some(match (kind.group, kind.name) {
            _ if object.get("spec").as_map().is_none() => return None,
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Controller::FluxKustomization,
            ("fluxcd.controlplane.io", "FluxInstance") if !object.at(&["spec", "sync"]).is_null() => {
                Controller::FluxInstance
            }
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Controller::HelmRelease,
            ("argoproj.io", "Application") => Controller::Application,
            ("argoproj.io", "ApplicationSet") => Controller::ApplicationSet,
            _ => return None,
        })
    }
}

pub struct Deployer {
    pub controller: Controller,
    pub value: Value<'static>,
    /// Empty if it is not known.
    pub namespace: String,
    pub trail: Trail,
    pub lineage: Lineage,
    pub repository: Arc<Repository>,
    /// Values from Secrets that may have gone into it.
    pub secrets: Arc<[String]>,
}

impl Deployer {
    /// `None` if the object deploys nothing.
    pub fn new(
        value: Value<'static>,
        default_namespace: &str,
        trail: Trail,
        lineage: &Lineage,
        repository: &Arc<Repository>,
        secrets: Arc<[String]>,
    ) -> Option<Deployer> {
        let namespace = value.at(&["metadata", "namespace"]).as_str().unwrap_or(default_namespace).to_owned();
        Some(Deployer {
            controller: Controller::of(&value)?,
            value,
            namespace,
            trail,
            lineage: lineage.clone(),
            repository: repository.clone(),
            secrets,
        })
    }

    pub fn name(&self) -> &str {
        self.value.at(&["metadata", "name"]).text()
    }

    /// `HelmRelease shop/web`.
    pub fn label(&self) -> String {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        format!("{} {}{slash}{}", self.value.get("kind").text(), self.namespace, self.name())
    }
}
