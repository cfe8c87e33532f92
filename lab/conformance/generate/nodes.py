"""Nodes, and the rules that pods have about them."""

from lab.conformance.generate.dice import FPGA, GPU, HUGEPAGES, PREFERRED, REQUIRED, ZONES, Dice, manifest, present
from lab.controlplane import Object
from trimtab.objects.node import BETA_ZONE, HOSTNAME, REGION, ZONE

MOST_NODES = 12
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule")
_TAINT_KEYS = ("dedicated", "spot", "flaky")
_VALUES = {ZONE: (*ZONES, ""), "rack": ("r1", "r2", "r3", "r4", ""), "disk": ("ssd", "hdd"), "cores": ("4", "16", "x")}
_IMAGE_MEGABYTES = {
    "registry.example/app:1": 300,
    "registry.example/big:2": 2500,
    "registry.example:5000/tool:latest": 90,
    "plain:latest": 700,
    "rare:3": 30,
}


def node(dice: Dice, name: str, untidy: float) -> Object:
    """`untidy` is the chance of each oddity: a missing label, a taint, a resource of which there is none."""
    zone = dice.choice(ZONES)
    labels = {
        HOSTNAME: dice.pick(None, "shared") if dice.chance(untidy / 2) else name,
        ZONE: dice.pick(None, None, "") if dice.chance(untidy) else zone,
        BETA_ZONE: dice.maybe(0.2, zone),
        "topology.ebs.csi.aws.com/zone": dice.maybe(0.8, zone),
        REGION: dice.maybe(0.6, "north"),
        **{key: dice.maybe(0.85, dice.choice(_VALUES[key])) for key in ("rack", "disk", "cores")},
    }
    taints = [
        {"key": key, "value": dice.pick("", "x", "y"), "effect": dice.choice(_EFFECTS)}
        for key in _TAINT_KEYS
        if dice.chance(untidy)
    ]
    images = [
        {"names": [image, f"mirror.example/{megabytes}"], "sizeBytes": megabytes * 1_000_003}
        for image, megabytes in _IMAGE_MEGABYTES.items()
        if dice.chance(0.4)
    ]
    allocatable = _allocatable(dice, untidy)
    return manifest(
        "v1",
        "Node",
        name,
        metadata={"labels": present(labels)},
        spec={"taints": taints, "unschedulable": dice.chance(untidy / 2)},
        status={"allocatable": allocatable, "capacity": allocatable, "images": images},
    )


def _allocatable(dice: Dice, untidy: float) -> Object:
    amounts = {
        "cpu": dice.pick("2", "3920m", "4", "8"),
        "memory": dice.pick("4Gi", "7901234Ki", "8Gi", "16G"),
        "pods": dice.pick("110", "110", "110", "8", "5"),
        "ephemeral-storage": dice.maybe(0.85, dice.pick("10Gi", "50G")),
        GPU: dice.maybe(0.6, dice.pick("0", "2", "4", "8")),
        FPGA: dice.maybe(0.4, "3"),
        HUGEPAGES: dice.maybe(0.6, dice.pick("0", "512Mi", "1Gi")),
    }
    if dice.chance(untidy / 2):
        amounts[dice.pick("cpu", "memory", "pods")] = dice.pick("0", None)
    return present(amounts)


def toleration(dice: Dice) -> Object:
    effect = dice.maybe(0.5, dice.choice(_EFFECTS))
    if dice.chance(0.6):
        key = dice.pick(*_TAINT_KEYS, None, "node.kubernetes.io/unschedulable")
        return present({"key": key, "operator": "Exists", "effect": effect})
    value, operator = dice.pick(None, "x", "y"), dice.pick(None, "Equal")
    return present({"key": dice.choice(_TAINT_KEYS), "operator": operator, "value": value, "effect": effect})


def node_selector(dice: Dice) -> Object:
    return {key: dice.choice(_VALUES[key]) for key in dice.some(list(_VALUES), 1, dice.pick(1, 1, 2))}


def node_affinity(dice: Dice) -> Object:
    required = {"nodeSelectorTerms": dice.several(lambda: node_term(dice), 3)}
    preferred = dice.several(lambda: {"weight": dice.randint(1, 100), "preference": node_term(dice)}, 4)
    return dice.pick({REQUIRED: required}, {PREFERRED: preferred}, {REQUIRED: required, PREFERRED: preferred})


def node_term(dice: Dice) -> Object:
    expressions = {"matchExpressions": dice.several(lambda: _expression(dice))}
    if dice.chance(0.75):
        return expressions
    fields = {"matchFields": dice.several(lambda: _field(dice))}
    return dice.pick({}, fields, fields, fields, expressions | fields)


def _expression(dice: Dice) -> Object:
    key, operator = dice.choice(list(_VALUES)), dice.pick("In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    if operator in ("Gt", "Lt"):
        return {"key": "cores", "operator": operator, "values": [dice.pick("3", "4", "08", "16", "20")]}
    values = dice.some(_VALUES[key], 1, 3) if operator in ("In", "NotIn") else None
    return present({"key": key, "operator": operator, "values": values})


def _field(dice: Dice) -> Object:
    name = f"n{dice.randrange(MOST_NODES)}"
    return {"key": "metadata.name", "operator": dice.pick("In", "In", "NotIn"), "values": [name]}
