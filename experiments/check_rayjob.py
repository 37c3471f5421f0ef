"""Check deploy/rayjob.yaml against KubeRay's schema: `python experiments/check_rayjob.py CRD`.

CRD is ray-operator/config/crd/bases/ray.io_rayjobs.yaml, from the KubeRay release that you run.
"""

import sys
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft4Validator

JOB = Path(__file__).parents[1] / "deploy" / "rayjob.yaml"


def faults(job: dict[str, Any], definition: dict[str, Any]) -> list[str]:
    group, versions = definition["spec"]["group"], definition["spec"]["versions"]
    schemas = {f"{group}/{one['name']}": one["schema"]["openAPIV3Schema"] for one in versions}
    if job["kind"] != definition["spec"]["names"]["kind"] or job["apiVersion"] not in schemas:
        return [f"the schema is not that of {job['apiVersion']} {job['kind']}"]
    errors = Draft4Validator(_closed(schemas[job["apiVersion"]])).iter_errors(job)
    return [f"{error.json_path}: {error.message}" for error in errors]


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    """Kubernetes drops a field that it does not know, so here one is a fault."""
    if "items" in schema:
        return schema | {"items": _closed(schema["items"])}
    if "properties" in schema:
        properties = {name: _closed(one) for name, one in schema["properties"].items()}
        return schema | {"properties": properties, "additionalProperties": False}
    return schema


def main(path: str) -> None:
    try:
        found = faults(*(yaml.safe_load(file.read_bytes()) for file in (JOB, Path(path))))
    except (OSError, yaml.YAMLError, KeyError, TypeError) as error:
        sys.exit(f"error: {path} is not a custom resource definition ({error!r})")
    if found:
        sys.exit("\n".join(found))
    print(f"{JOB.name} fits the schema")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
