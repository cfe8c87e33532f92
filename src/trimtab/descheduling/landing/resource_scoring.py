"""Does the scheduler pack, or spread?"""

from typing import NamedTuple

from trimtab.scheduling.config import ProfileConfig
from trimtab.scheduling.plugins.node_resources_fit import NodeResourcesFit, ScoringStrategy

FIT = NodeResourcesFit.name


class ResourceScoring(NamedTuple):
    scoring: str = ""  # as the configuration spells it; empty if resources are not scored
    slope: int = 0  # how much better a full node scores than an empty one

    @property
    def packs(self) -> bool:
        return self.slope > 0

    @property
    def spreads(self) -> bool:
        return self.slope < 0

    @property
    def may_reward_load(self) -> bool:
        """Even a falling ratio may: its average leaves out a resource whose score has reached 0."""
        return self.scoring not in ("", "LeastAllocated")


def resource_scoring(profile: ProfileConfig) -> ResourceScoring:
    if FIT not in profile.weights:
        return ResourceScoring()
    scoring = getattr(profile.args.get(FIT), "scoring_strategy", ScoringStrategy())
    if scoring.type == "RequestedToCapacityRatio" and (ratio := scoring.requested_to_capacity_ratio):
        return ResourceScoring(scoring.type, ratio.score(100) - ratio.score(0))
    return ResourceScoring(scoring.type, 100 if scoring.type == "MostAllocated" else -100)
