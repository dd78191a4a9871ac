"""`check` on rendered charts, beside plain reading."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from measure import Goal, Setup, offline_command, print_table, ratio, spread
from offline import BASELINE, run
from servers import TEN_POLICIES

# A turn is short, so there are more of them than of the other measurements.
TURNS_PER_RUN = 4
ENVIRONMENTS = 50
RELEASE_NAME = "benchmarked"
CRD = "\nkind: CustomResourceDefinition\n"


def render(clones: list[Path], folder: Path) -> Path:
    """A folder with a file for each chart that renders offline with its own values."""
    rendered = folder / "rendered"
    rendered.mkdir()
    charts = [file.parent for clone in clones for file in sorted(clone.rglob("Chart.yaml"))]
    outermost = [chart for chart in charts if not any(parent in charts for parent in chart.parents)]
    for number, chart in enumerate(outermost):
        command = offline_command("helm", "template", f"{RELEASE_NAME}{number}", str(chart), "--skip-tests")
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode == 0 and b"kind:" in done.stdout:
            (rendered / f"{number}-{chart.name}.yaml").write_bytes(done.stdout)
    count = len(list(rendered.iterdir()))
    if not count:
        sys.exit("no chart rendered; give --charts a folder with a Chart.yaml that needs no download")
    print(f"\n{count} of {len(outermost)} charts render offline with their own values.")
    return rendered


def write_environments(rendered: Path, folder: Path) -> Path:
    """Copies of the charts with other release names and no CRDs, as in a repository of many environments."""
    folder.mkdir()
    for file in rendered.iterdir():
        documents = re.split(r"(?m)^---\n", file.read_text())
        text = "".join(f"---\n{each}" for each in documents if each and CRD not in each)
        for number in range(ENVIRONMENTS if text else 0):
            (folder / f"{number}-{file.name}").write_text(text.replace(RELEASE_NAME, f"env{number}-"))
    return folder


def measure_folder(setup: Setup, folder: Path, name: str) -> tuple[list[list[str]], list[Goal]]:
    check = [str(setup.binary), "check", "--no-config", str(folder)]
    commands = [check, [*check, TEN_POLICIES], [BASELINE, str(folder)]]
    counts = {re.findall(r"(\d+) object", run(command).output)[-1] for command in commands}
    if len(counts) != 1:
        sys.exit(f"{name}: each must read the same number of objects, and they read {counts}")
    turns = [[run(command) for command in commands] for _ in range(setup.runs * TURNS_PER_RUN)]
    elapsed = [[turn[at].milliseconds for turn in turns] for at in range(len(commands))]
    cpu = [[turn[at].cpu_milliseconds for turn in turns] for at in range(len(commands))]
    megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    rows = [
        [f"{name}: {int(counts.pop()):,} objects, {megabytes:.1f} MB, elapsed (ms)", *map(spread, elapsed)],
        ["The same, CPU (ms)", *map(spread, cpu)],
    ]
    labels = [f"{name}: `check` to baseline", f"{name}: the same with the ten policies"]
    return rows, [Goal(label, 0.5, ratio(elapsed[at], elapsed[-1])) for at, label in enumerate(labels)]


def measure(setup: Setup, rendered: Path) -> list[Goal]:
    environments = write_environments(rendered, setup.folder / "environments")
    folders = {"Each chart once": rendered, f"{ENVIRONMENTS} environments": environments}
    measured = [measure_folder(setup, folder, name) for name, folder in folders.items()]
    print_table(
        ["Rendered charts", "check", "With the ten policies", "baseline"], (row for rows, _ in measured for row in rows)
    )
    return [goal for _, goals in measured for goal in goals]
