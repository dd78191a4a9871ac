"""What the parts of the benchmark share."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BENCH = ROOT / "bench"
RELEASE = ROOT / "target" / "release"
PORTEIRO = RELEASE / "porteiro"

# The measurements of each figure, by a pair of names such as a server's and a request's.
Samples = dict[tuple[str, str], list[float]]


@dataclass
class Setup:
    binary: Path
    # For files that last as long as the benchmark. It has a certificate.
    folder: Path
    runs: int


@dataclass
class Goal:
    name: str
    limit: float
    measured: float


def offline_command(*command: str) -> list[str]:
    """For another project's program, which then cannot reach the network."""
    return ["unshare", "--map-root-user", "--net", *command]


def ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    return statistics.median(ours) / statistics.median(theirs)


def spread(samples: Sequence[float]) -> str:
    """The median, then the least and the most."""
    digits = 0 if min(samples) >= 100 else 1 if min(samples) >= 10 else 2
    return f"{statistics.median(samples):,.{digits}f} ({min(samples):,.{digits}f}–{max(samples):,.{digits}f})"


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for row in [heading, ["---"] * len(heading), *rows]:
        print(f"| {' | '.join(row)} |", flush=True)


def print_goals(goals: Iterable[Goal]) -> None:
    verdicts = {True: "yes", False: "NO"}
    rows = (
        [goal.name, f"{goal.limit:.3g}", f"{goal.measured:.3g}", verdicts[goal.measured <= goal.limit]]
        for goal in goals
    )
    print_table(["Goal", "At most", "Measured", "Holds"], rows)
