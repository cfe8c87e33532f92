"""For a strategy that plans a whole cycle at once: moves that are tried as if every budget had refilled."""

from trimtab.cluster.arrays import Mask
from trimtab.descheduling.goals import Goal
from trimtab.descheduling.landing.steering import STEER
from trimtab.descheduling.plan import Code, Refusal
from trimtab.descheduling.planner.candidate import Candidate, Terms
from trimtab.descheduling.planner.draft import Draft, Verdict
from trimtab.descheduling.workloads import return_of
from trimtab.objects.pod import Pod


class Lookahead:
    """Lives inside a trial that is never kept. A budget that allowed nothing to begin with still allows nothing."""

    def __init__(self, draft: Draft, profile: str, terms: Terms) -> None:
        self._draft, self._profile, self._terms = draft, profile, terms
        for budget in draft.validator.budgets.values():
            draft.cluster.put(budget)

    def prospects(self, pod: Pod, goal: Goal) -> Mask | Refusal:
        """The rows that the pod could be steered to if they had room, or why it must stay."""
        draft, terms, validator = self._draft, self._terms, self._draft.validator
        candidate = Candidate(pod, goal, terms)
        if refusal := draft.objection(candidate) or validator.filtered(pod, terms.pre_eviction_filters):
            return refusal
        if not return_of(pod, draft.cluster).is_scheduled:
            return Refusal(Code.NOT_REPLACED, "no controller would replace it")
        if doubt := validator.forecast.doubt(pod):
            return Refusal(Code.UNVERIFIED, f"{doubt}, so it cannot be steered")
        if pod.labels.get(STEER) == "false":
            return Refusal(Code.UNVERIFIED, f"it is labelled {STEER}: false, so it cannot be steered")
        if refusal := validator.unavoidable_outage(candidate):
            return refusal
        target = candidate.target(draft.cluster, validator.now)
        return target.hopeless() or target.good

    def try_move(self, pod: Pod, goal: Goal) -> Verdict:
        draft = self._draft
        verdict = draft.try_move([pod], goal, self._profile, self._terms, record=False)
        for budget in draft.cluster.budgets_for(pod):
            draft.cluster.put(draft.validator.budgets[budget.key])
        return verdict

    def moves_left(self, node: str | None = None) -> float:
        """What the policy's limits still allow: in all, or off one node."""
        return self._draft.limits.left(node)
