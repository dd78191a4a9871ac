"""Starts porteiro, OPA and the floor on loopback, and puts them under load."""

from __future__ import annotations

import contextlib
import json
import re
import signal
import socket
import ssl
import statistics
import subprocess
import sys
import time
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import BENCH, RELEASE, Samples

REQUESTS = ["pod.json", "pod-denied.json", "deployment-update.json"]
TEN_POLICIES = f"--policies={BENCH / 'policies.yaml'}"
CONNECTIONS = 4
SECONDS = 2


def free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


@dataclass
class Server:
    pid: int
    url: str
    folder: Path
    metrics_address: str = ""

    def open(self, request: urllib.request.Request | str) -> str:
        tls = ssl.create_default_context(cafile=self.folder / "tls.crt")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
        with opener.open(request) as reply:
            return str(reply.read().decode())

    def ask(self, body: Path) -> dict[str, Any]:
        request = urllib.request.Request(self.url, body.read_bytes(), {"Content-Type": "application/json"})
        return dict(json.loads(self.open(request))["response"])

    def findings(self, body: Path) -> Counter[tuple[str, str]]:
        """How many porteiro has of each rule and severity. Its metrics count them all, and its answer lists a few."""

        def counted() -> Counter[tuple[str, str]]:
            metrics = self.open(f"http://{self.metrics_address}/metrics")
            series = re.findall(r'(?m)^porteiro_findings_total{rule="(.*)",severity="(.*)"} (\d+)$', metrics)
            return Counter({(rule, severity): int(count) for rule, severity, count in series})

        before = counted()
        self.ask(body)
        return counted() - before

    def cpu_seconds(self) -> float:
        # The kernel's clock for another process's CPU time, as clock_getcpuclockid(3) gives it.
        return time.clock_gettime((~self.pid << 3) | 2)

    def mebibytes(self, field: str) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    def load(self, body: Path, *flags: str, seconds: float = SECONDS) -> tuple[float, float]:
        """The server's microseconds of CPU a request, and the requests a second."""
        before = self.cpu_seconds()
        command = ["h2load", "-c", str(CONNECTIONS), "-D", f"{seconds * 1000:.0f}ms", "-d", str(body), *flags]
        report = subprocess.check_output([*command, "-H", "content-type: application/json", self.url], text=True)
        used = self.cpu_seconds() - before
        answered = re.search(r"status codes: (\d+) 2xx, 0 3xx, 0 4xx, 0 5xx", report)
        if not answered or " 0 failed, 0 errored" not in report:
            sys.exit(f"requests failed:\n{report}")
        return used / int(answered[1]) * 1e6, int(answered[1]) / seconds

    def latencies(self, body: Path, rate: float) -> list[float]:
        """The percentiles, in microseconds, at a fixed rate."""
        log = self.folder / "latencies"
        log.unlink(missing_ok=True)
        self.load(body, "--rps", f"{rate / CONNECTIONS:.1f}", "--log-file", str(log))
        return statistics.quantiles([float(line.split()[2]) for line in log.read_text().splitlines()], n=100)


Starter = Callable[[], AbstractContextManager[Server]]


def write_certificate(folder: Path) -> None:
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *certificate.split(), "-keyout", "tls.key", "-out", "tls.crt"],
        cwd=folder,
        check=True,
        capture_output=True,
    )


def sample_cpu_and_memory(starters: dict[str, Starter], runs: int) -> Samples:
    """For each server, its CPU time for each of the requests, and its `peak` memory."""
    samples: Samples = defaultdict(list)
    # Each run goes round all the servers, so that a slow minute of the machine hits them alike.
    for _ in range(runs):
        for name, start in starters.items():
            with start() as server:
                server.load(BENCH / "pod.json")  # to warm up
                for request in REQUESTS:
                    samples[name, request].append(server.load(BENCH / request)[0])
                samples[name, "peak"].append(server.mebibytes("VmHWM"))
    return samples


def porteiro(binary: Path, folder: Path, *flags: str) -> AbstractContextManager[Server]:
    address, metrics = free_address(), free_address()
    command = f"serve --listen {address} --metrics-listen {metrics} --tls-cert tls.crt --tls-key tls.key"
    return serving([str(binary), *command.split(), *flags], f"https://{address}/validate", folder, metrics)


def opa(folder: Path, *arguments: str) -> AbstractContextManager[Server]:
    address = free_address()
    # Without --skip-version-check, OPA calls out to the internet.
    command = f"opa run --server --skip-version-check --log-level error --addr https://{address}"
    tls = "--tls-cert-file tls.crt --tls-private-key-file tls.key"
    return serving([*command.split(), *tls.split(), *arguments], f"https://{address}/", folder)


def floor(folder: Path) -> AbstractContextManager[Server]:
    address = free_address()
    command = [str(RELEASE / "examples" / "floor"), address, "tls.crt", "tls.key"]
    return serving(command, f"https://{address}/validate", folder)


@contextlib.contextmanager
def serving(command: list[str], url: str, folder: Path, metrics_address: str = "") -> Iterator[Server]:
    """Gives the server once it has answered a review. `folder` must have a certificate."""
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    server = Server(process.pid, url, folder, metrics_address)
    try:
        deadline = time.monotonic() + 30
        while True:
            try:
                server.ask(BENCH / "pod.json")
                break
            except OSError:
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start: {(folder / 'log').read_text()[-1000:]}")
                time.sleep(0.002)
        yield server
    finally:
        # A build that records a profile writes it only if it ends by itself.
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS)
        process.kill()
        process.wait()
