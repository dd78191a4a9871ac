#!/usr/bin/env python3
"""The background scan of a large cluster: the scanning replica's memory, and what a scan does to its latency.

    cargo build --release && tools/with-cluster bench/scan.py

It needs h2load. The control plane gets one core, and porteiro and its load another, so that the scan competes with the
reviews and the API server does not.
"""

from __future__ import annotations

import argparse
import contextlib
import copy
import http.client
import json
import os
import re
import signal
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import workload
from measure import BENCH, PORTEIRO, Goal, print_goals, print_table, ratio, spread
from servers import Server, free_address, write_certificate
from workload import Json

OBJECTS_A_NAMESPACE = 200
# Reviews a second.
RATES = (100, 400)
PATHS = {
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments",
    "Pod": "/api/v1/namespaces/{}/pods",
    "ConfigMap": "/api/v1/namespaces/{}/configmaps",
    "Ingress": "/apis/networking.k8s.io/v1/namespaces/{}/ingresses",
}


def objects() -> Iterator[Json]:
    """Of each ten: two Deployments, four Pods, one of which violates policies, three ConfigMaps and an Ingress."""
    deployment, pod, _, config_map, ingress = workload.application()
    # Its controller then makes nothing, so that the count is exact.
    deployment["spec"]["paused"] = True
    denied = workload.as_written("pod-denied.json")
    for each in (pod, denied):
        for field in ("serviceAccount", "priority", "priorityClassName", "preemptionPolicy"):
            each["spec"].pop(field, None)
        each["spec"]["serviceAccountName"] = "scanned"
    mix = [deployment] * 2 + [pod] * 3 + [denied] + [config_map] * 3 + [ingress]
    for number in range(OBJECTS_A_NAMESPACE):
        named = copy.deepcopy(mix[number % len(mix)])
        named["metadata"]["name"] = f"app-{number}"
        named["metadata"].pop("namespace", None)
        yield named


def fill_namespace(name: str) -> None:
    cluster = Path(os.environ["TEST_CLUSTER"])
    tls = ssl.create_default_context(cafile=cluster / "apiserver.crt")
    headers = {"Authorization": f"Bearer {(cluster / 'admin.token').read_text()}", "Content-Type": "application/json"}
    first: list[tuple[str, Json]] = [
        ("/api/v1/namespaces", {"metadata": {"name": name}}),
        (f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "scanned"}}),
    ]
    with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", 6443, context=tls)) as connection:
        for path, body in [*first, *((PATHS[each["kind"]].format(name), each) for each in objects())]:
            connection.request("POST", path, json.dumps(body), headers)
            answer = connection.getresponse()
            if (text := answer.read()) and answer.status != 201:
                sys.exit(f"{path}: {text[:500]!r}")


def hundred_policies() -> str:
    ten = (BENCH / "policies.yaml").read_text()
    return "".join(workload.numbered(ten, number) for number in range(10))


def install(folder: Path, address: str) -> None:
    """Applies the manifests, and writes a kubeconfig with the ServiceAccount's token."""
    flags = f"--reports --policies policies.yaml --url https://{address} --ca-file tls.crt"
    manifests = subprocess.check_output([PORTEIRO, "manifests", *flags.split()], cwd=folder, stderr=subprocess.DEVNULL)
    subprocess.run(["kubectl", "apply", "-f", "-"], input=manifests, check=True, stdout=subprocess.DEVNULL)
    token = subprocess.check_output(["kubectl", "create", "token", "porteiro", "-n", "porteiro-system"], text=True)
    kubeconfig = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    kubeconfig["users"][0]["user"] = {"token": token.strip()}
    kubeconfig["contexts"][0]["context"]["namespace"] = "porteiro-system"
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))


def metric(address: str, name: str) -> float:
    try:
        with urllib.request.urlopen(f"http://{address}/metrics") as answer:
            text = answer.read().decode()
    except OSError:
        return 0
    return sum(float(value) for value in re.findall(rf"(?m)^porteiro_{name}(?:{{.*}})? (\S+)$", text))


@contextlib.contextmanager
def replica(folder: Path, address: str, interval: str) -> Iterator[tuple[Server, str]]:
    """One that has finished its first scan, with the address of its metrics."""
    metrics = free_address()
    flags = f"serve --listen {address} --metrics-listen {metrics} --tls-cert tls.crt --tls-key tls.key "
    flags += f"--kubeconfig kubeconfig --policies policies.yaml --reports --report-rate 500 --scan-interval {interval}"
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen([PORTEIRO, *flags.split()], cwd=folder, stdout=log, stderr=log)
    try:
        while not metric(metrics, "scan_objects"):
            if process.poll() is not None or metric(metrics, "scans_total") > metric(metrics, "scan_objects"):
                sys.exit(f"the scan failed: {(folder / 'log').read_text()[-1000:]}")
            time.sleep(0.2)
        yield Server(process.pid, f"https://{address}/validate", folder), metrics
    finally:
        # This releases the Lease.
        process.send_signal(signal.SIGINT)
        process.wait()


def separate_cores() -> None:
    """The servers are the other children of tools/with-cluster."""
    theirs, ours = sorted(os.sched_getaffinity(0))[:2]
    for pid in Path(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read_text().split():
        for thread in Path(f"/proc/{pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), {theirs})
    os.sched_setaffinity(0, {ours})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--objects", type=int, default=20_000, help="how many to store (default 20000)")
    parser.add_argument("--samples", type=int, default=10, help="how often to measure the p99 (default 10)")
    arguments = parser.parse_args()
    if "TEST_CLUSTER" not in os.environ:
        sys.exit("run this under tools/with-cluster")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fill_namespace, [f"team-{at}" for at in range(arguments.objects // OBJECTS_A_NAMESPACE)]))

    # Otherwise each review would ask the API server for it, and wait behind the scan's lists.
    namespace = json.loads((BENCH / "pod.json").read_text())["request"]["namespace"]
    subprocess.run(["kubectl", "create", "namespace", namespace], check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as name:
        folder, address = Path(name), free_address()
        write_certificate(folder)
        (folder / "policies.yaml").write_text(hundred_policies())
        install(folder, address)
        separate_cores()
        rows, p99, peaks = [], {}, []
        for label, interval in [("After a first scan", "1h"), ("Scanning without pause", "1ms")]:
            with replica(folder, address, interval) as (server, metrics):
                server.latencies(BENCH / "pod.json", RATES[0])  # to warm up
                for rate in RATES:
                    p99[interval, rate] = [
                        server.latencies(BENCH / "pod.json", rate)[98] for _ in range(arguments.samples)
                    ]
                peaks.append(server.mebibytes("VmHWM"))
                names = ("scan_objects", "report_writes_total", "scan_duration_seconds")
                figures = [f"{figure:,.0f}" for figure in (*(metric(metrics, each) for each in names), peaks[-1])]
                rows.append([label, *figures, *(spread(p99[interval, rate]) for rate in RATES)])
    heading = ["", "Objects", "Reports written", "A scan (s)", "Peak memory (MiB)"]
    print_table([*heading, *(f"p99 at {rate} a second (µs)" for rate in RATES)], rows)
    goals = [
        Goal(f"p99 at {rate} a second, during a scan to without", 2, ratio(p99["1ms", rate], p99["1h", rate]))
        for rate in RATES
    ]
    print_goals([Goal("Peak memory (MiB)", 128, max(peaks)), *goals])


if __name__ == "__main__":
    main()
