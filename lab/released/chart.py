"""The chart: the values that its schema takes, and what it makes of the release's own."""

import json
from pathlib import Path
from typing import Any

import yaml

from lab.chart.helm import Helm
from lab.released.facts import Facts

_OPTIONAL = ("scheduler", "sentinel", "ui", "serviceMonitor", "prometheusRule", "dashboards")


def chart(record: Path, helm: Helm, folder: Path) -> Facts:
    schema = json.loads((folder / "values.schema.json").read_text())
    yield from _takes("values", schema, schema)
    defaults = yaml.safe_load((record / "inputs/values.yaml").read_text())
    everything = defaults | {name: defaults[name] | {"enabled": True} for name in _OPTIONAL} | {"replicas": 2}
    for title, chosen in (("everything", everything), ("a schedule", defaults | {"schedule": "0 3 * * *"})):
        for made in filter(None, yaml.safe_load_all(helm.run("template", "trimtab", folder, values=chosen))):
            name = f"with {title}: {made['kind']} {made['metadata']['name']}"
            yield name
            if made["kind"] == "Deployment":  # an upgrade cannot change a selector
                yield f"{name} selects {sorted(made['spec']['selector']['matchLabels'].items())}"
            for group in made["spec"]["groups"] if made["kind"] == "PrometheusRule" else ():
                yield from (f"{name} has {rule.get('alert') or rule['record']}" for rule in group["rules"])


def _takes(path: str, rule: dict[str, Any], schema: dict[str, Any]) -> Facts:
    if reference := rule.get("$ref"):
        rule = schema
        for step in reference.split("/")[1:]:
            rule = rule[step]
        yield from _takes(path, rule, schema)
        return
    types = rule.get("type", [])
    yield path
    yield from (f"{path}: {name}" for name in ([types] if isinstance(types, str) else types))
    yield from (f"{path} may be {choice!r}" for choice in rule.get("enum", ()))
    for name, inner in rule.get("properties", {}).items():
        yield from _takes(f"{path}.{name}", inner, schema)
    if "items" in rule:
        yield from _takes(f"{path}[]", rule["items"], schema)
