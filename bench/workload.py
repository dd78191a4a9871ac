"""Requests, policies and manifests that are made from the files in this folder."""

from __future__ import annotations

import copy
import json
import re
from pathlib import Path
from typing import Any

from measure import BENCH

Json = dict[str, Any]
OBJECTS_A_FILE = 20


def review(name: str) -> Json:
    return dict(json.loads((BENCH / name).read_text()))


def tenfold_pod() -> str:
    """pod.json with more containers, until the object is ten times the size."""
    large = review("pod.json")
    pod = large["request"]["object"]
    size, containers = len(json.dumps(pod)), pod["spec"]["containers"]
    owned = pod["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]["f:containers"]
    while len(json.dumps(pod)) < 10 * size:
        name = f"app-{len(containers)}"
        containers.append({**containers[0], "name": name})
        owned[f'k:{{"name":"{name}"}}'] = owned['k:{"name":"app"}']
    return json.dumps(large, separators=(",", ":"))


def policy_messages() -> list[str]:
    """Those of the ten policies."""
    return re.findall(r"(?m)^ +message: (.+)$", (BENCH / "policies.yaml").read_text())


def numbered(policies: str, number: int) -> str:
    return re.sub(r"(?m)^(  (?:name|policyName): \S+)$", rf"\1-{number}", policies)


def namespace_selector(name: str) -> Json:
    return {"matchLabels": {"kubernetes.io/metadata.name": name}}


def in_namespace(policies: str, name: str) -> str:
    selection = json.dumps({"namespaceSelector": namespace_selector(name)})
    return re.sub(r"(?m)^  policyName: .*$", rf"\g<0>\n  matchResources: {selection}", policies)


def unrelated_policies(count: int) -> str:
    """Copies of the ten policies, for other kinds: half built in, half custom."""
    ten = (BENCH / "policies.yaml").read_text()
    copies = []
    for number in range(count // 10):
        text = numbered(ten, number)
        first, second = ("configmaps", "daemonsets") if number % 2 else (f"widgets{number}", f"gadgets{number}")
        copies.append(text.replace("[pods]", f"[{first}]").replace("[deployments]", f"[{second}]"))
    return "".join(copies)


def other_teams_policies(count: int) -> str:
    """Copies of the ten policies, each ten bound to a namespace of its own."""
    ten = (BENCH / "policies.yaml").read_text()
    return "".join(in_namespace(numbered(ten, number), f"team-{number}") for number in range(count // 10))


def as_written(name: str) -> Json:
    """A review's object, without what the API server added to it."""
    manifest: Json = review(name)["request"]["object"]
    manifest.pop("status", None)
    kept = ("name", "namespace", "labels", "annotations")
    manifest["metadata"] = {key: value for key, value in manifest["metadata"].items() if key in kept}
    manifest["metadata"].get("annotations", {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
    return manifest


def application() -> list[Json]:
    """Five objects, two of which the policies match."""
    deployment = as_written("deployment-update.json")
    metadata, selector = deployment["metadata"], deployment["spec"]["selector"]["matchLabels"]
    backend = {"service": {"name": "checkout", "port": {"name": "http"}}}
    rule = {"host": "shop.example.com", "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
    ports = [{"name": "http", "port": 80, "targetPort": "http"}]
    settings = {f"SETTING_{number}": f"value-{number}" for number in range(12)}
    # Text of several lines takes the full YAML parser, not the quick reader.
    settings["app.ini"] = "".join(f"option_{number} = {number}\n" for number in range(20))
    return [
        deployment,
        as_written("pod.json"),
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": selector, "ports": ports}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": settings},
        {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": {"rules": [rule]}},
    ]


def to_yaml(value: Any, indent: str = "") -> str:
    """Block style, as people write it."""
    if isinstance(value, dict) and value:
        lines = []
        for key, member in value.items():
            nested = isinstance(member, (dict, list)) and bool(member)
            lines.append(f"{key}:\n{indent}  " if nested else f"{key}: ")
            lines.append(to_yaml(member, indent + "  ") + f"\n{indent}")
        return "".join(lines).rstrip()
    if isinstance(value, list) and value:
        return f"\n{indent}".join(f"- {to_yaml(item, indent + '  ')}" for item in value)
    is_plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z/][\w./-]*", value) and value not in ("true", "false")
    return str(value) if is_plain else json.dumps(value)


def write_manifests(folder: Path, count: int) -> None:
    texts = []
    for manifest in application():
        named = copy.deepcopy(manifest)
        named["metadata"]["name"] = "NAME"
        texts.append(f"---\n{to_yaml(named)}\n")
    folder.mkdir()
    for first in range(0, count, OBJECTS_A_FILE):
        numbers = range(first, min(first + OBJECTS_A_FILE, count))
        documents = (texts[number % len(texts)].replace("name: NAME", f"name: app-{number}", 1) for number in numbers)
        (folder / f"{first:06}.yaml").write_text("".join(documents))
