//! Sources and Kustomizations that no file defines, because something makes them in the cluster.

use std::collections::HashSet;

use porteiro_core::value::Value;
use porteiro_core::{Context, ObjectSet, Request, TypeName};

/// The `apiVersion` and `kind` of the objects that make others. Only files need them: a cluster has what they made.
pub const GENERATOR_KINDS: [(&str, &str); 3] = [
    ("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator"),
    ("fluxcd.controlplane.io/v1", "FluxInstance"),
    ("fluxcd.controlplane.io/v1", "ResourceSet"),
];

/// The namespace and the name of what `flux bootstrap` makes, and the operator by default.
const BOOTSTRAP: &str = "flux-system";

/// Stands for a namespace or a name that a template fills in.
const ANY: &str = "*";

/// Kinds, namespaces and names.
struct Generated(HashSet<[String; 3]>);

pub fn is_generated(request: &Request<'_>, context: &dyn Context, kind: &str, (namespace, name): (&str, &str)) -> bool {
    if !request.origin.is_file() {
        return false;
    }
    let spellings = [[namespace, name], [namespace, ANY], [ANY, name], [ANY, ANY]];
    let has_it = |generated: &Generated| {
        spellings.iter().any(|[namespace, name]| generated.0.contains(&[kind, namespace, name].map(str::to_owned)))
    };
    let generators = GENERATOR_KINDS.iter().map(|(api_version, kind)| TypeName::new(api_version, kind));
    let mut generated =
        generators.filter_map(|generator| context.objects(generator.group, generator.name)?.derived(Generated::by));
    (namespace, name) == (BOOTSTRAP, BOOTSTRAP) || generated.any(has_it)
}

impl Generated {
    fn by(generators: &ObjectSet) -> Generated {
        let mut generated = Generated(HashSet::new());
        for (namespace, generator) in generators.iter() {
            generated.add_all(namespace, generator.value.get("spec"));
        }
        generated
    }

    fn add_all(&mut self, namespace: &str, spec: &Value<'_>) {
        for artifact in spec.get("artifacts").items() {
            self.add("ExternalArtifact", namespace, artifact.get("name").text());
        }
        if let Some(kind) = spec.at(&["sync", "kind"]).as_str() {
            let name = spec.at(&["sync", "name"]).as_str().unwrap_or(namespace);
            self.add(kind, namespace, name);
            self.add(super::KIND, namespace, name);
        }
        for resource in spec.get("resources").items() {
            let metadata = |name| resource.at(&["metadata", name]).as_str().unwrap_or(ANY);
            self.add(resource.get("kind").text(), metadata("namespace"), metadata("name"));
        }
        for kind in spec.get("resourcesTemplate").text().lines().filter_map(|line| line.strip_prefix("kind:")) {
            self.add(kind.trim(), ANY, ANY);
        }
    }

    fn add(&mut self, kind: &str, namespace: &str, name: &str) {
        let is_template = |text: &str| text.contains("<<") || text.contains('{');
        self.0.insert([kind, namespace, name].map(|text| if is_template(text) { ANY } else { text }.to_owned()));
    }
}
