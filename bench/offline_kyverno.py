"""`check` beside `kyverno apply`, with the same policies and objects."""

from __future__ import annotations

import sys
from pathlib import Path

import kyverno
import online_kyverno
import workload
from measure import Setup, print_table, spread

# Kyverno takes seconds over this many.
OBJECTS = 200


def measure(setup: Setup, library: Path, rendered: Path | None) -> None:
    policies = online_kyverno.classic_policies(setup, library)
    workload.write_manifests(setup.folder / "generated", OBJECTS)
    sources = {"Generated": setup.folder / "generated"} | ({"Rendered charts": rendered} if rendered else {})
    rows = []
    for name, source in sources.items():
        objects = setup.folder / "objects.yaml"
        count = kyverno.write_objects(str(setup.binary), [str(source)], OBJECTS, objects)
        comparisons = []
        for _ in range(setup.runs):
            comparisons.append(kyverno.compare(str(setup.binary), policies, objects))
            if comparisons[-1].differing or not comparisons[-1].agreed:
                sys.exit(f"{name}: porteiro and Kyverno must find the same failures, and at least one")
        ours, theirs = (
            [each.our_seconds * 1000 for each in comparisons],
            [each.their_seconds * 1000 for each in comparisons],
        )
        rows.append([name, str(count), f"{comparisons[0].agreed:,}", spread(ours), spread(theirs)])
    print_table(
        [f"{len(policies)} policies", "Objects", "Failures", "check, CPU (ms)", "kyverno apply, CPU (ms)"], rows
    )
