"""Upstream counts only the duplicates that it may evict, and takes all that a node has above its share."""

from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.strategies.duplicates import RemoveDuplicates, evener, fair_share


class Duplicates(RemoveDuplicates):
    def balance(self, planner: Planner) -> None:
        for by_node in self.families(pod for pod in planner.pods() if not planner.protection(pod, pre_eviction=True)):
            extra = [pod for pods in by_node.values() for pod in pods[1:]]
            if extra and (fair := fair_share(len(extra) + len(by_node), extra, planner)):
                for pods in by_node.values():
                    for pod in pods[fair:]:
                        planner.try_move(pod, evener(len(pods), fair, self.measure))
