#!/usr/bin/env python3
"""Give a binary its usual work, so that tools/release/build can optimise it for that.

Needs openssl and curl. The compiler favours small size over speed in code that this never runs, so each policy language
and each command whose speed matters must be here.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import servers
import workload
from measure import BENCH, ROOT
from servers import REQUESTS, TEN_POLICIES

FIXTURES = ROOT / "tests" / "fixtures"

# The flags that load each set of policies, with how often it gets each request over each protocol.
POLICY_SETS = [
    ([TEN_POLICIES], 600),
    ([f"--policies={BENCH / 'training' / 'gatekeeper.yaml'}"], 200),
    ([f"--policies={BENCH / 'training' / 'kyverno.yaml'}"], 200),
    ([f"--policies={FIXTURES / 'kyverno'}"], 30),
]
BRIEF_COUNT = 10


def send(server: servers.Server, route: str, body: Path, count: int) -> None:
    # curl keeps one connection for all the URLs of a range.
    url = f"{server.url.removesuffix('validate')}{route}?timeout=10s&turn=[1-{count}]"
    for protocol in ("--http1.1", "--http2"):
        command = ["curl", "--silent", "--show-error", "--fail", "--fail-early", "--noproxy", "*", protocol]
        request = ["--cacert", "tls.crt", "-H", "Content-Type: application/json", "--data-binary", f"@{body}", url]
        subprocess.run([*command, *request], cwd=server.folder, check=True, stdout=subprocess.DEVNULL)


def train_webhook(binary: Path, folder: Path, is_brief: bool) -> None:
    servers.write_certificate(folder)
    (folder / "large.json").write_text(workload.tenfold_pod())
    for flags, usual_count in POLICY_SETS:
        count = BRIEF_COUNT if is_brief else usual_count
        with servers.porteiro(binary, folder, *flags) as server:
            for body in (BENCH / request for request in REQUESTS):
                send(server, "validate", body, count)
                send(server, "mutate", body, count // 10)
            send(server, "validate", folder / "large.json", count // 10)
        profile = os.environ.get("LLVM_PROFILE_FILE", "").replace("%p", str(server.pid))
        if profile and not (Path(profile).exists() and Path(profile).stat().st_size):
            sys.exit(f"the webhook wrote no profile:\n{(folder / 'log').read_text()[-1000:]}")


def train_commands(binary: Path, folder: Path, count: int) -> None:
    def run(*arguments: str) -> str:
        done = subprocess.run([binary, *arguments], cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"porteiro {' '.join(arguments)} failed:\n{done.stderr[-1000:]}")
        return done.stdout

    workload.write_manifests(folder / "objects", count)
    denied = workload.as_written("pod-denied.json")
    (folder / "objects" / "denied.yaml").write_text(f"---\n{workload.to_yaml(denied)}\n" * 30)
    (folder / "objects" / "denied.json").write_text(json.dumps(denied))
    (folder / "objects" / "install.yaml").write_text(run("manifests", "--reports", "--watch-policies", "--policy-crds"))
    release = (BENCH / "training" / "release.yaml").read_text()
    for number in range(count):
        (folder / "objects" / f"release-{number}.yaml").write_text(release.replace("ledger", f"ledger-{number}"))
    for flags in [[], [], *(flags for flags, _ in POLICY_SETS[:-1])]:
        run("check", "objects", str(ROOT / "examples" / "velero"), str(ROOT / "examples" / "flux"), *flags)
    run("check", "objects", "-o", "json", TEN_POLICIES)
    run("mutate", "objects", "--server-defaults")
    run("backups", "objects", str(ROOT / "examples" / "backups.yaml"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--brief", action="store_true", help="do each thing a few times, to see that it works")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="porteiro-train") as folder:
        train_webhook(args.binary.resolve(), Path(folder), args.brief)
        train_commands(args.binary.resolve(), Path(folder), BRIEF_COUNT if args.brief else 300)


if __name__ == "__main__":
    main()
