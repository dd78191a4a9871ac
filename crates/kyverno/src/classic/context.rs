//! The entries of a rule's `context`: <https://kyverno.io/docs/policy-types/cluster-policy/external-data-sources/>.

use porteiro_cel::{Error, Outcome, Val};

use super::scope::Scope;
use super::template::{Source, Template, Text};
use crate::jmespath::Environment;
use crate::lookup::{Query, Url};
use crate::values;

pub struct Entry {
    pub name: String,
    pub provider: Provider,
    /// `jmesPath`.
    pub filter: Option<Source>,
    pub default: Option<Template>,
}

pub enum Provider {
    /// With no value, the filter reads the other variables.
    Variable(Option<Template>),
    ConfigMap {
        name: Text,
        namespace: Text,
    },
    /// The `urlPath`, and the body of a POST.
    ApiCall(Text, Template),
}

impl Entry {
    pub fn evaluate<'a>(&'a self, scope: &mut Scope<'a>) -> Outcome<'a> {
        let source = match &self.provider {
            Provider::Variable(value) => value.as_ref().map(|value| value.fill(scope)).transpose(),
            Provider::ConfigMap { name, namespace } => config_map(name, namespace, scope).map(Some),
            Provider::ApiCall(url, body) => call_api(url, body, scope).map(Some),
        };
        let is_variable = matches!(self.provider, Provider::Variable(_));
        let source = match (source, &self.default) {
            // A call's default stands for its answer, so the filter applies to it too.
            (Err(Error::Failed(_)), Some(default)) if !is_variable => default.fill(scope).map(Some),
            (source, _) => source,
        };
        let filtered = source.and_then(|source| match &self.filter {
            Some(filter) => filter.evaluate(source, scope),
            None => Ok(source.unwrap_or(Val::Null)),
        });
        match (filtered, &self.default) {
            (Ok(Val::Null) | Err(Error::NoSuchKey(_) | Error::Failed(_)), Some(default)) if is_variable => {
                default.fill(scope)
            }
            // The reader's `||` does not make up for a key that is missing in here.
            (Err(error @ Error::NoSuchKey(_)), _) => Err(scope.meter().failure(format_args!("{}: {error}", self.name))),
            (Ok(Val::Null), _) if is_variable => {
                Err(scope.meter().failure(format_args!("{} is null; give it a default", self.name)))
            }
            (outcome, _) => outcome,
        }
    }
}

fn config_map<'a>(name: &'a Text, namespace: &'a Text, scope: &mut Scope<'a>) -> Outcome<'a> {
    let (filled, may_name_secret) =
        scope.tracing_secrets(|scope| [name, namespace].map(|part| part.fill_as_text(scope)));
    let (name, namespace) = (filled[0]?, filled[1]?);
    if name.is_empty() {
        return Err(Error::Failed("a ConfigMap's name is empty"));
    }
    let namespace = if namespace.is_empty() { "default" } else { namespace };
    let query = Query { api_version: "v1", plural: "configmaps", namespace, name, may_name_secret, ..Query::default() };
    let admission = scope.invocation.admission;
    let found = admission.read(scope.meter(), &query)?;
    values::map(scope.meter(), ["data", "metadata"].map(|name| (name, values::member(found, name))))
}

fn call_api<'a>(url: &'a Text, body: &'a Template, scope: &mut Scope<'a>) -> Outcome<'a> {
    let admission = scope.invocation.admission;
    // A value with a slash in it must not lead to another kind than the policy names.
    let outline = url.outline("x");
    let (filled, may_name_secret) = scope.tracing_secrets(|scope| url.fill_as_text(scope));
    match (Url::parse(filled?), Url::parse(&outline)) {
        (Some(Url::Objects(query)), Some(Url::Objects(meant))) if query.plural == meant.plural => {
            admission.read(scope.meter(), &Query { may_name_secret, ..query })
        }
        (_, Some(Url::AccessReview)) => {
            body.fill(scope).and_then(|review| admission.review_access(scope.meter(), review))
        }
        (_, Some(Url::Version)) => {
            let minor = admission.cluster.platform.minor();
            let meter = scope.meter();
            let (version, minor) = (meter.string(&format!("v1.{minor}.0"))?, meter.string(&minor.to_string())?);
            values::map(meter, [("major", Val::Str("1")), ("minor", minor), ("gitVersion", version)])
        }
        _ => Err(Error::Failed("with its variables filled in, a urlPath names no objects")),
    }
}
