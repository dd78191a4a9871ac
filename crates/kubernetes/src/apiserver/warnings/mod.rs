//! What the API server accepts with a warning, and what only one way of applying refuses.

mod apply;
mod network;
mod pod;
mod storage;

use porteiro_core::syntax::formats::{self, decode_base64};
use porteiro_core::syntax::names::dns_label;
use porteiro_core::syntax::text::quote;
use porteiro_core::value::{Field, Value};
use porteiro_core::{Basis, Concern, Findings, Operation, Origin, Request, Rule, Severity, Traits};

pub use self::apply::{check_size, wrap_numbers};
use super::resources::amount;
use super::validation::INVALID;
use crate::catalog::Resource;
use crate::{Gate, Platform};

pub const TRAITS: Traits = Traits {
    concern: Concern::Validity,
    is_ratcheted: false,
    is_promotable: true,
    has_user_written_messages: false,
    tracks_unknown_values: false,
    yields_to_shape_faults: true,
};

pub const RULES: &[&Rule] =
    &[&DEPRECATED, &DEPRECATED_VERSION, &INEFFECTIVE, &AMBIGUOUS, &apply::DUPLICATE_LIST_KEY, &apply::TOO_LARGE];

const DEPRECATED: Rule = Rule {
    id: "apiserver/deprecated",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A deprecated field, volume type, annotation or node label.",
    why: "The API server warns about it. It may have stopped working already.",
    fix: "Use what the message names instead.",
};

const DEPRECATED_VERSION: Rule = Rule {
    id: "apiserver/deprecated-version",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "An API version that Kubernetes or a CRD calls deprecated.",
    why: "The API server warns about it, and a later release may stop serving it.",
    fix: "Move to the version that the message names.",
};

const INEFFECTIVE: Rule = Rule {
    id: "apiserver/ineffective",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A setting that is ignored, that matches nothing, or that another one hides, such as a port's name in two containers.",
    why: "The API server warns about it, since it does not do what it seems to.",
    fix: "Remove it, or change what makes it pointless.",
};

const AMBIGUOUS: Rule = Rule {
    id: "apiserver/ambiguous",
    severity: Severity::Warn,
    traits: TRAITS,
    catches: "A value that is accepted but is likely a mistake: a fraction of a byte, an address with leading zeros, a workload's name with a dot.",
    why: "The API server warns about it. `256m` of memory is a quarter of a byte.",
    fix: "Write the value as the message says.",
};

/// Node labels that are no longer set, each with its successor.
const NODE_LABELS: [(&str, &str); 6] = [
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
    ("beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"),
];

/// `request`'s object has been defaulted.
pub fn warn(platform: Platform, resource: &Resource, request: &Request<'_>, findings: &mut Findings) {
    let refuses_lax_addresses = platform.has(Gate::StrictIPCIDRValidation)
        && (request.origin, request.operation) == (Origin::File, Operation::Create);
    let (warner, object) = (&mut Warner { platform, refuses_lax_addresses, findings }, request.root());
    // What a cluster holds has no version of its own.
    if let Some(advice) = resource.deprecation(platform).filter(|_| request.origin != Origin::Stored) {
        warner.findings.add(&DEPRECATED_VERSION, object.field("apiVersion"), advice);
    }
    if !resource.is_builtin() {
        return finalizers(warner, object);
    }
    if let Some(template) = resource.pod_template(object) {
        pod::template(warner, template);
    }
    let spec = object.field("spec");
    match &*resource.kind {
        "Pod" | "Deployment" | "ReplicaSet" | "ReplicationController" | "Job" | "CronJob"
            if request.operation == Operation::Create =>
        {
            host_name(warner, object.field("metadata").field("name"))
        }
        "StatefulSet" => stateful_set(warner, spec),
        "Service" => network::service(warner, object),
        "Ingress" => network::ingress(warner, object),
        "NetworkPolicy" => network::policy(warner, spec),
        "Endpoints" => network::endpoints(warner, object),
        "EndpointSlice" => network::endpoint_slice(warner, object),
        "PersistentVolumeClaim" => storage::claim(warner, object),
        "PersistentVolume" => storage::volume(warner, object),
        "StorageClass" => object
            .field("allowedTopologies")
            .items()
            .for_each(|term| warner.node_labels(term.field("matchLabelExpressions"))),
        "CSIStorageCapacity" => {
            warner.node_label_keys(object.field("nodeTopology").field("matchLabels"));
            warner.node_labels(object.field("nodeTopology").field("matchExpressions"));
        }
        "RuntimeClass" => warner.node_label_keys(object.field("scheduling").field("nodeSelector")),
        "ServiceAccount" if platform.minor() >= 32 => {
            warner.annotation(object, "kubernetes.io/enforce-mountable-secrets", "keep Secrets apart with namespaces")
        }
        "Node" => node(warner, spec),
        "Secret" if object.field("type").text() == "kubernetes.io/tls" => key_pair(warner, object.field("data")),
        "CustomResourceDefinition" if platform.minor() >= 34 => spec
            .field("versions")
            .items()
            .for_each(|version| formats(warner, version.field("schema").field("openAPIV3Schema"))),
        "ResourceQuota" => quota(warner, spec.field("hard")),
        _ => {}
    }
    if request.origin != Origin::Stored || resource.pod_spec_path().is_some() {
        apply::duplicate_keys(warner, resource.schema(), object);
    }
}

struct Warner<'w> {
    platform: Platform,
    refuses_lax_addresses: bool,
    findings: &'w mut Findings,
}

impl Warner<'_> {
    /// If the field is set.
    fn deprecated(&mut self, field: Field<'_>, advice: &str) {
        if field.is_set() {
            self.findings.add(&DEPRECATED, field, format!("is deprecated; {advice}")).rests_on(Basis::Presence);
        }
    }

    fn annotation<'v>(&mut self, owner: Field<'v>, key: &'v str, advice: &str) {
        self.deprecated(owner.field("metadata").field("annotations").field(key), advice);
    }

    fn ineffective(&mut self, field: Field<'_>, message: impl Into<String>) {
        self.findings.add(&INEFFECTIVE, field, message);
    }

    fn ambiguous(&mut self, field: Field<'_>, message: impl Into<String>) {
        self.findings.add(&AMBIGUOUS, field, message);
    }

    /// For an address or a range that programs read in different ways.
    fn lax_address(&mut self, field: Field<'_>, message: String) {
        let rule = if self.refuses_lax_addresses { &INVALID } else { &AMBIGUOUS };
        self.findings.add(rule, field, message);
    }

    fn node_label(&mut self, field: Field<'_>, label: &str) {
        if let Some((old, new)) = NODE_LABELS.iter().find(|(old, _)| *old == label) {
            self.findings.add(&DEPRECATED, field, format!("the node label {old} is deprecated; use {new}"));
        }
    }

    fn node_label_keys(&mut self, labels: Field<'_>) {
        labels.entries().for_each(|(key, value)| self.node_label(value, key));
    }

    /// For a list of requirements, each with a `key`.
    fn node_labels(&mut self, requirements: Field<'_>) {
        requirements
            .items()
            .map(|requirement| requirement.field("key"))
            .for_each(|key| self.node_label(key, key.text()));
    }

    fn whole_bytes(&mut self, size: Field<'_>) {
        const NANOS_PER_MIB: i128 = 1_000_000_000 << 20;
        // Defaulting has rewritten 0.1Gi as 107374182400m, so the value is not repeated.
        let advice = match amount(&size).filter(|nanos| nanos % 1_000_000_000 != 0) {
            None => return,
            Some(nanos) if nanos < NANOS_PER_MIB => "m means thousandths, so write Mi or M".to_owned(),
            Some(nanos) => format!("write {}Mi", nanos / NANOS_PER_MIB + 1),
        };
        self.ambiguous(size, format!("is not a whole number of bytes; {advice}"));
    }
}

fn host_name(warner: &mut Warner<'_>, name: Field<'_>) {
    if !name.text().is_empty() && dns_label(name.text()).is_err() {
        warner.ambiguous(
            name,
            "becomes part of a Pod's host name, which has no dots and at most 63 characters; choose such a name",
        );
    }
}

fn stateful_set(warner: &mut Warner<'_>, spec: Field<'_>) {
    spec.field("volumeClaimTemplates").items().for_each(|claim| storage::claim_spec(warner, claim.field("spec")));
    let limit = spec.field("revisionHistoryLimit");
    if limit.as_i64().is_some_and(i64::is_negative) {
        warner.ambiguous(limit, "a negative limit keeps every revision; write 0 or more");
    }
}

fn node(warner: &mut Warner<'_>, spec: Field<'_>) {
    for name in ["configSource", "externalID"] {
        warner.deprecated(spec.field(name), "it has no effect, so remove it");
    }
    spec.field("podCIDRs").items().for_each(|range| network::range(warner, range));
}

fn finalizers(warner: &mut Warner<'_>, object: Field<'_>) {
    let is_standard = |name: &str| matches!(name, "kubernetes" | "orphan" | "foregroundDeletion");
    for name in object
        .field("metadata")
        .field("finalizers")
        .items()
        .filter(|name| !name.text().contains('/') && !is_standard(name.text()))
    {
        // Argo CD's own is of this form, and a user cannot rename it.
        if !name.text().contains('.') {
            warner.ambiguous(
                name,
                format!(
                    "{} may clash with another controller's finalizer; write it as example.com/NAME",
                    quote(name.text())
                ),
            );
        }
    }
}

fn formats(warner: &mut Warner<'_>, schema: Field<'_>) {
    let format = schema.field("format");
    let is_known = |name: &str| formats::named(name).is_some() || matches!(name, "k8s-short-name" | "k8s-long-name");
    if schema.field("type").text() == "string" && format.as_str().is_some_and(|name| !is_known(name)) {
        let message = format!("Kubernetes has no format {}, so it checks nothing; use a pattern", quote(format.text()));
        warner.ineffective(format, message);
    }
    let inner =
        ["items", "additionalProperties"].map(|name| schema.field(name)).into_iter().filter(|inner| inner.is_set());
    schema
        .field("properties")
        .entries()
        .map(|(_, property)| property)
        .chain(inner)
        .for_each(|inner| formats(warner, inner));
}

fn key_pair(warner: &mut Warner<'_>, data: Field<'_>) {
    for (key, marker, what) in
        [("tls.crt", "-----BEGIN CERTIFICATE-----", "certificate"), ("tls.key", "PRIVATE KEY-----", "private key")]
    {
        let text = data.field(key).as_str().and_then(decode_base64);
        if text.is_some_and(|text| !String::from_utf8_lossy(&text).contains(marker)) {
            warner.ineffective(
                data.field(key),
                format!("holds no {what} in PEM form, so nothing can serve TLS with it; put one there"),
            );
        }
    }
}

fn quota(warner: &mut Warner<'_>, hard: Field<'_>) {
    for (name, request) in hard.entries() {
        let resource = name.strip_prefix("requests.").unwrap_or(name);
        let limit: &Value<'_> = hard.value().get(&format!("limits.{resource}"));
        if amount(&request).zip(amount(limit)).is_some_and(|(request, limit)| request > limit) {
            warner.ineffective(
                request,
                format!("is above limits.{resource}, so it can never be reached; use at most {}", limit.text()),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::apiserver::testing::assert_warnings;

    #[test]
    fn other_kinds() {
        assert_warnings("ReplicaSet", "metadata", "name = a.b\nname = ab => ok");
        assert_warnings("StatefulSet", "spec", "revisionHistoryLimit = -1");
        assert_warnings("RuntimeClass", "scheduling", "nodeSelector[beta.kubernetes.io/os] = linux");
        assert_warnings("ResourceQuota", "spec", "hard = {requests.cpu: 2, limits.cpu: 1} => hard[requests.cpu]");
        assert_warnings(
            "Secret",
            "data",
            "/type = kubernetes.io/tls & /data = {tls.crt: YQ==, tls.key: ''} => /data[tls.crt]",
        );
        assert_warnings("Endpoints", "", "/subsets = null => /apiVersion");
    }
}
