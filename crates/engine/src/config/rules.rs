//! The parts of the configuration that become rules: schemas, defaults, modes and exceptions.

use jiff::Timestamp;
use porteiro_core::syntax::text::{quote, suggest};
use porteiro_core::value::{FieldPath, Value};
use porteiro_core::{PolicyLanguage, RuleId, family};
use porteiro_input::read_document;
use porteiro_kubernetes::catalog::{Catalog, KindPattern};
use porteiro_kubernetes::schema;
use porteiro_kubernetes::schema::JsonSchema;

use super::model::{ExceptionConfig, InlineOrPath};
use super::{Config, ConfigError, Stored};
use crate::admission::{AttachedSchema, DefaultValue, Enforcement, Exception, Patterns, RuleSet};

/// One item of one of the configuration's lists, to point at in a message.
struct Item<'s> {
    stored: &'s Stored<Config>,
    path: FieldPath,
}

impl Item<'_> {
    fn error(&self, field: &str, message: &str) -> ConfigError {
        self.stored.error(&self.path.clone().field(field), message)
    }

    fn kinds(&self, names: &[String], catalog: &Catalog) -> Result<Vec<KindPattern>, ConfigError> {
        names
            .iter()
            .map(|name| KindPattern::known(name, catalog).map_err(|message| self.error("kinds", &message)))
            .collect()
    }
}

fn items<'s, T>(
    stored: &'s Stored<Config>,
    name: &'static str,
    list: &'s [T],
) -> impl Iterator<Item = (Item<'s>, &'s T)> {
    list.iter().enumerate().map(move |(at, content)| (Item { stored, path: FieldPath::of(&[name]).index(at) }, content))
}

pub fn schemas(stored: &Stored<Config>, catalog: &Catalog) -> Result<Vec<AttachedSchema>, ConfigError> {
    items(stored, "schemas", &stored.content.schemas)
        .map(|(item, config)| {
            let source = match &config.schema {
                InlineOrPath::Path(path) => read_document(&stored.resolve(path))?.value.to_json(),
                InlineOrPath::Inline(_) => item.path.select(&stored.source.value).get("schema").to_json(),
            };
            Ok(AttachedSchema {
                rule: RuleId::user("schema", &format!("custom-{}", config.name), schema::TRAITS),
                kinds: item.kinds(&config.kinds, catalog)?,
                schema: JsonSchema::compile(source).map_err(|message| item.error("schema", &message))?,
                advice: config.message.clone(),
            })
        })
        .collect()
}

pub fn defaults(stored: &Stored<Config>, catalog: &Catalog) -> Result<Vec<DefaultValue>, ConfigError> {
    items(stored, "defaults", &stored.content.defaults)
        .map(|(item, config)| {
            let (kinds, value) = (item.kinds(&config.kinds, catalog)?, Value::from_json(&config.value));
            let default = DefaultValue::new(
                kinds,
                config.namespaces.clone(),
                config.on_update,
                config.target,
                &config.path,
                value,
            )
            .map_err(|message| item.error("path", &message))?;
            let resources: Vec<_> = catalog.iter().filter(|resource| default.selects(resource)).collect();
            if resources.is_empty() {
                return Err(
                    item.error("in", "none of these kinds has a Pod spec; remove `in`, and give the whole path")
                );
            }
            resources
                .into_iter()
                .try_for_each(|resource| default.verify(resource))
                .map_err(|message| item.error("path", &message))?;
            Ok(default)
        })
        .collect()
}

pub fn enforcement(
    stored: &Stored<Config>,
    rules: &RuleSet,
    languages: &[Box<dyn PolicyLanguage>],
    warnings: &mut Vec<String>,
) -> Result<Enforcement, ConfigError> {
    let config = &stored.content;
    if config.modes.is_empty() && config.exceptions.is_empty() {
        return Ok(Enforcement::default());
    }
    let ids = rules.rule_ids();
    let modes = items(stored, "modes", &config.modes).map(|(item, mode)| (item, &mode.rules));
    let exceptions = items(stored, "exceptions", &config.exceptions).map(|(item, exception)| (item, &exception.rules));
    let is_of_policies = |name: &str| languages.iter().any(|language| language.family() == name);
    for (item, patterns) in modes.chain(exceptions) {
        for pattern in &patterns.0 {
            let alone = Patterns(vec![pattern.clone()]);
            if is_of_policies(pattern) || ids.iter().any(|id| alone.matches_rule(id.as_str())) {
                continue;
            }
            let names = ids.iter().flat_map(|id| [id.as_str(), family(id.as_str())]);
            let advice = suggest(pattern, names, "see `porteiro explain rules`");
            let mut error = item.error("rules", &format!("no rule matches {}; {advice}", quote(pattern)));
            // Policies come and go with flags, so one configuration must serve with and without them.
            if !is_of_policies(family(pattern)) {
                return Err(error);
            }
            warnings.append(&mut error.0);
        }
    }
    let exceptions = items(stored, "exceptions", &config.exceptions)
        .map(|(item, config)| exception(&item, config, &rules.catalog, warnings));
    Ok(Enforcement { modes: config.modes.clone(), exceptions: exceptions.collect::<Result<_, _>>()?, ceiling: None })
}

fn exception(
    item: &Item<'_>,
    config: &ExceptionConfig,
    catalog: &Catalog,
    warnings: &mut Vec<String>,
) -> Result<Exception, ConfigError> {
    if [&config.namespaces, &config.users, &config.groups].into_iter().all(Patterns::is_empty)
        && config.files.is_empty()
    {
        let (field, message) = match (config.names.is_empty(), config.labels.is_empty()) {
            (true, true) => {
                ("rules", "this would except everyone everywhere; add namespaces, users, groups or files, or use modes")
            }
            (false, _) => ("names", "any tenant can choose this name; add namespaces, users, groups or files"),
            (_, false) => ("labels", "any tenant can set these labels; add namespaces, users, groups or files"),
        };
        return Err(item.error(field, message));
    }
    let expires = config
        .expires
        .as_deref()
        .map(|text| {
            expiry(text)
                .ok_or_else(|| item.error("expires", "write a date as 2027-01-31, or a time as 2027-01-31T18:00:00Z"))
        })
        .transpose()?;
    // The clock is read only for this warning. Enforcement goes by each request's own time.
    if expires.is_some_and(|expiry| expiry <= Timestamp::now()) {
        warnings.append(&mut item.error("expires", "this exception has expired; remove it").0);
    }
    Ok(Exception {
        rules: config.rules.clone(),
        // An exception may well be for a kind that the catalog lacks.
        kinds: config.kinds.iter().map(|kind| KindPattern::parse(kind, catalog)).collect(),
        namespaces: config.namespaces.clone(),
        names: config.names.clone(),
        labels: config.labels.clone().into_iter().collect(),
        users: config.users.clone(),
        groups: config.groups.clone(),
        files: (!config.files.is_empty())
            .then(|| item.stored.file_patterns(&item.path.clone().field("files"), &config.files))
            .transpose()?,
        reason: config.reason.clone(),
        expires,
    })
}

fn expiry(text: &str) -> Option<Timestamp> {
    text.parse().or_else(|_| format!("{text}T23:59:59.999Z").parse()).ok()
}
