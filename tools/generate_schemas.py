#!/usr/bin/env python3
"""Write crates/kubernetes/data/builtin-schemas.tsv from Kubernetes' OpenAPI.

    tools/generate_schemas.py 1.34=DOCUMENT 1.30=DOCUMENT 1.31=DOCUMENT...

A DOCUMENT is an API server's /openapi/v2, Kubernetes' swagger.json, or a _definitions.json of kubernetes-validate.
Give one for each supported version, and the default version first: where they differ in a field's type, it decides.
Only the definitions that the built-in kinds of catalog.tsv reach are kept, and of those only the structure.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]
DATA = Path(__file__).resolve().parent.parent / "crates" / "kubernetes" / "data"
VERSIONS = "x-porteiro-versions"
KEPT = [VERSIONS, "format", "x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-map-type"]
ANYTHING: Json = {"x-kubernetes-preserve-unknown-fields": True}

# Types that decode themselves, which OpenAPI describes loosely or not at all.
SPECIAL: dict[str, Json] = {
    "api.resource.Quantity": {"type": "quantity"},
    "util.intstr.IntOrString": {"x-kubernetes-int-or-string": True, "format": "int32"},
    "pkg.runtime.RawExtension": ANYTHING,
    "meta.v1.FieldsV1": ANYTHING,
    "apiextensions.v1.JSON": ANYTHING,
    "apiextensions.v1.JSONSchemaPropsOrArray": {"$like": "apiextensions.v1.JSONSchemaProps"},
    "apiextensions.v1.JSONSchemaPropsOrBool": {"$like": "apiextensions.v1.JSONSchemaProps"},
    "apiextensions.v1.JSONSchemaPropsOrStringArray": ANYTHING,
}


def short_name(name: str) -> str:
    """io.k8s.api.core.v1.Pod is core.v1.Pod."""
    return ".".join(name.rsplit("/", 1)[-1].split(".")[-3:])


def read_definitions(path: str) -> Json:
    document = json.loads(Path(path).read_text())
    return {short_name(name): schema for name, schema in (document.get("definitions") or document["$defs"]).items()}


def unite(versions: dict[int, Json]) -> Json:
    """The definitions of all versions, each with every field that it has had, and when."""
    default = next(iter(versions))
    united: Json = {}
    for name in {name for definitions in versions.values() for name in definitions}:
        sources = {minor: definitions[name] for minor, definitions in versions.items() if name in definitions}
        schema = dict(sources.get(default) or sources[max(sources)])
        minors: dict[str, list[int]] = {}
        for minor, source in sources.items():
            for field, described in source.get("properties", {}).items():
                schema["properties"] = {field: described} | schema.get("properties", {})
                minors.setdefault(field, []).append(minor)
        if ranges := {field: [min(some), max(some)] for field, some in minors.items() if len(some) < len(sources)}:
            schema[VERSIONS] = ranges
        # OpenAPI calls too much required, and only the default version's claims have been compared with a server.
        always = [set(source.get("required", [])) for source in sources.values()] if default in sources else [set()]
        schema["required"] = [field for field in schema.get("required", []) if all(field in some for some in always)]
        united[name] = schema
    return united


def reduce(schema: Json) -> Json:
    """The structure of one schema, with references by short name."""
    if reference := schema.get("$ref") or schema.get("allOf", [{}])[0].get("$ref"):
        return {"$ref": short_name(reference)}
    kind = schema.get("type")
    # kubernetes-validate writes an optional string as ["string", "null"].
    reduced: Json = {"type": kind[0] if isinstance(kind, list) else kind}
    reduced |= {key: schema[key] for key in KEPT if key in schema}
    reduced |= {key: reduce(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if "properties" in schema:
        reduced["properties"] = {name: reduce(field) for name, field in schema["properties"].items()}
    if reduced.get("x-kubernetes-list-type") == "atomic":
        del reduced["x-kubernetes-list-type"]
    return reduced


def define(name: str, definitions: Json, corrections: Json) -> Json:
    if like := SPECIAL.get(name, {}).get("$like"):
        # The object form is checked; the other form (a list, a boolean) passes.
        return {key: value for key, value in define(like, definitions, corrections).items() if key != "type"}
    if name in SPECIAL:
        return SPECIAL[name]
    source, fixes = definitions[name], corrections.get(name, {})
    schema = reduce(source)
    if not re.search("(Status|Condition)$", name):
        required = [field for field in source.get("required", []) if field not in fixes.get("optional", [])]
        schema |= {"required": required} if required else {}
    for field, values in fixes.get("enums", {}).items():
        target = schema["properties"][field]
        target.get("items", target)["enum"] = values
    for field, value in fixes.get("keyDefaults", {}).items():
        schema["properties"][field]["default"] = value
    return schema


def main() -> None:
    documents = re.findall(r"^1\.(\d+)=(.+)$", "\n".join(sys.argv[1:]), re.MULTILINE)
    if not documents or len(documents) < len(sys.argv) - 1:
        sys.exit(__doc__)
    definitions = unite({int(minor): read_definitions(path) for minor, path in documents})
    corrections = json.loads((DATA / "builtin-corrections.json").read_text())
    shapes = [line.split("\t")[-1] for line in (DATA / "catalog.tsv").read_text().splitlines()]
    wanted = [shape for shape in shapes if not shape.startswith("{")]
    lines: dict[str, str] = {}
    while wanted:
        name = wanted.pop()
        if name not in definitions:
            sys.exit(f"no document defines {name}; check its name in catalog.tsv")
        if name not in lines:
            lines[name] = json.dumps(define(name, definitions, corrections), separators=(",", ":"), sort_keys=True)
            wanted += re.findall(r'"\$ref":"([^"]+)"', lines[name])
    (DATA / "builtin-schemas.tsv").write_text("".join(f"{name}\t{lines[name]}\n" for name in sorted(lines)))
    print(f"{len(lines)} definitions")


if __name__ == "__main__":
    main()
