#!/usr/bin/env python3
"""The time that the ten policies add to a write through a real API server: in porteiro, and run natively.

    DISABLE_HTTP2=1 tools/with-cluster bench/writes.py

An API server calls a Service over HTTP/1.1, and a loopback URL over HTTP/2 unless it has that variable. Three
namespaces take turns in one cluster: one with no policy, one for the webhook, and one for the native bindings.
"""

from __future__ import annotations

import argparse
import base64
import http.client
import itertools
import json
import os
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import servers
import workload
from measure import BENCH, PORTEIRO, Samples, print_table, spread
from servers import TEN_POLICIES
from workload import Json

NAMESPACES = {"No policy": "plain", "porteiro": "webhook", "Native": "native"}
ORDERS = list(itertools.permutations(NAMESPACES))
WRITES_PER_RUN = 180
PATIENCE_SECONDS = 60


def kubectl(line: str, stdin: str = "") -> None:
    subprocess.run(["kubectl", *line.split()], input=stdin, text=True, check=True, stdout=subprocess.DEVNULL)


def register_webhook(url: str, folder: Path) -> None:
    webhook = {
        "name": "bench.porteiro.example.com",
        "clientConfig": {"url": url, "caBundle": base64.b64encode((folder / "tls.crt").read_bytes()).decode()},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "namespaceSelector": workload.namespace_selector("webhook"),
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 1,
    }
    kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
    kubectl("apply -f -", json.dumps({**kind, "metadata": {"name": "bench"}, "webhooks": [webhook]}))


class Writer:
    """Creates Pods over one kept connection."""

    def __init__(self, cluster: Path) -> None:
        tls = ssl.create_default_context(cafile=cluster / "apiserver.crt")
        self.connection = http.client.HTTPSConnection("127.0.0.1", 6443, context=tls)
        token = (cluster / "admin.token").read_text()
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def create(self, pod: Json, namespace: str, query: str = "") -> tuple[int, str]:
        self.connection.request("POST", f"/api/v1/namespaces/{namespace}/pods{query}", json.dumps(pod), self.headers)
        with self.connection.getresponse() as reply:
            return reply.status, reply.read().decode()


def manifest(request: str) -> Json:
    pod = workload.as_written(request)
    pod["metadata"]["generateName"] = pod["metadata"].pop("name")
    del pod["metadata"]["namespace"]
    return pod


def require_http1(writer: Writer, folder: Path) -> None:
    """Stands in for the webhook, to see which protocol the API server chooses when it is offered both."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    tls.set_alpn_protocols(["h2", "http/1.1"])
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:

        def chosen_protocol() -> str | None:
            listener.settimeout(PATIENCE_SECONDS)
            with tls.wrap_socket(listener.accept()[0], server_side=True) as link:
                return link.selected_alpn_protocol()

        register_webhook(f"https://127.0.0.1:{listener.getsockname()[1]}/validate", folder)
        protocol = pool.submit(chosen_protocol)
        while not protocol.done():
            writer.create(manifest("pod.json"), "webhook", "?dryRun=All")
            time.sleep(0.2)
        if protocol.result() == "h2":
            sys.exit("the API server calls webhooks over HTTP/2; start it with DISABLE_HTTP2=1")


def require_same_verdicts(writer: Writer) -> None:
    """Waits for the policies to take effect. The API server names one policy that denies, and porteiro all three."""
    messages = workload.policy_messages()

    def denials(request: str, namespace: str) -> set[str]:
        status, answer = writer.create(manifest(request), namespace, "?dryRun=All")
        return set() if status == 201 else {text for text in messages if text in answer} or {answer}

    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        allowed, denied = (
            {name: denials(request, name) for name in NAMESPACES.values()}
            for request in ("pod.json", "pod-denied.json")
        )
        counts = [len(denied[name]) for name in ("plain", "native", "webhook")]
        if not any(allowed.values()) and counts == [0, 1, 3] and denied["native"] < denied["webhook"]:
            return
        if time.monotonic() > deadline:
            sys.exit(f"the verdicts differ: pod.json gets {allowed}, and pod-denied.json {denied}")
        time.sleep(0.5)


def measure(writer: Writer, runs: int) -> None:
    pod = manifest("pod.json")
    medians: Samples = defaultdict(list)
    queries = {"A Pod's creation": "", "Its dry run": "?dryRun=All"}
    # The first run warms up.
    for run in range(runs + 1):
        for label, query in queries.items():
            times = defaultdict(list)
            for turn in range(WRITES_PER_RUN):
                # What follows a write, such as its watch events, slows the next, so the order changes.
                for name in ORDERS[turn % len(ORDERS)]:
                    started = time.perf_counter()
                    status, answer = writer.create(pod, NAMESPACES[name], query)
                    times[name].append((time.perf_counter() - started) * 1e6)
                    if status != 201:
                        sys.exit(f"a write failed: {answer[:500]}")
            for name in NAMESPACES if run else []:
                without = 0 if name == "No policy" else statistics.median(times["No policy"])
                medians[name, label].append(statistics.median(times[name]) - without)
    rows = ([label, *(spread(medians[name, label]) for name in NAMESPACES)] for label in queries)
    print_table(["Median (µs)", "With no policy", "porteiro adds", "Native policies add"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5, help="how often each figure is measured (default 5)")
    parser.add_argument("--binary", type=Path, default=PORTEIRO)
    args = parser.parse_args()
    if "TEST_CLUSTER" not in os.environ:
        sys.exit("run this under tools/with-cluster")
    # It is meant for the API server, and kubectl would log it at each call.
    os.environ.pop("DISABLE_HTTP2", None)
    for namespace in NAMESPACES.values():
        kubectl(f"create namespace {namespace}")
        kubectl(f"create serviceaccount checkout --namespace {namespace}")
    kubectl("apply -f -", workload.in_namespace((BENCH / "policies.yaml").read_text(), "native"))
    writer = Writer(Path(os.environ["TEST_CLUSTER"]))
    with tempfile.TemporaryDirectory(prefix="porteiro-bench") as name:
        folder = Path(name)
        servers.write_certificate(folder)
        require_http1(writer, folder)
        connected = f"--kubeconfig={os.environ['KUBECONFIG']}"
        with servers.porteiro(args.binary.resolve(), folder, TEN_POLICIES, connected) as server:
            register_webhook(server.url, folder)
            require_same_verdicts(writer)
            measure(writer, args.runs)


if __name__ == "__main__":
    main()
