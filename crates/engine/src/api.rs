//! The stable library API. It has types of its own, so that everything behind it can change.

#![warn(missing_docs)]

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use porteiro_core::{Known, Phase, RuleResult, Severity};
use porteiro_input::{Input, Source};

use crate::admission::Submitter;
use crate::config::{Loaded, Sources};
use crate::offline::{Event, Files, Run, Survey};
use crate::report::{ObjectReport, Placed};

/// Says what an [`Engine`] enforces. With nothing added, that is the embedded catalog, the API server's rules and the
/// packs.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    sources: Sources,
}

impl Builder {
    /// The configuration, as `--config`. Paths in a text are relative to the current folder.
    pub fn config(mut self, config: Input) -> Builder {
        self.sources.config = Some(config);
        self
    }

    /// Adds policies and their bindings, as `--policies`.
    pub fn policies(mut self, policies: Input) -> Builder {
        self.sources.policies.push(policies);
        self
    }

    /// Adds CRDs whose kinds are accepted, as `--crds`.
    pub fn crds(mut self, crds: Input) -> Builder {
        self.sources.crds.push(crds);
        self
    }

    /// Adds objects that exist already, such as Namespaces and params, as `--context`.
    pub fn context(mut self, objects: Input) -> Builder {
        self.sources.context.push(objects);
        self
    }

    /// Leaves out each policy document that has an error, instead of failing. [`Engine::skipped`] then lists them.
    ///
    /// The bindings of a policy that is left out are left out too. Of two different documents with one name, the first
    /// is kept.
    pub fn skip_broken_policies(mut self) -> Builder {
        self.sources.skips_broken_policies = true;
        self
    }

    /// Reads the inputs and compiles the rules. The error has a line for each mistake.
    pub fn build(self) -> Result<Engine, Error> {
        let loaded = self.sources.load().map_err(Error::new)?;
        let context = loaded.context(&Submitter::default()).collect();
        Ok(Engine { sources: self.sources, loaded: Arc::new(loaded), context })
    }
}

/// A compiled set of rules. Each call reads the system clock once, for exceptions that expire.
pub struct Engine {
    sources: Sources,
    loaded: Arc<Loaded>,
    context: Known,
}

impl Engine {
    /// Starts to describe an engine.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// What is legal in the rules but surely not meant, such as a policy with no binding.
    pub fn warnings(&self) -> &[String] {
        &self.loaded.warnings
    }

    /// The errors of the documents that [`Builder::skip_broken_policies`] left out.
    pub fn skipped(&self) -> &[String] {
        &self.loaded.skipped
    }

    /// Judges every object in a YAML or JSON text, as `porteiro check` judges a file called `name`. If any document
    /// cannot be read or is not a manifest, the call fails and returns no verdicts.
    ///
    /// A CRD in the text defines its kind for the other objects there. For such a text, the builder's inputs are read
    /// again. Documents are judged in parallel, on rayon's current thread pool.
    pub fn check(&self, name: &str, text: &str) -> Result<Vec<CheckedObject>, Error> {
        let mut survey = Survey::of(Files::new(vec![Source::of(&Input::text(name, text))]));
        let loaded = if survey.crd_kinds.is_empty() {
            self.loaded.clone()
        } else {
            Arc::new(self.sources.load_with(std::mem::take(&mut survey.crd_kinds)).map_err(Error::new)?)
        };
        let run = Run::new(survey, loaded, Submitter::default(), Timestamp::now());
        let mut objects = Vec::new();
        run.check(None, |event| {
            match event {
                Event::Item(report) => objects.push(CheckedObject::new(report)),
                Event::Error(error) => return Err(Error::new(error)),
                Event::FileDone(_) => {}
            }
            Ok(())
        })?;
        Ok(objects)
    }

    /// Answers an AdmissionReview as the validating webhook does. Both are JSON. A denial is an answer, not an error.
    pub fn validate(&self, review: &[u8]) -> Result<Vec<u8>, Error> {
        self.answer(Phase::Validate, review)
    }

    /// Answers an AdmissionReview as the mutating webhook does.
    pub fn mutate(&self, review: &[u8]) -> Result<Vec<u8>, Error> {
        self.answer(Phase::Mutate, review)
    }

    fn answer(&self, phase: Phase, body: &[u8]) -> Result<Vec<u8>, Error> {
        let rules = &self.loaded.rules;
        let review = rules.parse_review(phase, body).map_err(Error::new)?;
        let request = review.request(Timestamp::now()).map_err(Error::new)?;
        Ok(rules.answer(phase, &review, &request, &self.context).body)
    }
}

/// One object of a manifest, with its verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckedObject {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its `kind`.
    pub kind: String,
    /// The namespace that it names, if any.
    pub namespace: Option<String>,
    /// Its `name`, or else its `generateName`.
    pub name: Option<String>,
    /// False if there is no schema for its kind, so that its fields were not checked.
    pub is_checked: bool,
    /// In the order of their lines.
    pub findings: Vec<Finding>,
    /// The result of each policy that applied to it, by rule id.
    pub policies: BTreeMap<String, RuleResult>,
}

impl CheckedObject {
    fn new(report: ObjectReport) -> CheckedObject {
        CheckedObject {
            api_version: report.identity.api_version,
            kind: report.identity.kind,
            namespace: report.identity.namespace,
            name: report.identity.name,
            is_checked: report.is_checked,
            findings: report.findings.into_iter().map(Finding::new).collect(),
            policies: report.policies,
        }
    }

    /// Whether no finding denies it.
    pub fn is_allowed(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Deny)
    }
}

/// What one rule found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's id, such as `schema/unknown-field`.
    pub rule: String,
    /// What it does to the request.
    pub severity: Severity,
    /// Whether this is a violation, an error, or a note that the rule did not decide.
    pub result: RuleResult,
    /// The field, such as `spec.containers[0].image`. Empty when the finding is about the whole object.
    pub path: String,
    /// What is wrong and what to do.
    pub message: String,
    /// The field's line in the text, from 1.
    pub line: Option<usize>,
    /// Its column, in characters from 1.
    pub column: Option<usize>,
}

impl Finding {
    fn new(Placed { finding, at, .. }: Placed) -> Finding {
        Finding {
            rule: finding.rule.to_string(),
            severity: finding.severity,
            result: finding.result,
            path: finding.path.to_string(),
            message: finding.message,
            line: at.map(|at| at.line),
            column: at.map(|at| at.column),
        }
    }
}

/// Why rules could not be loaded, or an input could not be read. Its text says where, and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(cause: impl ToString) -> Error {
        Error(cause.to_string())
    }
}
