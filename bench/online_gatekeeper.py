"""The webhook with Gatekeeper's library as Rego, beside OPA with the same templates and constraints.

Each template gets the first constraint of its suite. That keeps its parameters and kinds, and loses the rest of its
`match`, which is often one sample namespace.
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import servers
from gatekeeper import Test, read_tests
from measure import BENCH, Goal, Setup, print_table, ratio, spread
from servers import REQUESTS, Starter
from workload import Json

# Its Rego gives an error for a container with two different probes, and OPA then gives no answer at all.
LEFT_OUT = "K8sPSPHostProbesLifecycle"

# Gatekeeper selects constraints outside of Rego. A test of the kind costs OPA as little, since it indexes rules by it.
CONSTRAINT_RULE = """
violations[{{"rule": "gatekeeper/{name}", "message": violation.msg, "details": violation}}] {{
    {selection}
    given := {{"review": input.request, "parameters": {parameters}}}
    data.template{number}.main.violation[violation] with input as given
}}
"""

MAIN_RULE = """package system

main = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {
    "uid": input.request.uid,
    "allowed": count(violations) == 0,
    "status": {"message": concat("\\n", [concat(" ", [each.rule, each.message]) | each := violations[_]])},
}}
"""


def one_for_each_template(tests: list[Test]) -> list[Test]:
    chosen: dict[str, Test] = {}
    for test in tests:
        chosen.setdefault(test.constraint["kind"], test)
    chosen.pop(LEFT_OUT, None)
    for kind, test in chosen.items():
        spec = test.constraint.get("spec", {})
        kept = {"match": {"kinds": spec.get("match", {}).get("kinds", [])}, "parameters": spec.get("parameters", {})}
        test.constraint |= {"metadata": {"name": kind.lower()}, "spec": kept}
    return list(chosen.values())


def selections(constraint: Json) -> list[str]:
    """A line of Rego for each group and kind that the constraint is for."""
    pairs = [
        {"group": group, "kind": kind}
        for entry in constraint["spec"]["match"]["kinds"] or [{"apiGroups": ["*"], "kinds": ["*"]}]
        for group in entry["apiGroups"]
        for kind in entry["kinds"]
    ]
    return [
        "; ".join(f"input.request.kind.{field} == {json.dumps(name)}" for field, name in pair.items() if name != "*")
        for pair in pairs
    ]


def write_policies(tests: list[Test], folder: Path) -> None:
    """For porteiro in library.yaml, and for OPA in library/. There each template has a package of its own."""
    documents = [document for test in tests for document in (test.template, test.constraint)]
    (folder / "library.yaml").write_text("".join(f"---\n{json.dumps(document)}\n" for document in documents))
    (folder / "library").mkdir()
    main = MAIN_RULE
    for number, test in enumerate(tests):
        for at, module in enumerate(test.modules):
            package = rf"package template{number}." + (r"\1" if at else "main")
            text = re.sub(r"(?m)^package (\S+)", package, module).replace("data.lib.", f"data.template{number}.lib.")
            (folder / "library" / f"{number}-{at}.rego").write_text(text)
        name, parameters = test.constraint["metadata"]["name"], json.dumps(test.constraint["spec"]["parameters"])
        for selection in selections(test.constraint):
            main += CONSTRAINT_RULE.format(name=name, selection=selection, number=number, parameters=parameters)
    (folder / "library" / "main.rego").write_text(main)


def starters(setup: Setup) -> dict[str, Starter]:
    return {
        "porteiro": partial(servers.porteiro, setup.binary, setup.folder, "--prefer-rego", "--policies=library.yaml"),
        "OPA": partial(servers.opa, setup.folder, "--v0-compatible", "library"),
    }


def require_same_verdicts(setup: Setup) -> list[int]:
    """Each constraint must have as many violations in both. Gives their sum for each request."""
    totals = []
    with starters(setup)["porteiro"]() as ours, starters(setup)["OPA"]() as theirs:
        for request in REQUESTS:
            found = ours.findings(BENCH / request)
            own = Counter({rule: count for (rule, severity), count in found.items() if severity == "deny"})
            other = Counter(re.findall(r"(?m)^gatekeeper/\S+", theirs.ask(BENCH / request)["status"]["message"]))
            if own != other:
                sys.exit(f"{request}: only porteiro finds {own - other}, and only OPA {other - own}")
            totals.append(own.total())
    if not any(totals):
        sys.exit("no constraint finds a violation, so nothing shows that they run")
    return totals


def measure(setup: Setup, library: Path) -> list[Goal]:
    tests = one_for_each_template(read_tests(library, setup.folder))
    if not tests:
        sys.exit(f"{library} has no suite under library/; name a clone of open-policy-agent/gatekeeper-library")
    write_policies(tests, setup.folder)
    violations = require_same_verdicts(setup)
    samples = servers.sample_cpu_and_memory(starters(setup), setup.runs)

    labels = {
        request: f"CPU a request, `{request}`, {count} violations (µs)"
        for request, count in zip(REQUESTS, violations, strict=True)
    }
    labels["peak"] = "Peak memory (MiB)"
    rows = ([label, *(spread(samples[name, key]) for name in starters(setup))] for key, label in labels.items())
    print_table([f"{len(tests)} templates", *starters(setup)], rows)

    def to_opas(key: str) -> float:
        return ratio(samples["porteiro", key], samples["OPA", key])

    return [
        *(Goal(f"Gatekeeper's library: CPU, `{request}`, to OPA's", 0.1, to_opas(request)) for request in REQUESTS),
        Goal("Gatekeeper's library: peak memory to OPA's", 0.5, to_opas("peak")),
    ]
