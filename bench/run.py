#!/usr/bin/env python3
"""Build in release mode, and measure porteiro beside OPA, Kyverno, conftest, the API server and the floor.

Needs Linux, cargo and openssl. Every server listens on loopback. docs/performance.md describes the method.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import chart
import offline
import offline_charts
import offline_kyverno
import online
import online_gatekeeper
import online_kyverno
import servers
from measure import BENCH, PORTEIRO, ROOT, Goal, Setup, print_goals

# Each part, with the programs that it needs on PATH and the flag that must be given for it.
PARTS = {
    "webhook": (["h2load", "opa"], None),
    "gatekeeper": (["h2load", "opa", "unshare"], "--gatekeeper-library"),
    "kyverno": (["h2load", "kyverno", "unshare"], "--kyverno-policies"),
    "kyverno-apply": (["kyverno", "unshare"], "--kyverno-policies"),
    "check": (["conftest"], None),
    "charts": (["helm", "unshare"], "--charts"),
    "writes": ([], "--cluster"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)

    def clone(text: str) -> Path:
        if not Path(text).is_dir():
            raise argparse.ArgumentTypeError(f"{text} is not a folder; name a clone")
        return Path(text).resolve()

    parser.add_argument(
        "--gatekeeper-library", type=clone, metavar="CLONE", help="open-policy-agent/gatekeeper-library"
    )
    parser.add_argument("--kyverno-policies", type=clone, metavar="CLONE", help="kyverno/policies")
    parser.add_argument("--charts", type=clone, metavar="CLONE", action="append", help="Helm charts (repeatable)")
    parser.add_argument(
        "--cluster", action="store_true", help="start an API server with tools/with-cluster, for writes"
    )
    parser.add_argument("--only", choices=PARTS, action="append", help="measure one part (repeatable)")
    parser.add_argument("--runs", type=int, default=5, help="how often each figure is measured (default 5)")
    parser.add_argument("--binary", type=Path, default=PORTEIRO, help="measure this one, as from tools/release/build")
    parser.add_argument("--no-build", action="store_true", help="measure what target/release holds")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the chart, as in docs/cpu.svg")
    parser.add_argument("--kubeconform-schemas", metavar="LOCATION", help="kubeconform's local -schema-location")
    return parser.parse_args()


def chosen_parts(args: argparse.Namespace) -> list[str]:
    parts = []
    for part in args.only or PARTS:
        programs, flag = PARTS[part]
        if flag and not getattr(args, flag.removeprefix("--").replace("-", "_")):
            if args.only:
                sys.exit(f"{part} needs {flag}")
            print(f"Not measured: {part}, which needs {flag}.")
        elif missing := [program for program in ["openssl", *programs] if not shutil.which(program)]:
            sys.exit(f"{part} needs these on PATH: {', '.join(missing)}")
        else:
            parts.append(part)
    return parts


def measure(args: argparse.Namespace, parts: list[str], setup: Setup) -> list[Goal]:
    goals: list[Goal] = []
    if "webhook" in parts:
        cpu, goals = online.measure(setup)
        if args.chart:
            args.chart.write_text(chart.draw(cpu))
    if "gatekeeper" in parts:
        goals += online_gatekeeper.measure(setup, args.gatekeeper_library)
    if "kyverno" in parts:
        goals += online_kyverno.measure(setup, args.kyverno_policies)
    if "check" in parts:
        goals += offline.measure(setup, args.kubeconform_schemas)
    has_charts = args.charts and ("charts" in parts or "kyverno-apply" in parts)
    rendered = offline_charts.render(args.charts, setup.folder) if has_charts else None
    if rendered and "charts" in parts:
        goals += offline_charts.measure(setup, rendered)
    if "kyverno-apply" in parts:
        offline_kyverno.measure(setup, args.kyverno_policies, rendered)
    if "writes" in parts:
        command = [str(ROOT / "tools" / "with-cluster"), str(BENCH / "writes.py")]
        flags = [f"--binary={setup.binary}", f"--runs={setup.runs}"]
        if subprocess.run([*command, *flags], env=os.environ | {"DISABLE_HTTP2": "1"}, check=False).returncode:
            sys.exit("the writes were not measured")
    return goals


def main() -> None:
    args = parse_arguments()
    parts = chosen_parts(args)
    if not args.no_build:
        targets = ["--examples", *(["--bins"] if args.binary == PORTEIRO else [])]
        subprocess.run(["cargo", "build", "--release", "--locked", *targets], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory(prefix="porteiro-bench") as folder:
        servers.write_certificate(Path(folder))
        if goals := measure(args, parts, Setup(args.binary.resolve(), Path(folder), args.runs)):
            print_goals(goals)


if __name__ == "__main__":
    main()
