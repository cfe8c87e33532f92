"""Upstream looks at neither owners, budgets nor landings."""

from trimtab.descheduling.harm.availability import outage_of
from trimtab.descheduling.landing.prediction import Landing
from trimtab.descheduling.landing.replacement import renew
from trimtab.descheduling.plan import Confidence, Method, Refusal
from trimtab.descheduling.planner.candidate import Candidate
from trimtab.descheduling.planner.validator import Validator
from trimtab.descheduling.workloads import return_of
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Placement


class Blind(Validator):
    def place_pending(self) -> list[Placement]:
        return []

    def importance(self, pod: Pod) -> int:
        return 0

    def objection(self, candidate: Candidate) -> Refusal | None:
        return None

    def carry_out(self, candidate: Candidate) -> Landing | Refusal:
        pod, cluster = candidate.pod, self.cluster
        if refusal := self.filtered(pod, candidate.terms.pre_eviction_filters):
            return refusal
        scheduled = return_of(pod, cluster).is_scheduled
        harm = str(outage_of(pod, cluster) or "")
        cluster.remove("Pod", pod.key)
        if scheduled:  # it takes no room, as in upstream's dry run, but minReplicas counts it
            cluster.put(renew(pod, cluster, self.now))
        return Landing(
            None, Confidence.UNVERIFIED, scheduled, method=Method.EVICT if scheduled else Method.DELETE, harm=harm
        )
