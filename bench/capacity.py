#!/usr/bin/env python3
"""Measure memory under strain, with the shipped install and a real API server.

    cargo build --release && tools/with-cluster bench/capacity.py

Needs h2load and GNU time. porteiro runs with its ServiceAccount's token and the ten policies of this folder, and is
registered with failurePolicy: Fail. The exit status is 1 if a goal is missed.
"""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import os
import re
import resource
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import workload
from measure import BENCH, PORTEIRO, Goal, print_goals
from servers import TEN_POLICIES, Server
from workload import Json

ADDRESS = ("127.0.0.1", 8443)
URL = f"https://{ADDRESS[0]}:{ADDRESS[1]}"
SHIPPED_LIMIT_MIB = 256


def kubectl(line: str, stdin: bytes = b"") -> bytes:
    return subprocess.check_output(["kubectl", *line.split()], input=stdin)


class Api:
    """One kept connection, since kubectl would take minutes longer."""

    def __init__(self, cluster: Path) -> None:
        tls = ssl.create_default_context(cafile=cluster / "apiserver.crt")
        self.connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=tls)
        self.token = (cluster / "admin.token").read_text()
        self.last_used = time.monotonic()

    def creates(self, manifest: Json, name: str) -> bool:
        # The server closes an idle connection. The next request opens another.
        if time.monotonic() - self.last_used > 30:
            self.connection.close()
        self.last_used = time.monotonic()
        body = json.dumps({**manifest, "metadata": {**manifest["metadata"], "name": name}})
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        self.connection.request("POST", f"/api/v1/namespaces/shop/{manifest['kind'].lower()}s", body, headers)
        with self.connection.getresponse() as reply:
            reply.read()
            return reply.status == 201


@contextlib.contextmanager
def installed(folder: Path, api: Api, probe: Json) -> Iterator[Server]:
    kubectl("create namespace shop")
    kubectl("create serviceaccount checkout --namespace shop")
    kubectl("apply -f -", subprocess.check_output([PORTEIRO, "manifests", "--mode=deny", f"--url={URL}", TEN_POLICIES]))
    kubeconfig = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    kubeconfig["users"][0]["user"]["token"] = kubectl("create token porteiro -n porteiro-system").decode().strip()
    kubeconfig["contexts"][0]["context"]["namespace"] = "porteiro-system"
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))

    flags = ["--kubeconfig=kubeconfig", "--tls-secret=porteiro-tls", f"--tls-host={ADDRESS[0]}", TEN_POLICIES]
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen([PORTEIRO, "serve", *flags], cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 60
        time.sleep(2)
        while not api.creates(probe, "first"):
            if time.monotonic() > deadline:
                sys.exit(f"porteiro is not called: {(folder / 'log').read_text()[-1000:]}")
            time.sleep(0.2)
        secret = json.loads(kubectl("get secret porteiro-tls -n porteiro-system -o json"))
        (folder / "tls.crt").write_bytes(base64.b64decode(secret["data"]["ca.crt"]))
        yield Server(process.pid, f"{URL}/validate", folder)
    finally:
        process.kill()
        process.wait()


def unanswered(server: Server, body: Path, count: int, *flags: str) -> int:
    command = ["h2load", "-n", str(count), "-d", str(body), "-H", "content-type: application/json", *flags, server.url]
    answered = re.search(r"status codes: (\d+) 2xx", subprocess.check_output(command, text=True))
    return count - int(answered[1] if answered else 0)


def million_requests(server: Server) -> list[Goal]:
    resident, failed = [], 0
    for tenth in range(10):
        failed += unanswered(server, BENCH / ("pod-denied.json" if tenth % 2 == 0 else "pod.json"), 100_000, "-c", "4")
        resident.append(server.mebibytes("VmRSS"))
    print("MiB after each 100,000 requests:", *(f"{size:.1f}" for size in resident))
    return [
        Goal("A million requests, unanswered", 0, failed),
        Goal("Memory after them, to that after the first 100,000", 1.1, resident[-1] / resident[0]),
    ]


def stalled_connections(server: Server, api: Api, config_map: Json) -> list[Goal]:
    tls = ssl.create_default_context(cafile=server.folder / "tls.crt")
    head = b"POST /validate HTTP/1.1\r\nHost: porteiro\r\n"
    with contextlib.ExitStack() as held:
        for _ in range(1000):
            link = held.enter_context(tls.wrap_socket(socket.create_connection(ADDRESS), server_hostname=ADDRESS[0]))
            # After one answer, the server waits two minutes for the rest of the next request.
            link.sendall(head + b"Content-Length: 0\r\n\r\n" + head)
        failed = sum(not api.creates(config_map, f"stalled-{number}") for number in range(500))
        server.ask(BENCH / "pod.json")
        if len(os.listdir(f"/proc/{server.pid}/fd")) < 1000:
            sys.exit("the stalled connections were closed too soon to measure anything")
        print(f"MiB with 1,000 stalled connections: {server.mebibytes('VmRSS'):.1f}")
    return [Goal("Failed writes of 500, beside 1,000 stalled connections", 0, failed)]


def large_reviews(server: Server) -> list[Goal]:
    review, body = workload.review("pod.json"), server.folder / "large.json"
    review["request"]["object"]["spec"]["containers"][0]["args"] = ["x" * 1000] * 3000
    body.write_text(json.dumps(review))
    failed = sum(unanswered(server, body, 200, "-c", "200", *protocol) for protocol in ([], ["--h1"]))
    return [
        Goal("200 reviews of 3 MB at once, on each protocol: unanswered", 0, failed),
        Goal("Peak memory through all of the above (MiB)", SHIPPED_LIMIT_MIB, server.mebibytes("VmHWM")),
    ]


def audit(folder: Path, api: Api, manifests: list[Json]) -> list[Goal]:
    if not all(api.creates(manifests[number % 2], f"audited-{number}") for number in range(20_000)):
        sys.exit("the API server refused an object")
    # Half are refused, so that the report is long too.
    command = [str(PORTEIRO), "audit", "-o", "json", TEN_POLICIES, "--library=require-image-digest"]
    done = subprocess.run(["time", "-o", "peak", "-qf", "%M %e", *command], cwd=folder, stdout=subprocess.PIPE)
    summary, (kibibytes, seconds) = json.loads(done.stdout)["summary"], (folder / "peak").read_text().split()
    print(f"audit: {summary['objects']} objects, {summary['denied']} denied, {seconds} s")
    if summary["objects"] < 20_000:
        sys.exit("audit missed objects")
    return [Goal("Peak memory of `audit` (MiB)", 100, int(kibibytes) / 1024)]


def main() -> None:
    if "TEST_CLUSTER" not in os.environ:
        sys.exit(__doc__)
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    api = Api(Path(os.environ["TEST_CLUSTER"]))
    _, pod, _, config_map, _ = workload.application()
    with tempfile.TemporaryDirectory(prefix="porteiro-bench") as name, installed(Path(name), api, config_map) as server:
        goals = million_requests(server) + stalled_connections(server, api, config_map) + large_reviews(server)
        goals += audit(server.folder, api, [pod, config_map])
    print_goals(goals)
    sys.exit(any(goal.measured > goal.limit for goal in goals))


if __name__ == "__main__":
    main()
