//! The variable `images`.

use porteiro_cel::{Error, Outcome, Val};
use porteiro_core::value::{Value, escape_pointer_step};

use super::scope::Scope;
use super::template::Source;
use crate::autogen::{Target, WORKLOADS};
use crate::formats::image::Image;
use crate::jmespath::Environment;
use crate::values;

/// Where a kind keeps images: an item of `imageExtractors`.
pub struct Extractor {
    pub kind: String,
    /// The member of `images` that they go into.
    pub group: String,
    /// To each object that has an image. `*` stands for every item or member.
    pub steps: Vec<String>,
    /// The fields of that object with the image and its name. With no name, the image's JSON pointer serves.
    pub image_field: String,
    pub name_field: String,
    pub filter: Option<Source>,
}

pub fn describe<'a>(scope: &mut Scope<'a>) -> Outcome<'a> {
    let (rule, admission) = (scope.invocation.rule, scope.invocation.admission);
    let (object, kind) = (admission.request.object, admission.request.kind.name);
    let mut groups = Vec::new();
    for extractor in rule.image_extractors.iter().filter(|extractor| extractor.kind == kind) {
        let mut owners = Vec::new();
        find_owners(object, &extractor.steps, String::new(), &mut owners);
        let fields = [extractor.image_field.as_str(), &extractor.name_field];
        groups.push((extractor.group.as_str(), describe_group(&owners, fields, extractor.filter.as_ref(), scope)?));
    }
    let target = match kind {
        "CronJob" => Target::JobTemplate,
        _ if WORKLOADS.iter().any(|(_, workload, _)| *workload == kind) => Target::Template,
        _ => Target::Object,
    };
    if groups.is_empty() && (kind == "Pod" || target != Target::Object) {
        let spec = object.at(target.steps()).get("spec");
        for list in
            ["containers", "initContainers", "ephemeralContainers"].into_iter().filter(|list| !spec.get(list).is_null())
        {
            let steps: Vec<_> =
                target.steps().iter().chain(&["spec", list, "*"]).map(|step| (*step).to_owned()).collect();
            let mut owners = Vec::new();
            find_owners(object, &steps, String::new(), &mut owners);
            groups.push((list, describe_group(&owners, ["image", "name"], None, scope)?));
        }
    }
    groups.retain(|(_, images)| !images.is_empty());
    if groups.is_empty() { Err(Error::NoSuchKey("images")) } else { values::map(scope.meter(), groups) }
}

/// Each with its JSON pointer.
fn find_owners<'v>(value: &'v Value<'v>, steps: &[String], pointer: String, found: &mut Vec<(String, &'v Value<'v>)>) {
    let Some((step, rest)) = steps.split_first() else { return found.push((pointer, value)) };
    let mut descend =
        |name: &str, child| find_owners(child, rest, [&pointer, "/", &escape_pointer_step(name)].concat(), found);
    let is_wanted = |name: &str| step == "*" || step == name;
    let items = value.items().iter().enumerate().map(|(at, item)| (at.to_string(), item));
    items.filter(|(name, _)| is_wanted(name)).for_each(|(name, item)| descend(&name, item));
    value.entries().filter(|(name, _)| is_wanted(name)).for_each(|(name, member)| descend(name, member));
}

fn describe_group<'a>(
    owners: &[(String, &'a Value<'a>)],
    [image_field, name_field]: [&str; 2],
    filter: Option<&'a Source>,
    scope: &mut Scope<'a>,
) -> Outcome<'a> {
    let mut images = Vec::new();
    for (pointer, owner) in owners.iter().filter(|(_, owner)| !owner.get(image_field).text().trim().is_empty()) {
        let written = Val::from(owner.get(image_field));
        scope.notice(written)?;
        let reference = filter.map_or(Ok(written), |filter| filter.evaluate(Some(written), scope))?;
        let meter = scope.meter();
        let pointer = meter.keep_text(&format!("{pointer}/{image_field}"))?;
        let name = owner.get(name_field).as_str().unwrap_or(pointer);
        images.push((name, Image::parse(values::to_text(meter, reference)?)?.describe(meter, pointer)?));
    }
    values::map(scope.meter(), images)
}
