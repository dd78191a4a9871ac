"""`check` on many objects, beside conftest, kubeconform and plain reading."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass

import workload
from measure import BENCH, RELEASE, Goal, Setup, print_table, ratio, spread

SMALL, LARGE = 10_000, 100_000
BASELINE = str(RELEASE / "examples" / "yaml-baseline")

# The same Rego, given each manifest as the review that it expects.
CONFTEST_POLICY = """package main

reviewed := {"Pod": {"group": "", "resource": "pods"}, "Deployment": {"group": "apps", "resource": "deployments"}}

deny contains message if {
	review := {"request": {"operation": "CREATE", "resource": reviewed[input.kind], "object": input}}
	some message in data.system.deny with input as review
}
"""


@dataclass
class Run:
    status: int
    output: str
    milliseconds: float
    cpu_milliseconds: float


def run(command: list[str]) -> Run:
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    cpu = usage.ru_utime + usage.ru_stime
    return Run(os.waitstatus_to_exitcode(status), output, (time.monotonic() - started) * 1000, cpu * 1000)


def measure(setup: Setup, kubeconform_schemas: str | None) -> list[Goal]:
    folder = setup.folder
    rego = folder / "rego"
    rego.mkdir()
    shutil.copy(BENCH / "policies.rego", rego)
    (rego / "main.rego").write_text(CONFTEST_POLICY)
    commands = {
        "check": [str(setup.binary), "check", "--policies", str(BENCH / "policies.yaml")],
        "baseline": [BASELINE],
        "conftest": ["conftest", "test", "--no-color", "--policy", str(rego)],
    }
    denied = folder / "denied.yaml"
    denied.write_text(workload.to_yaml(workload.as_written("pod-denied.json")))
    for name, marker in (("check", "deny[policy/"), ("conftest", "FAIL - ")):
        if (output := run([*commands[name], str(denied)]).output).count(marker) != 3:
            sys.exit(f"{name} must refuse pod-denied.json three times:\n{output}")
    if shutil.which("kubeconform") and kubeconform_schemas:
        commands["kubeconform"] = ["kubeconform", "-strict", "-schema-location", kubeconform_schemas]
    else:
        print("\nkubeconform was not measured: it must be on PATH, with --kubeconform-schemas.")

    wall: dict[tuple[str, int], list[float]] = defaultdict(list)
    cpu: dict[tuple[str, int], list[float]] = defaultdict(list)
    for count in (1, SMALL, LARGE):
        workload.write_manifests(folder / str(count), count)
        for number in range(setup.runs):
            # conftest takes minutes on the largest set, so it runs once there.
            for name in (name for name in commands if (name, count) != ("conftest", LARGE) or number == 0):
                done = run([*commands[name], str(folder / str(count))])
                if done.status != 0 or (name in ("check", "baseline") and f"{count} object" not in done.output):
                    sys.exit(f"{name} must pass all {count} objects:\n{done.output[-1000:]}")
                wall[name, count].append(done.milliseconds)
                cpu[name, count].append(done.cpu_milliseconds)

    rows = [
        [f"{count:,}, elapsed (ms)", *(spread(wall[name, count]) for name in commands)] for count in (1, SMALL, LARGE)
    ]
    rows.append([f"{SMALL:,}, CPU (ms)", *(spread(cpu[name, SMALL]) for name in commands)])
    print_table(["Objects", *commands], rows)
    limits = {"baseline": 1.0, "conftest": 0.1, "kubeconform": 0.2}
    ours = wall["check", SMALL]
    return [
        *(
            Goal(f"`check` of {SMALL:,} objects, to {name}", limits[name], ratio(ours, wall[name, SMALL]))
            for name in commands
            if name in limits
        ),
        Goal(f"`check` of {LARGE:,} objects, to {SMALL:,}", 11, ratio(wall["check", LARGE], ours)),
    ]
