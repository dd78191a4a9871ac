#!/usr/bin/env python3
"""Measure how long other users wait beside one user's costly reviews, and the peak memory of the worst bodies.

    cargo build --release && bench/fairness.py

Needs Linux, openssl and h2load. Requests are sent as an API server sends them to a Service: over HTTP/1.1, with
?timeout=3s. The exit status is 1 if a goal is missed.
"""

from __future__ import annotations

import argparse
import http.client
import json
import re
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import servers
import worst_bodies
from measure import PORTEIRO, print_table
from servers import TEN_POLICIES, Server

LOAD_SECONDS = 6
MAX_WAIT_SECONDS = 0.5
MAX_MEMORY_MIB = 192


def h2load(server: Server, route: str, body: Path, *flags: str) -> subprocess.Popen[str]:
    url = f"https://{urlsplit(server.url).netloc}/{route}?timeout=3s"
    command = ["h2load", "-d", str(body), "-H", "content-type: application/json", *flags, url]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def answered(load: subprocess.Popen[str]) -> tuple[int, int]:
    """How many requests got HTTP 200, and how many another status."""
    statuses = re.search(r"status codes: (\d+) 2xx, (\d+) 3xx, (\d+) 4xx, (\d+) 5xx", load.communicate()[0])
    counts = [int(count) for count in statuses.groups()] if statuses else [0]
    return counts[0], sum(counts[1:])


def ask(server: Server, route: str, body: bytes) -> str:
    """On a new connection: `allowed`, or else the first rule or the status."""
    tls = ssl.create_default_context(cafile=server.folder / "tls.crt")
    connection = http.client.HTTPSConnection(urlsplit(server.url).netloc, context=tls)
    connection.request("POST", f"/{route}?timeout=3s", body, {"Content-Type": "application/json"})
    reply = connection.getresponse()
    text = reply.read()
    connection.close()
    if reply.status != 200:
        return f"HTTP {reply.status}"
    response = json.loads(text)["response"]
    return "allowed" if response["allowed"] else str(response["status"]["message"].split()[0].strip("[]"))


def waits(folder: Path, binary: Path) -> bool:
    rows, holds = [], True
    for load in worst_bodies.loads(folder):
        (folder / "body.json").write_bytes(load.body)
        with servers.porteiro(binary, folder, TEN_POLICIES, *load.flags) as server:
            running = h2load(
                server, load.route, folder / "body.json", "--h1", "-c", str(load.clients), "-D", str(LOAD_SECONDS)
            )
            bodies = worst_bodies.of_another_user()
            longest, failed, sent = [0.0] * len(bodies), 0, 0
            while running.poll() is None:
                for at, body in enumerate(bodies):
                    started = time.monotonic()
                    failed += ask(server, "validate", body) != "allowed"
                    longest[at] = max(longest[at], time.monotonic() - started)
                    sent += 1
                time.sleep(0.02)
            verdicts, errors = answered(running)
        holds &= max(longest) <= MAX_WAIT_SECONDS and failed == errors == 0 and verdicts > 0
        rows.append(
            [
                load.name,
                *(f"{wait * 1000:.0f}" for wait in longest),
                f"{failed} of {sent}",
                f"{errors} of {verdicts + errors}",
            ]
        )
    heading = [
        "One user's load",
        "Longest wait, small (ms)",
        "100 kB (ms)",
        "Those that failed",
        "The load's HTTP errors",
    ]
    print_table(heading, rows)
    return holds


def memory(folder: Path, binary: Path) -> bool:
    rows, holds = [], True
    for load in worst_bodies.largest(folder):
        (folder / "body.json").write_bytes(load.body)
        with servers.porteiro(binary, folder, TEN_POLICIES, *load.flags) as server:
            verdict = ask(server, load.route, load.body)
            alone = server.mebibytes("VmHWM")
            count = str(load.clients)
            unanswered = sum(
                load.clients
                - answered(h2load(server, load.route, folder / "body.json", "-n", count, "-c", count, *protocol))[0]
                for protocol in (["--h1"], [])
            )
            together = server.mebibytes("VmHWM")
        holds &= together <= MAX_MEMORY_MIB and unanswered == 0 and not verdict.startswith("HTTP")
        rows.append([load.name, f"`/{load.route}`", verdict, f"{alone:.0f}", f"{together:.0f}", str(unanswered)])
    print_table(
        ["Each review", "Route", "Alone, it is", "Peak alone (MiB)", "200 at once (MiB)", "With no verdict"], rows
    )
    return holds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=PORTEIRO)
    parser.add_argument("--only", choices=["waits", "memory"], help="measure one half")
    args = parser.parse_args()
    halves = [half for half in (waits, memory) if args.only in (None, half.__name__)]
    with tempfile.TemporaryDirectory(prefix="porteiro-bench") as name:
        servers.write_certificate(Path(name))
        results = [half(Path(name), args.binary.resolve()) for half in halves]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
