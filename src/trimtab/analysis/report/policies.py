"""The policies that a report tries, and offers."""

from enum import StrEnum
from typing import Any

from trimtab.descheduling.harm.data import MESH_VOLUMES
from trimtab.descheduling.policy.reading import Policy, parse_policy


class Offer(StrEnum):
    SPREAD = "spread"
    PACK = "pack"

    def document(self) -> dict[str, Any]:
        if self is Offer.SPREAD:
            name, args = "RemoveSinglePointsOfFailure", {}
        else:
            name = "Consolidate"
            args = {"thresholds": {"cpu": 70, "memory": 70}, "targetThresholds": {"cpu": 90, "memory": 90}}
        config = [
            {"name": "DefaultEvictor", "args": {"scratchVolumes": list(MESH_VOLUMES)}},
            {"name": name, "args": args},
        ]
        profile = {"name": str(self), "pluginConfig": config, "plugins": {"balance": {"enabled": [name]}}}
        return {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}

    def policy(self) -> Policy:
        return parse_policy(self.document())

    @property
    def advice(self) -> str:
        return (
            "See the moves, and make them with `descheduler` in place of `plan`:\n"
            f"trimtab report --print-policy {self} > {self}.yaml\ntrimtab plan --steer --policy-config-file {self}.yaml"
        )
