"""The webhook with 100 of Kyverno's policies, beside the ten native ones."""

from __future__ import annotations

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import kyverno
import servers
import workload
from measure import BENCH, Goal, Samples, Setup, print_table, ratio, spread
from servers import REQUESTS, TEN_POLICIES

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
    """The webhook must fail the policies that `kyverno apply` does. Gives their number for each request."""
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
            if ours - {policy for policy, _, _ in errors - failures} != theirs:
                sys.exit(
                    f"{request}: only porteiro fails {sorted(ours - theirs)}, only Kyverno {sorted(theirs - ours)}"
                )
            counts.append(len(ours))
    return counts


def measure(setup: Setup, library: Path) -> list[Goal]:
    sets = {
        f"{COUNT} ClusterPolicies": classic_policies(setup, library),
        f"{COUNT} ValidatingPolicies": cel_policies(setup, library),
    }
    failures = {name: require_same_verdicts(setup, files) for name, files in sets.items()}
    flags = {NATIVE: [TEN_POLICIES]} | {name: kyverno.policy_flags(files) for name, files in sets.items()}
    samples: Samples = defaultdict(list)
    for _ in range(setup.runs):
        for name in flags:
            with servers.porteiro(setup.binary, setup.folder, *flags[name]) as server:
                server.load(BENCH / "pod.json")  # to warm up
                for request in REQUESTS:
                    samples[name, request].append(server.load(BENCH / request)[0])
                samples[name, "peak"].append(server.mebibytes("VmHWM"))

    labels = {request: f"CPU a request, `{request}` (µs)" for request in REQUESTS} | {"peak": "Peak memory (MiB)"}
    rows = [[label, *(spread(samples[name, key]) for name in flags)] for key, label in labels.items()]
    rows.append(["Policies that each request fails", "", *(", ".join(map(str, failures[name])) for name in sets)])
    print_table(["", *flags], rows)
    return [
        Goal(f"{name}: CPU, `{request}`, to the ten's", 5, ratio(samples[name, request], samples[NATIVE, request]))
        for name in sets
        for request in REQUESTS
    ]
