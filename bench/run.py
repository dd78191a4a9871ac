#!/usr/bin/env python3
"""Build in release mode, and measure porteiro beside OPA, conftest and the floor.

Needs Linux, and on PATH: cargo, openssl, h2load, opa and conftest. kubeconform is used if it is there.
Every server listens on loopback. docs/performance.md describes the method.
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import chart
import offline
import online
from measure import ROOT, Goal, print_goals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["webhook", "check"], help="measure one half")
    parser.add_argument("--runs", type=int, default=5, help="how often each figure is measured (default 5)")
    parser.add_argument("--no-build", action="store_true", help="measure what target/release holds")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the chart, as in docs/cpu.svg")
    parser.add_argument("--kubeconform-schemas", metavar="LOCATION", help="kubeconform's local -schema-location")
    args = parser.parse_args()

    needed = {"webhook": ["openssl", "h2load", "opa"], "check": ["conftest"]}
    halves = [args.only] if args.only else list(needed)
    if missing := [tool for half in halves for tool in needed[half] if not shutil.which(tool)]:
        sys.exit(f"not on PATH: {', '.join(missing)}")
    if not args.no_build:
        subprocess.run(["cargo", "build", "--release", "--locked", "--bins", "--examples"], cwd=ROOT, check=True)

    goals: list[Goal] = []
    with tempfile.TemporaryDirectory(prefix="porteiro-bench") as folder:
        if "webhook" in halves:
            cpu, goals = online.measure(Path(folder), args.runs)
            if args.chart:
                args.chart.write_text(chart.draw(cpu))
        if "check" in halves:
            goals += offline.measure(Path(folder), args.runs, args.kubeconform_schemas)
    print_goals(goals)


if __name__ == "__main__":
    main()
