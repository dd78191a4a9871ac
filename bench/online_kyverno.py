"""The webhook with 100 of Kyverno's policies, beside the ten native ones."""

from __future__ import annotations

import json
import re
import sys
from functools import partial
from pathlib import Path

import kyverno
import servers
import workload
from measure import BENCH, Goal, Setup, print_table, ratio, spread
from servers import REQUESTS, TEN_POLICIES, Starter

COUNT = 100
NATIVE = "Ten native policies"
HAS_CEL = re.compile(r"(?m)^ +cel:")


def evenly_spaced(files: list[str]) -> list[str]:
    if len(files) < COUNT:
        sys.exit(f"found {len(files)} policies, and {COUNT} are needed; name a clone of kyverno/policies")
    return [sorted(files)[at * len(files) // COUNT] for at in range(COUNT)]


def write_object(setup: Setup, request: str) -> Path:
    file = setup.folder / "object.yaml"
    file.write_text(json.dumps(workload.review(request)["request"]["object"]))
    return file


def classic_policies(setup: Setup, library: Path) -> list[str]:
    """Validating ClusterPolicies with patterns and conditions. The library repeats many with CEL, under one name."""
    batches = kyverno.batches(str(setup.binary), library, "ClusterPolicy", [])
    files = (pair for batch in batches for pair in batch.items())
    return evenly_spaced(
        list({name: file for name, file in files if not HAS_CEL.search(Path(file).read_text())}.values())
    )


def cel_policies(setup: Setup, library: Path) -> list[str]:
    batches = kyverno.batches(str(setup.binary), library, "ValidatingPolicy", [])
    return evenly_spaced(list({name: file for batch in batches for name, file in batch.items()}.values()))


def require_same_verdicts(setup: Setup, files: list[str]) -> list[int]:
    """The webhook must fail the policies that `kyverno apply` does. Gives how many have a finding in each request."""
    counts = []
    with servers.porteiro(setup.binary, setup.folder, *kyverno.policy_flags(files)) as server:
        for request in REQUESTS:
            # Kyverno's command line can only create.
            creation = workload.review(request)
            creation["request"] |= {"operation": "CREATE", "oldObject": None}
            (setup.folder / "creation.json").write_text(json.dumps(creation))
            ours = {rule.removeprefix("kyverno/") for rule, _ in server.findings(setup.folder / "creation.json")}
            failures, errors, _ = kyverno.ask_kyverno(files, write_object(setup, request))
            theirs = {policy for policy, _, _ in failures}
            if not theirs or ours - {policy for policy, _, _ in errors - failures} != theirs:
                sys.exit(
                    f"{request}: only porteiro fails {sorted(ours - theirs)}, only Kyverno {sorted(theirs - ours)}"
                )
            counts.append(len({rule for rule, _ in server.findings(BENCH / request)}))
    return counts


def measure(setup: Setup, library: Path) -> list[Goal]:
    sets = {
        f"{COUNT} ClusterPolicies": classic_policies(setup, library),
        f"{COUNT} ValidatingPolicies": cel_policies(setup, library),
    }
    failures = {name: require_same_verdicts(setup, files) for name, files in sets.items()}
    flags = {NATIVE: [TEN_POLICIES]} | {name: kyverno.policy_flags(files) for name, files in sets.items()}
    starters: dict[str, Starter] = {
        name: partial(servers.porteiro, setup.binary, setup.folder, *flags[name]) for name in flags
    }
    samples = servers.sample_cpu_and_memory(starters, setup.runs)

    labels = {request: f"CPU a request, `{request}` (µs)" for request in REQUESTS} | {"peak": "Peak memory (MiB)"}
    rows = [[label, *(spread(samples[name, key]) for name in flags)] for key, label in labels.items()]
    rows.append(
        ["Policies with a finding, in each request", "", *(", ".join(map(str, failures[name])) for name in sets)]
    )
    print_table(["", *flags], rows)
    return [
        Goal(f"{name}: CPU, `{request}`, to the ten's", 5, ratio(samples[name, request], samples[NATIVE, request]))
        for name in sets
        for request in REQUESTS
    ]
