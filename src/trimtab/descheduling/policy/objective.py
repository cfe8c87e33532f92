"""What a policy should be judged by. Full nodes are disorder to one that spreads, and the point of one that packs."""

from typing import NamedTuple

from trimtab.cluster.state import Cluster
from trimtab.descheduling.measures.disorder import Disorder, measure
from trimtab.descheduling.measures.price import PriceRule, Spending, spending
from trimtab.descheduling.policy.reading import Policy
from trimtab.descheduling.strategies.consolidate import Consolidate
from trimtab.descheduling.strategies.high_utilization import HighNodeUtilization
from trimtab.descheduling.strategies.low_utilization import LowNodeUtilization


class Objective(NamedTuple):
    packs: bool
    prices: tuple[PriceRule, ...]

    @classmethod
    def of(cls, policy: Policy) -> "Objective":
        enabled = [each for profile in policy.profiles for each in profile.balance]
        packs = any(issubclass(each.plugin, Consolidate | HighNodeUtilization) for each in enabled)
        spreads = any(issubclass(each.plugin, LowNodeUtilization) for each in enabled)
        prices = next((each.args.prices for each in enabled if issubclass(each.plugin, Consolidate)), ())
        return cls(packs and not spreads, prices)

    def disorder(self, cluster: Cluster) -> Disorder:
        return measure(cluster, packing=self.packs)

    def spending(self, cluster: Cluster) -> Spending:
        return spending(cluster, self.prices)
