#!/usr/bin/env python3
"""Measure what `check --render` adds to the runs of Kustomize and Helm that it makes.

Needs kustomize, helm and a release build. A first run records each command with a copy of its folder. Then three
things take turns, each on every core: those commands alone, `check` of the objects that they print, and
`check --render`.
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import PORTEIRO, print_table, spread

PROGRAMS = ["kustomize", "helm"]

RECORDER = """#!/bin/sh
run=$(mktemp -d {runs}/XXXXXXXX)
cp -R . "$run/folder"
printf '%s\\0' {program} "$@" > "$run/command"
exec {program} "$@"
"""

# A command, and the folder in which it ran.
Run = tuple[list[str], Path]


def execute(run: Run) -> None:
    command, folder = run
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)


def record(check: Run, scratch: Path) -> list[Run]:
    runs = scratch / "runs"
    runs.mkdir()
    flags = []
    for name in PROGRAMS:
        program = shutil.which(name) or sys.exit(f"{name} is not on PATH")
        recorder = scratch / name
        recorder.write_text(RECORDER.format(runs=shlex.quote(str(runs)), program=shlex.quote(program)))
        recorder.chmod(0o755)
        flags.append(f"--{name}={recorder}")
    execute(([*check[0], *flags], check[1]))
    return [((run / "command").read_text().split("\0")[:-1], run / "folder") for run in runs.iterdir()]


def execute_all(runs: list[Run]) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(execute, runs))


def milliseconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def measure(repository: Path, turns: int) -> list[str]:
    check: Run = ([str(PORTEIRO), "check", "--render", "."], repository)
    with tempfile.TemporaryDirectory(prefix="porteiro-render") as scratch:
        runs = record(check, Path(scratch))
        if not runs:
            sys.exit(f"{repository} has nothing to render")
        rendered = Path(scratch) / "rendered.yaml"
        with rendered.open("w") as out:
            mutate = [str(PORTEIRO), "mutate", "--render", "."]
            subprocess.run(mutate, cwd=repository, stdout=out, stderr=subprocess.DEVNULL, check=False)
        judge: Run = ([str(PORTEIRO), "check", "--no-render", str(rendered)], repository)
        works = [lambda: execute_all(runs), lambda: execute(judge), lambda: execute(check)]
        samples = [[milliseconds(work) for work in works] for _ in range(turns)]
    added = statistics.median((whole - judging) / alone for alone, judging, whole in samples) - 1
    return [repository.name, str(len(runs)), *map(spread, zip(*samples, strict=True)), f"{added:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--turns", type=int, default=9, help="how often each is timed (default 9)")
    args = parser.parse_args()
    rows = (measure(repository.resolve(), args.turns) for repository in args.repositories)
    print_table(
        ["Repository", "Commands", "Those alone (ms)", "Judging alone (ms)", "`check --render` (ms)", "Added"], rows
    )


if __name__ == "__main__":
    main()
