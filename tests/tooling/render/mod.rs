//! `--render`, with the real Kustomize and Helm.

mod argo;
mod charts;
mod downloads;
mod flux;
mod limits;
mod overlays;
mod untrusted;

use serde_json::Value;

use crate::process::{Finished, Sandbox};

const NONE: [&str; 0] = [];

const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  size: small\n";

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: app:1
        resources:
          limits: {memory: 1Gi}
";

/// A chart in `charts/web`. Its Deployment is denied on line 6 of the template if `replicas` is negative.
const CHART: [(&str, &str); 3] = [
    ("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
    ("charts/web/values.yaml", "replicas: 1\nimage: app:1\n"),
    (
        "charts/web/templates/deployment.yaml",
        "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, image: {{ quote .Values.image }}}]
",
    ),
];

const OWN_URL: &str = "https://example.com/shop/fleet";

/// A Git repository whose remote is [`OWN_URL`].
fn repository(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".git/HEAD", "ref: refs/heads/main\n");
    sandbox.write(".git/config", "[remote \"origin\"]\n\turl = git@example.com:shop/fleet.git\n");
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

struct Report(Value);

impl Report {
    #[track_caller]
    fn of(sandbox: &Sandbox, flags: &str, exit: i32) -> Report {
        Report(check(sandbox, &format!("-o json {flags}")).exits(exit).json())
    }

    fn results(&self) -> impl Iterator<Item = &Value> {
        self.0["results"].as_array().unwrap().iter()
    }

    /// Each denial and warning, as `file:line rule`.
    fn places(&self) -> Vec<String> {
        let mut places = Vec::new();
        for result in self.results() {
            for finding in
                result["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "audit")
            {
                let file = finding.get("file").unwrap_or(&result["file"]);
                places.push(format!("{}:{} {}", text(file), finding["line"], text(&finding["rule"])));
            }
        }
        places
    }

    /// What could not be rendered, as `Kind name`.
    fn gaps(&self) -> Vec<String> {
        let gaps = self.results().filter(|result| result["apiVersion"] == "render");
        gaps.map(|gap| format!("{} {}", text(&gap["kind"]), text(&gap["name"]))).collect()
    }

    /// The objects of one kind, as `namespace/name`.
    fn objects(&self, kind: &str) -> Vec<String> {
        let of_kind = self.results().filter(|result| result["kind"] == kind);
        of_kind.map(|result| format!("{}/{}", text(&result["namespace"]), text(&result["name"]))).collect()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn check(sandbox: &Sandbox, flags: &str) -> Finished {
    sandbox.run(&format!("check --render {flags} ."))
}

/// The objects that `mutate --render` prints.
fn rendered(sandbox: &Sandbox) -> Vec<Value> {
    let lines = sandbox.run("mutate --render -o json .").exits(0).stdout;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
