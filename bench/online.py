"""The webhook with ten policies, beside OPA and the floor: one server under load at a time, over HTTP/2 and TLS."""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from contextlib import AbstractContextManager
from pathlib import Path

import servers
import workload
from measure import BENCH, Goal, Samples, Setup, print_table, ratio, spread
from servers import REQUESTS, TEN_POLICIES, Server

SERVERS = ["porteiro", "OPA", "floor"]


def serving(name: str, setup: Setup) -> AbstractContextManager[Server]:
    if name == "porteiro":
        return servers.porteiro(setup.binary, setup.folder, TEN_POLICIES)
    return servers.opa(setup.folder, str(BENCH / "policies.rego")) if name == "OPA" else servers.floor(setup.folder)


def require_same_verdicts(setup: Setup, bodies: list[Path]) -> None:
    messages = workload.policy_messages()

    def verdict(server: Server, body: Path) -> tuple[bool, list[str]]:
        answer = server.ask(body)
        return answer["allowed"], [text for text in messages if text in answer.get("status", {}).get("message", "")]

    with serving("porteiro", setup) as ours, serving("OPA", setup) as theirs:
        for body in bodies:
            if verdict(ours, body) != verdict(theirs, body) or verdict(ours, body)[0] == ("denied" in body.name):
                sys.exit(f"{body.name}: porteiro says {verdict(ours, body)}, OPA {verdict(theirs, body)}")


def measure(setup: Setup) -> tuple[Samples, list[Goal]]:
    pod, large = BENCH / "pod.json", setup.folder / "large.json"
    large.write_text(workload.tenfold_pod())
    more = {"kinds": workload.unrelated_policies(1000), "namespaces": workload.other_teams_policies(1000)}
    for others, policies in more.items():
        (setup.folder / f"{others}.yaml").write_text(policies)
    require_same_verdicts(setup, [*(BENCH / request for request in REQUESTS), large])

    cpu: Samples = defaultdict(list)
    rates: Samples = defaultdict(list)
    other: Samples = defaultdict(list)
    # Each run goes round all the servers, so that a slow minute of the machine hits them alike.
    for _ in range(setup.runs):
        for name in SERVERS:
            with serving(name, setup) as server:
                server.load(pod)  # to warm up
                for request in REQUESTS:
                    used, rate = server.load(BENCH / request)
                    cpu[name, request].append(used)
                    rates[name, request].append(rate)
                other[name, "large"].append(server.load(large)[0])
        for others in more:
            with servers.porteiro(setup.binary, setup.folder, TEN_POLICIES, f"--policies={others}.yaml") as server:
                server.load(pod)
                other["porteiro", others].append(server.load(pod)[0])
    rate = max(rates["OPA", "pod.json"]) / 2
    for _ in range(setup.runs):
        for name in SERVERS:
            started = time.monotonic()
            with serving(name, setup) as server:
                other[name, "start"].append((time.monotonic() - started) * 1000)
                other[name, "idle"].append(server.mebibytes("VmRSS"))
                server.latencies(pod, rate)  # to warm up
                percentiles = server.latencies(pod, rate)
                other[name, "p50"].append(percentiles[49])
                other[name, "p99"].append(percentiles[98])
                other[name, "peak"].append(server.mebibytes("VmHWM"))

    rows = [
        [f"CPU a request, `{request}` (µs)", *(spread(cpu[name, request]) for name in SERVERS)] for request in REQUESTS
    ]
    rows += [
        [f"Requests a second, `{request}`", *(spread(rates[name, request]) for name in SERVERS)] for request in REQUESTS
    ]
    for key, label in {
        "large": "CPU a request, a Pod ten times as large (µs)",
        **{others: f"CPU a request, with 1,000 more policies for other {others} (µs)" for others in more},
        "p50": f"p50 at {rate:,.0f} requests a second (µs)",
        "p99": "p99 at that rate (µs)",
        "peak": "Peak memory at that rate (MiB)",
        "idle": "Memory after the first answer (MiB)",
        "start": "From start to the first answer (ms)",
    }.items():
        rows.append([label, *(spread(other[name, key]) if other[name, key] else "" for name in SERVERS)])
    print_table(["", *SERVERS], rows)

    ours = cpu["porteiro", "pod.json"]
    return cpu, [
        *(
            Goal(f"CPU, `{request}`, to OPA's", 0.05, ratio(cpu["porteiro", request], cpu["OPA", request]))
            for request in REQUESTS
        ),
        Goal("CPU, `pod.json`, to the floor's", 1.8, ratio(ours, cpu["floor", "pod.json"])),
        Goal("p99 to OPA's", 0.2, ratio(other["porteiro", "p99"], other["OPA", "p99"])),
        Goal("Peak memory to OPA's", 0.5, ratio(other["porteiro", "peak"], other["OPA", "peak"])),
        *(
            Goal(f"CPU with policies for other {others}, to without", 1.1, ratio(other["porteiro", others], ours))
            for others in more
        ),
        Goal("CPU for ten times the object, to once", 12, ratio(other["porteiro", "large"], ours)),
    ]
