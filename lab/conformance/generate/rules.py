"""Labels of pods, and the rules that select by them: affinity, anti-affinity and topology spread."""

from lab.conformance.generate.dice import APPS, NAMESPACES, PREFERRED, REQUIRED, TOPOLOGIES, Dice, present
from lab.controlplane import Object

_VALUES = {"app": APPS, "tier": ("front", "back", "")}


def labels(dice: Dice) -> Object:
    chosen = {"tier": dice.maybe(0.6, dice.choice(_VALUES["tier"])), "revision": dice.maybe(0.6, dice.pick("1", "2"))}
    return {} if dice.chance(0.06) else present({"app": dice.choice(APPS)} | chosen)


def selector(dice: Dice, own: Object) -> Object | None:
    """Most often it selects the pods that are like its `own`."""
    if dice.chance(0.1):
        return dice.pick(None, {})
    if dice.chance(0.7):
        return {"matchLabels": {"app": own["app"] if "app" in own and dice.chance(0.7) else dice.choice(APPS)}}
    return {"matchExpressions": dice.several(lambda: _expression(dice))}


def _expression(dice: Dice) -> Object:
    key, operator = dice.choice(list(_VALUES)), dice.pick("In", "In", "NotIn", "Exists", "DoesNotExist")
    values = dice.some(_VALUES[key]) if operator in ("In", "NotIn") else None
    return present({"key": key, "operator": operator, "values": values})


def pod_affinity(dice: Dice, own: Object, hard: float) -> Object:
    if dice.chance(hard):
        return {REQUIRED: dice.several(lambda: _term(dice, own))}
    return {PREFERRED: dice.several(lambda: {"weight": dice.randint(1, 100), "podAffinityTerm": _term(dice, own)}, 3)}


def _term(dice: Dice, own: Object) -> Object:
    chosen = selector(dice, own)
    by_team = {"matchLabels": {"team": dice.pick("one", "two")}}
    teamless = {"matchExpressions": [{"key": "team", "operator": "DoesNotExist"}]}
    term = {
        "topologyKey": dice.choice(TOPOLOGIES),
        "labelSelector": chosen,
        "namespaces": dice.maybe(0.2, dice.some(sorted({*NAMESPACES, "absent"}))),
        "namespaceSelector": dice.maybe(0.25, dice.pick({}, by_team, by_team, teamless)),
        dice.pick("matchLabelKeys", "mismatchLabelKeys"): dice.maybe(0.15 * (chosen is not None), ["revision"]),
    }
    return present(term)


def spread(dice: Dice, own: Object | None) -> list[Object]:
    """With no `own` labels, the constraints are a profile's defaults, which have no selector."""
    pairs = dice.several(lambda: (dice.choice(TOPOLOGIES), dice.pick("DoNotSchedule", "ScheduleAnyway")), 4)
    return [_constraint(dice, key, action, own) for key, action in dict.fromkeys(pairs)]


def _constraint(dice: Dice, key: str, action: str, own: Object | None) -> Object:
    chosen = None if own is None else selector(dice, own)
    constraint = {
        "topologyKey": key,
        "whenUnsatisfiable": action,
        "maxSkew": dice.pick(1, 1, 1, 2, 4),
        "labelSelector": chosen,
        "minDomains": dice.maybe(0.3 * (action == "DoNotSchedule"), dice.pick(2, 3, 4, 20)),
        "nodeAffinityPolicy": dice.pick(None, "Honor", "Ignore"),
        "nodeTaintsPolicy": dice.pick(None, "Honor", "Ignore"),
        "matchLabelKeys": dice.maybe(0.25 * (chosen is not None or own is None), ["revision"]),
    }
    return present(constraint)
