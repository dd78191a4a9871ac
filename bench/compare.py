#!/usr/bin/env python3
"""Measure two builds of porteiro in one run: CPU a request, and the time of `check`.

Needs Linux, openssl and h2load. A shared machine's speed changes from second to second, so the builds take short
turns, and the ratio is the median of the ratios of neighbouring turns.
"""

from __future__ import annotations

import argparse
import contextlib
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import offline
import servers
import workload
from measure import BENCH, print_table, spread

TURN_SECONDS = 0.1
PAIRS_PER_RUN = 10

# For each figure, the samples of the two builds.
Samples = dict[str, tuple[list[float], list[float]]]


def turns() -> Iterator[int]:
    """Which build is measured next. Each goes first in half of the pairs."""
    for pair in range(PAIRS_PER_RUN):
        yield from (0, 1) if pair % 2 == 0 else (1, 0)


def measure_webhook(builds: list[Path], folder: Path, samples: Samples) -> None:
    with contextlib.ExitStack() as running:
        sides = [running.enter_context(servers.porteiro(binary, folder, servers.TEN_POLICIES)) for binary in builds]
        for server in sides:
            server.load(BENCH / "pod.json", seconds=0.5)  # to warm up
        for request in servers.REQUESTS:
            for side in turns():
                cpu, _ = sides[side].load(BENCH / request, seconds=TURN_SECONDS)
                samples[f"CPU a request, `{request}` (µs)"][side].append(cpu)


def measure_check(builds: list[Path], objects: Path, samples: Samples) -> None:
    for side in turns():
        done = offline.run([str(builds[side]), "check", "--policies", str(BENCH / "policies.yaml"), str(objects)])
        if done.status != 0:
            sys.exit(f"{builds[side]} must pass every object:\n{done.output[-1000:]}")
        samples[f"`check` of {offline.SMALL:,} objects, elapsed (ms)"][side].append(done.milliseconds)
        samples[f"`check` of {offline.SMALL:,} objects, CPU (ms)"][side].append(done.cpu_milliseconds)


def paired_ratio(before: list[float], after: list[float]) -> float:
    return statistics.median(new / old for old, new in zip(before, after, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("before", type=Path)
    parser.add_argument("after", type=Path)
    parser.add_argument("--runs", type=int, default=5, help="how often the servers are started anew (default 5)")
    args = parser.parse_args()
    builds = [args.before.resolve(), args.after.resolve()]

    samples: Samples = defaultdict(lambda: ([], []))
    with tempfile.TemporaryDirectory(prefix="porteiro-compare") as name:
        folder = Path(name)
        servers.write_certificate(folder)
        workload.write_manifests(folder / "objects", offline.SMALL)
        for _ in range(args.runs):
            measure_webhook(builds, folder, samples)
            measure_check(builds, folder / "objects", samples)
    rows = (
        [label, spread(before), spread(after), f"{paired_ratio(before, after):.3f}"]
        for label, (before, after) in samples.items()
    )
    print_table(["", "Before", "After", "Ratio"], rows)


if __name__ == "__main__":
    main()
