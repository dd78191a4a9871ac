use porteiro_core::testing::{damaged, seeded};
use proptest::prelude::*;

use super::*;
use crate::testing::yaml;

const BASE: &str = "\
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: Web
      image: nginx
      args: [a]
";

fn file(name: &str) -> FileName {
    FileName { shown: name.to_owned(), path: PathBuf::new() }
}

fn document(name: &str, text: &str) -> Arc<SourceDocument> {
    SourceDocument::all(&file(name), text).unwrap().remove(0)
}

fn path(text: &str) -> FieldPath {
    let segment = |step: &str| step.parse().map_or_else(|_| Segment::Field(step.to_owned()), Segment::Index);
    FieldPath(text.split('.').map(segment).collect())
}

fn patch(name: &str, text: &str, target: &str) -> Edit {
    Edit::Patch(Patch::inline(file(name).start(), text, &yaml(&format!("target: {target}")).get("target").clone()))
}

/// The file that is blamed for the field at `at` of `rendered`, which is `BASE` after `edits`.
fn blamed(edits: Vec<Edit>, rendered: &str, at: &str) -> String {
    let layers = edits.into_iter().map(|edit| Layer { scope: 0..1, edit }).collect();
    let trail = Trail { origin: Origin::Document(document("base", BASE)), resource_numbers: vec![0], layers };
    trail.trace(&yaml(rendered), &path(at), &[]).place.file.shown
}

#[test]
fn a_field_is_blamed_on_what_set_it_though_the_list_is_in_another_order() {
    let rendered =
        "{kind: Pod, metadata: {name: prod-web}, spec: {containers: [{name: new}, {name: Web, image: nginx, tty: 1}]}}";
    let text = "{kind: Pod, metadata: {name: web}, spec: {containers: [{name: Web, tty: 1}, {name: new}]}}";
    for (at, expected) in [
        ("spec.containers.1.tty", "patch"),
        ("spec.containers.0.image", "patch"),
        ("spec.containers.1.image", "base"),
        ("spec.containers.1.name", "base"),
        ("spec.containers.1.securityContext.runAsNonRoot", "base"),
        ("spec.containers.1", "base"),
        ("metadata.name", "base"),
    ] {
        assert_eq!(blamed(vec![patch("patch", text, "null")], rendered, at), expected, "{at}");
    }
}

#[test]
fn a_patch_of_another_object_is_not_blamed() {
    let rendered = "{kind: Pod, metadata: {name: web}, spec: {hostname: a}}";
    let text = "{kind: Pod, metadata: {name: db}, spec: {hostname: a}}";
    for (target, expected) in
        [("null", "base"), ("{name: db}", "base"), ("{kind: Job}", "base"), ("{name: 'w.*'}", "patch")]
    {
        assert_eq!(blamed(vec![patch("patch", text, target)], rendered, "spec.hostname"), expected, "{target}");
    }
}

#[test]
fn a_json_patch_is_blamed_for_what_it_appends_and_removes() {
    let rendered = "{kind: Pod, metadata: {name: web}, spec: {containers: [{name: Web, args: [a, b]}]}}";
    let text = "[{op: add, path: /spec/containers/0/args/-, value: b}, {op: remove, path: /spec/containers/0/image}]";
    for (at, expected) in [("args.1", "patch"), ("args.0", "base"), ("image", "patch")] {
        let at = format!("spec.containers.0.{at}");
        assert_eq!(blamed(vec![patch("patch", text, "{kind: Pod}")], rendered, &at), expected, "{at}");
    }
}

#[test]
fn an_image_is_blamed_on_the_setting_that_changed_it() {
    let settings =
        || vec![Edit::Settings(document("overlay", "images: [{name: nginx, newTag: latest}]"), FieldPath::default())];
    let with_image = |image| {
        format!("{{kind: Pod, metadata: {{name: web}}, spec: {{containers: [{{name: Web, image: '{image}'}}]}}}}")
    };
    assert_eq!(blamed(settings(), &with_image("nginx:latest"), "spec.containers.0.image"), "overlay");
    assert_eq!(blamed(settings(), &with_image("nginx-extras"), "spec.containers.0.image"), "base");
}

const TEMPLATE: &str = "\
apiVersion: v1
kind: Secret
stringData:
  password: hunter2
---
apiVersion: v1
kind: Pod
spec:
  containers:
    {{- range .Values.sidecars }}
    - name: {{ .name }}
      image: {{ .image }}
    {{- end }}
    - name: web
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
";

#[test]
fn a_field_is_found_in_a_template_as_far_as_it_is_spelt_out() {
    let trail = Trail::of(Origin::Template(Arc::new(Template::new(file("template"), TEMPLATE.to_owned()))));
    let pod = yaml("{kind: Pod, spec: {containers: [{name: a}, {name: b}, {name: web}]}}");
    for (at, line) in [("spec.containers.0.image", 12), ("spec.containers.2.resources.limits.cpu", 15), ("metadata", 6)]
    {
        assert_eq!(trail.trace(&pod, &path(at), &[]).place.at.line, line, "{at}");
    }
    let excerpt = trail.trace(&yaml("kind: Secret"), &path("stringData.password"), &[]).excerpt.unwrap();
    assert_eq!(excerpt.from_field, "password:");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_template_still_gives_one_of_its_lines(text in damaged(Just(TEMPLATE.to_owned()))) {
        let lines = text.lines().count().max(1);
        let trail = Trail::of(Origin::Template(Arc::new(Template::new(file("template"), text))));
        let traced = trail.trace(&yaml("{kind: Pod, spec: {containers: [{}]}}"), &path("spec.containers.0.image"), &[]);
        prop_assert!((1..=lines).contains(&traced.place.at.line));
    }

    #[test]
    fn a_damaged_patch_is_never_blamed_for_a_field_that_only_the_base_has(
        text in damaged(Just("- {op: add, path: /spec/containers/0/args/-, value: b}\n".to_owned())),
    ) {
        prop_assert_eq!(blamed(vec![patch("patch", &text, "{}")], BASE, "spec.containers.0.image"), "base");
    }
}
