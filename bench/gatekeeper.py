#!/usr/bin/env python3
"""Run the Rego of a clone of open-policy-agent/gatekeeper-library through OPA and porteiro.

Needs opa, unshare and a release build. Each constraint of the library's suites meets generated objects, which are its
own samples with fields dropped, changed or taken from other samples, and any manifests that are named. OPA's messages
become the assertions of a suite for `porteiro test`, so a result agrees only if every message does.
"""

from __future__ import annotations

import argparse
import copy
import json
import random
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import PORTEIRO, offline_command, print_table

Json = Any

# Each name has the values that the samples give a field of that name.
Pool = dict[str, list[Json]]

# Changing these would make the object another one, which is not what is compared.
IDENTITY = ("apiVersion", "kind", "metadata")
ODD_TEXTS = ["", "0", "1500m", "1.5", "3Gi", "1e3", "runtime/default", "Unconfined", "a/b:latest", "*"]


@dataclass
class Test:
    """One constraint of a suite, with what its cases name."""

    template: Json
    constraint: Json
    samples: list[Json]
    inventory: list[Json]

    @property
    def modules(self) -> list[str]:
        target = self.template["spec"]["targets"][0]
        sources = [target] + [code["source"] for code in target.get("code", [])]
        source = next(source for source in sources if "rego" in source)
        return [source["rego"], *source.get("libs", [])]


def run(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def opa(*arguments: str) -> Json:
    answer = json.loads(run(offline_command("opa", "eval", "--v0-compatible", *arguments)))
    if "errors" in answer:
        raise RuntimeError(answer["errors"])
    return answer["result"][0]["expressions"][0]["value"]


def read_tests(library: Path, scratch: Path) -> list[Test]:
    """OPA reads the YAML, so that this needs no Python package."""
    files = {
        str(file.resolve()): re.split(r"(?m)^---.*$", file.read_text()) for file in library.glob("library/**/*.yaml")
    }
    (scratch / "files.json").write_text(json.dumps(files))
    query = "{file: [d | d := yaml.unmarshal(texts[_]); d != null] | texts := input[file]}"
    documents: dict[str, list[Json]] = opa("--input", str(scratch / "files.json"), query)
    tests = []
    for suite in sorted(Path(file) for file in documents if file.endswith("/suite.yaml")):

        def named(*paths: str, folder: Path = suite.parent) -> list[Json]:
            return [document for path in paths for document in documents[str((folder / path).resolve())]]

        for test in documents[str(suite)][0]["tests"]:
            objects = named(*(case["object"] for case in test["cases"]))
            samples = [each.get("request", {}).get("object") or each for each in objects]
            inventory = named(*(path for case in test["cases"] for path in case.get("inventory", [])))
            tests.append(Test(named(test["template"])[0], named(test["constraint"])[0], samples, inventory))
    return tests


def members(value: Json) -> Iterator[tuple[dict[str, Json], str]]:
    """Each member of each object inside the value, with that object."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield value, name
            yield from members(member)
    elif isinstance(value, list):
        for item in value:
            yield from members(item)


def vary(sample: Json, pool: Pool, dice: random.Random) -> Json:
    """A copy with a few changes that keep each field's type."""
    varied = copy.deepcopy(sample)
    for _ in range(dice.randint(1, 4)):
        places = [(owner, name) for owner, name in members(varied) if owner is not varied or name not in IDENTITY]
        if not places:
            break
        owner, name = dice.choice(places)
        own = owner[name]
        other = copy.deepcopy(dice.choice([value for value in pool[name] if type(value) is type(own)] or [own]))
        if dice.random() < 0.2:
            del owner[name]
        elif isinstance(own, dict):
            owner[name] = own | other
        elif isinstance(own, list):
            owner[name] = own + other
        elif isinstance(own, bool):
            owner[name] = not own
        elif dice.random() < 0.3 and isinstance(own, int | str):
            owner[name] = dice.choice([0, 1, 100, 65535] if isinstance(own, int) else ODD_TEXTS)
        else:
            owner[name] = other
    return varied


def read_manifests(porteiro: str, paths: list[str]) -> list[Json]:
    """With the API server's defaults, as a webhook gets them."""
    flags = ["--server-defaults", "--unknown-kinds=ignore", "--no-config", "-o", "json"]
    objects = map(json.loads, run([porteiro, "mutate", *flags, *paths]).splitlines()) if paths else []
    named = [each for each in objects if "name" in (each.get("metadata") or {})]
    return [each for each in named if each["kind"] != "CustomResourceDefinition"]


def is_matched(constraint: Json, item: Json) -> bool:
    listed = constraint.get("spec", {}).get("match", {}).get("kinds", [])
    return not listed or any(item["kind"] in entry["kinds"] or "*" in entry["kinds"] for entry in listed)


def ask_opa(test: Test, objects: list[Json], scratch: Path) -> list[list[str] | None]:
    """The messages for each object, or None for an error."""
    data: Json = {}
    for item in test.inventory:
        namespace = item["metadata"].get("namespace")
        level = data
        for key in [*(["namespace", namespace] if namespace else ["cluster"]), item["apiVersion"], item["kind"]]:
            level = level.setdefault(key, {})
        level.setdefault(item["metadata"]["name"], item)
    files = [scratch / f"{at}.rego" for at in range(len(test.modules))] + [scratch / "data.json"]
    for file, text in zip(files, [*test.modules, json.dumps({"inventory": data})], strict=True):
        file.write_text(text)
    package = re.findall(r"(?m)^package (\S+)", test.modules[0])[0]
    query = f"[all | one := input[_]; all := [v.msg | data.{package}.violation[v] with input as one]]"

    def ask(some: list[Json]) -> list[list[str] | None]:
        parameters = test.constraint.get("spec", {}).get("parameters", {})
        (scratch / "input.json").write_text(json.dumps([{"review": review(o), "parameters": parameters} for o in some]))
        try:
            return list(opa("--input", str(scratch / "input.json"), *(f"--data={file}" for file in files), query))
        except RuntimeError:
            return [None] if len(some) == 1 else ask(some[: len(some) // 2]) + ask(some[len(some) // 2 :])

    return ask(objects)


def review(item: Json) -> Json:
    group, _, version = item["apiVersion"].rpartition("/")
    names = {key: item["metadata"][key] for key in ("name", "namespace") if key in item["metadata"]}
    kind = {"group": group, "version": version, "kind": item["kind"]}
    return {"kind": kind, "operation": "", "userInfo": {}, "object": item, "oldObject": None, **names}


def assertions(messages: list[str] | None) -> list[Json]:
    """An error counts as one violation, whose wording is each tool's own."""
    if messages is None:
        return [{"violations": 1, "message": "the Rego"}]
    exactly = {message: "^" + re.sub(r"[][\\.+*?(){}|^$]", r"\\\g<0>", message) + "$" for message in messages}
    each = [{"violations": messages.count(message), "message": pattern} for message, pattern in exactly.items()]
    return [{"violations": len(messages)}, *each]


def count_differences(porteiro: str, test: Test, objects: list[Json], scratch: Path) -> tuple[int, int]:
    """How many objects OPA finds fault with, and on how many porteiro differs. Prints the first difference."""

    def saved(name: str, *documents: Json) -> str:
        (scratch / name).write_text("".join(f"---\n{json.dumps(document)}\n" for document in documents))
        return name

    expected = ask_opa(test, objects, scratch)
    inventory = [saved("inventory.yaml", *test.inventory)] if test.inventory else []
    cases = [
        {"name": str(at), "object": saved(f"{at}.yaml", item), "inventory": inventory, "assertions": assertions(found)}
        for at, (item, found) in enumerate(zip(objects, expected, strict=True))
    ]
    # OPA knows nothing of `match`.
    unmatched = test.constraint | {"spec": {"parameters": test.constraint.get("spec", {}).get("parameters")}}
    files = {"template": saved("template.yaml", test.template), "constraint": saved("constraint.yaml", unmatched)}
    suite = {"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [{**files, "cases": cases}]}
    output = run([porteiro, "test", "--prefer-rego", "--no-config", str(scratch / saved("suite.yaml", suite))])
    differing = len(objects) - int(re.findall(r"(?m)^(\d+) passed", output)[-1])
    if differing:
        first = int(re.findall(r"/ (\d+)\n", output)[0])
        print(f"{test.constraint['kind']} differs on {differing}, as on {json.dumps(objects[first])}")
        print(f"  OPA: {expected[first]}\n  {output.split(chr(10) * 2)[0]}")
    return sum(found != [] for found in expected), differing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", type=Path, help="a clone of open-policy-agent/gatekeeper-library")
    parser.add_argument("manifests", nargs="*", help="files and folders of more objects")
    parser.add_argument("--objects", type=int, default=1000, help="how many to generate a constraint (default 1000)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--binary", default=str(PORTEIRO))
    args = parser.parse_args()

    dice, manifests = random.Random(args.seed), read_manifests(args.binary, args.manifests)
    totals = {"Generated": [0, 0, 0], "Named manifests": [0, 0, 0]}
    with tempfile.TemporaryDirectory(prefix="porteiro-gatekeeper") as folder:
        tests = read_tests(args.library, Path(folder))
        pool: Pool = defaultdict(list)
        for owner, name in members([test.samples for test in tests]):
            pool[name].append(owner[name])
        for test in tests:
            generated = [vary(dice.choice(test.samples), pool, dice) for _ in range(args.objects)]
            matched = [item for item in manifests if is_matched(test.constraint, item)]
            for total, objects in zip(totals.values(), [generated, matched], strict=True):
                counts = count_differences(args.binary, test, objects, Path(folder)) if objects else (0, 0)
                total[:] = [before + more for before, more in zip(total, [len(objects), *counts], strict=True)]
    rows = [
        [name, str(len(tests)), f"{judged:,}", f"{faulty:,}", f"{differing:,}", f"{1 - differing / judged:.3%}"]
        for name, (judged, faulty, differing) in totals.items()
        if judged
    ]
    print_table(["Objects", "Constraints", "Results", "With violations", "Differing", "Agreed"], rows)


if __name__ == "__main__":
    main()
