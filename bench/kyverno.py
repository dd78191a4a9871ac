#!/usr/bin/env python3
"""Run the validating policies of a clone of kyverno/policies through `kyverno apply` and `porteiro check`.

Needs kyverno, unshare and a release build. Both get the objects with the API server's defaults, as a webhook would.
Policies that look other objects up are left out, since neither has a cluster.
"""

from __future__ import annotations

import argparse
import json
import re
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import PORTEIRO, offline_command, print_table

# The policy, and the object's kind and name.
Refusal = tuple[str, str, str]

MUTATES_OR_LOOKS_UP = re.compile(
    r"^[ -]*(mutate|apiCall|configMap|paramKind):|resource\.(Get|List|Post)\(", re.MULTILINE
)


def run(command: list[str]) -> tuple[str, float]:
    """What it prints, and its CPU time in seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def batches(porteiro: str, library: Path, kind: str, excluded: list[str]) -> list[dict[str, str]]:
    """Files by their policies' names. The library uses some names twice, and those go into different batches."""
    found: list[dict[str, str]] = []
    for policy in json.loads(run([porteiro, "policies", str(library), "-o", "json"])[0])["policies"]:
        is_wanted = policy["kind"] == kind and policy["status"] == "runs" and policy["name"] not in excluded
        if is_wanted and not MUTATES_OR_LOOKS_UP.search(Path(policy["file"]).read_text()):
            if all(policy["name"] in batch for batch in found):
                found.append({})
            next(batch for batch in found if policy["name"] not in batch)[policy["name"]] = policy["file"]
    return found


def write_objects(porteiro: str, paths: list[str], count: int, file: Path) -> int:
    """Each gets a name of its own, by which the two reports are compared."""
    text = run([porteiro, "mutate", "--server-defaults", "--unknown-kinds=ignore", "-o", "json", *paths])[0]
    objects: dict[tuple[str, str], Any] = {}
    for line in text.splitlines():
        item = json.loads(line)
        if item["kind"] in ("Role", "ClusterRole"):
            # The API server sends this null to a webhook, and `check` shows it to policies. `mutate` prints no nulls.
            item.setdefault("rules", None)
        if item["kind"] != "CustomResourceDefinition" and "name" in item.get("metadata", {}):
            objects.setdefault((item["kind"], item["metadata"]["name"]), item)
    chosen = list(objects.values())[:count]
    file.write_text("".join(f"---\n{json.dumps(item)}\n" for item in chosen))
    return len(chosen)


def ask_kyverno(files: list[str], objects: Path) -> tuple[set[Refusal], set[Refusal], float]:
    """Its failures, its errors and its CPU time."""
    flags = ["--resource", str(objects), "--continue-on-fail", "--policy-report", "--output-format", "json"]
    output, seconds = run(offline_command("kyverno", "apply", *files, *flags))
    reports = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    if not reports:
        raise SystemExit(f"kyverno gave no report:\n{output}")
    found: dict[str, set[Refusal]] = {"fail": set(), "error": set()}
    for row in (row for report in reports for row in report.get("results", []) if row["result"] in found):
        found[row["result"]].add((row["policy"], row["resources"][0]["kind"], row["resources"][0]["name"]))
    return found["fail"], found["error"], seconds


def policy_flags(files: list[str]) -> list[str]:
    return [f"--policies={file}" for file in files]


def results(porteiro: str, files: list[str], objects: Path) -> tuple[dict[Refusal, str], float]:
    """The result of each policy that applies to an object, and porteiro's CPU time."""
    output, seconds = run([porteiro, "check", str(objects), "--no-config", "-o", "json", *policy_flags(files)])
    return {
        (rule.removeprefix("kyverno/"), row["kind"], row["name"]): result
        for row in json.loads(output)["results"]
        for rule, result in row.get("policies", {}).items()
    }, seconds


@dataclass
class Comparison:
    agreed: int
    differing: int
    their_seconds: float
    our_seconds: float


def compare(porteiro: str, files: list[str], objects: Path) -> Comparison:
    """Counts the failures of either program, and prints those that only one has."""
    failures, errors, their_seconds = ask_kyverno(files, objects)
    found, our_seconds = results(porteiro, files, objects)
    ours = {refusal for refusal, result in found.items() if result in ("fail", "error")}
    # An error that only Kyverno gives is no failure. Most are from a variable about the user, and it has none.
    theirs = failures | (errors & ours)
    for policy, kind, name in sorted(theirs ^ ours):
        print(f"only {'porteiro' if (policy, kind, name) in ours else 'Kyverno'}: {policy} on {kind} {name}")
    return Comparison(len(theirs & ours), len(theirs ^ ours), their_seconds, our_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", type=Path, help="a clone of kyverno/policies")
    parser.add_argument("manifests", nargs="+", help="files and folders of objects")
    parser.add_argument("--objects", type=int, default=200, help="how many of them to take (default 200)")
    parser.add_argument("--kind", default="ClusterPolicy", choices=["ClusterPolicy", "ValidatingPolicy"])
    parser.add_argument("--without", action="append", default=[], help="a policy to leave out (repeatable)")
    parser.add_argument("--binary", default=str(PORTEIRO))
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="porteiro-kyverno") as scratch:
        objects = Path(scratch) / "objects.yaml"
        count = write_objects(args.binary, args.manifests, args.objects, objects)
        groups = [list(batch.values()) for batch in batches(args.binary, args.library, args.kind, args.without)]
        comparisons = [compare(args.binary, files, objects) for files in groups]
    agreed, differing = sum(each.agreed for each in comparisons), sum(each.differing for each in comparisons)
    row = [
        sum(map(len, groups)),
        count,
        agreed + differing,
        f"{agreed / (agreed + differing):.2%}",
        f"{sum(each.their_seconds for each in comparisons):.1f}",
        f"{sum(each.our_seconds for each in comparisons):.2f}",
    ]
    heading = ["Policies", "Objects", "Failures", "Agreed", "Kyverno's CPU (s)", "porteiro's CPU (s)"]
    print_table(heading, [[str(cell) for cell in row]])


if __name__ == "__main__":
    main()
