//! Finds the policies, bindings and params that apply to a request.

use std::cell::RefCell;

use porteiro_cel::Host;
use porteiro_core::secrets::{SecretTexts, SharedSecrets};
use porteiro_core::value::{NULL, Value};
use porteiro_core::{Context, Findings, Origin, Request, Trace, TypeName};
use porteiro_kubernetes::catalog::Catalog;
use porteiro_kubernetes::schema;

use super::index::Policies;
use super::invocation::Invocation;
use super::matching::{Match, NAME_LABEL, is_exempt};
use super::model::{Binding, Common};
use super::params;

/// One request on its way through the policies, with what is known beside it.
#[derive(Clone, Copy)]
pub struct Evaluation<'r> {
    pub request: &'r Request<'r>,
    pub catalog: &'r Catalog,
    pub context: &'r dyn Context,
    pub secrets: &'r SharedSecrets<'r>,
    /// Answers for the names and functions that another language has added.
    pub extension: Option<&'r dyn Host>,
    /// Filled by the extension as it looks objects up.
    pub looked_up_secrets: Option<&'r RefCell<SecretTexts>>,
    /// What expressions read as `request`, if `request` is a view of it, such as a workload's Pod.
    pub as_sent: Option<&'r Request<'r>>,
    pub trace: Option<&'r Trace>,
    /// Whether the policy is part of another language's, which has begun the trace.
    pub is_embedded: bool,
    /// Whether a new manifest is read with what a cluster would add to it.
    pub has_additions: bool,
}

impl<'r> Evaluation<'r> {
    pub fn new(request: &'r Request<'r>, catalog: &'r Catalog, context: &'r dyn Context) -> Self {
        Evaluation {
            request,
            catalog,
            context,
            secrets: SharedSecrets::NONE,
            extension: None,
            looked_up_secrets: None,
            as_sent: None,
            trace: context.trace(),
            is_embedded: false,
            has_additions: true,
        }
    }

    /// Calls `run` once for each policy, binding and param. If one cannot run, the reason is reported.
    pub(super) fn each_invocation<Body>(
        self,
        policies: &'r Policies<Body>,
        findings: &mut Findings,
        mut run: impl FnMut(Invocation<'r>, &'r Body, &mut Findings),
    ) {
        let Evaluation { request, catalog, .. } = self;
        if let Some(trace) = self.trace {
            self.trace_those_passed_over(policies, trace);
        }
        if is_exempt(request.resource.group, request.resource.name) {
            return;
        }
        let is_namespaced = !request.namespace.is_empty() && !request.is_about_namespace();
        // A trace also says why the other namespaces' policies do not apply.
        let namespace = (is_namespaced && self.trace.is_none()).then_some(request.namespace);
        for policy in policies.candidates(request.resource, namespace) {
            if self.context.is_cancelled() {
                return;
            }
            let matched = policy.common.constraints.matches(request, catalog);
            if matches!(matched, Match::No(_)) {
                continue;
            }
            self.begin_trace(&policy.common);
            for binding in &policy.common.bindings {
                let mut invocation = Invocation {
                    evaluation: self,
                    policy: &policy.common,
                    binding,
                    params: &NULL,
                    other_version: None,
                };
                if let Match::No(field) = binding.criteria.matches(request, catalog) {
                    self.trace_refusal(field, Some(binding));
                    continue;
                }
                if !selects_namespace(invocation, findings) {
                    self.trace_refusal(
                        "namespaceSelector",
                        Some(binding).filter(|own| !own.criteria.namespaces.is_empty()),
                    );
                    continue;
                }
                if let Match::As(wanted) = matched {
                    if !self.is_the_same_in(wanted.version) {
                        report_unconverted(invocation, wanted, findings);
                        continue;
                    }
                    invocation.other_version = Some(wanted.version);
                }
                let Some((kind, reference)) = policy.common.param_kind.as_ref().zip(binding.param_ref.as_ref()) else {
                    run(invocation, &policy.body, findings);
                    continue;
                };
                let found = params::find(invocation, kind, reference, findings);
                if let Some(trace) = self.trace.filter(|_| found.is_empty()) {
                    trace.not_matched(&format!("no {} was found as its params", kind.kind));
                }
                for params in found {
                    if self.context.is_cancelled() {
                        return;
                    }
                    run(Invocation { params, ..invocation }, &policy.body, findings);
                }
            }
        }
    }

    fn begin_trace(self, policy: &Common) {
        if let Some(trace) = self.trace.filter(|_| !self.is_embedded) {
            trace.begin(&policy.rule);
        }
    }

    #[cold]
    fn trace_those_passed_over<Body>(self, policies: &Policies<Body>, trace: &Trace) {
        let Evaluation { request, catalog, .. } = self;
        for policy in policies.iter().map(|policy| &policy.common) {
            self.begin_trace(policy);
            match policy.constraints.matches(request, catalog) {
                _ if policy.bindings.is_empty() => trace.not_matched("it has no binding"),
                _ if is_exempt(request.resource.group, request.resource.name) => {
                    trace.not_matched("no policy applies to this resource");
                }
                Match::No(field) => self.trace_refusal(field, None),
                Match::Yes | Match::As(_) => {}
            }
        }
    }

    /// `field` is in the binding if there is one, and otherwise in the policy.
    fn trace_refusal(self, field: &str, binding: Option<&Binding>) {
        let Some(trace) = self.trace else { return };
        let owner = binding.map(|binding| format!(" of the binding {}", binding.name)).unwrap_or_default();
        trace
            .not_matched(&format!("{} is ruled out by {field}{owner}", self.as_sent.unwrap_or(self.request).summary()));
    }

    /// Whether the request is about a custom resource that fits another version's schema as it is. Converting
    /// it then changes only its `apiVersion`, as it does in a cluster unless the CRD has a conversion webhook.
    fn is_the_same_in(self, version: &str) -> bool {
        let Evaluation { request, catalog, .. } = self;
        catalog.by_kind(TypeName { version, ..request.kind }).is_some_and(|other| {
            let mut misfits = Findings::default();
            for object in [request.object, request.old_object].into_iter().filter(|object| !object.is_null()) {
                schema::check(other, Origin::Partial, object, &mut misfits);
            }
            !other.is_builtin() && misfits.list().is_empty()
        })
    }

    /// The Namespace whose labels selectors read, which is the object itself in a request for a Namespace.
    fn labelled_namespace(self) -> Option<&'r Value<'r>> {
        let Evaluation { request, context, .. } = self;
        let own = [request.object, request.old_object].into_iter().find(|object| !object.is_null());
        if own.is_some() && request.is_about_namespace() { own } else { context.namespace(request.namespace) }
    }
}

fn selects_namespace(invocation: Invocation<'_>, findings: &mut Findings) -> bool {
    let request = invocation.evaluation.request;
    let selectors = [&invocation.policy.constraints.namespaces, &invocation.binding.criteria.namespaces];
    let is_cluster_wide = || request.namespace.is_empty() && !request.is_about_namespace();
    if selectors.iter().all(|selector| selector.is_empty()) || is_cluster_wide() {
        return true;
    }
    if let Some(namespace) = invocation.evaluation.labelled_namespace() {
        return selectors.iter().all(|selector| selector.matches(namespace.at(&["metadata", "labels"])));
    }
    let labels = Value::from([(NAME_LABEL, request.namespace.into())]);
    if selectors.iter().any(|selector| selector.refuses_name(&labels)) {
        return false;
    }
    if selectors.iter().any(|selector| selector.needs_more_than_name()) {
        invocation.note_not_checked(invocation.unknown_namespace("namespaceSelector"), findings);
    }
    selectors.iter().all(|selector| selector.matches(&labels))
}

/// A cluster would convert the object and may well admit it, so only a live request can be denied for this.
fn report_unconverted(invocation: Invocation<'_>, wanted: TypeName<'_>, findings: &mut Findings) {
    let request = invocation.evaluation.request;
    let (given, wanted, resource) = (request.resource.api_version(), wanted.api_version(), wanted.name);
    let why = format!(
        "the policy is for {resource} of {wanted}, and only an API server can convert {given} to that; \
         write the object as {wanted}, or add {given} to the policy's resourceRules"
    );
    if request.origin.is_admission() {
        invocation.report_error(&invocation.binding.actions, &format!("not checked: {why}"), findings);
    } else {
        invocation.warn_not_checked(&why, findings);
    }
}
