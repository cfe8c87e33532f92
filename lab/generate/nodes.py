"""Generated nodes: five pools over three zones."""

from random import Random
from typing import Any

from trimtab import testing

Manifest = dict[str, Any]
ZONES = ("zone-a", "zone-b", "zone-c")
GPU = "nvidia.com/gpu"
IMAGES = {f"registry.example/app-{n}:1.{n}": mib * 2**20 for n, mib in enumerate((15, 80, 250, 600, 1100, 2400))}

# Pool, share of the nodes, cores, GiB, taints.
_POOLS = (
    ("general", 54, 8, 32, ()),
    ("spot", 22, 4, 16, ("spot=true:PreferNoSchedule",)),
    ("large", 19, 16, 64, ()),
    ("highmem", 21, 8, 64, ()),
    ("gpu", 8, 16, 64, (f"{GPU}=present:NoSchedule",)),
)


def make_node(number: int, scale: int, random: Random) -> Manifest:
    """`scale` multiplies its size, so that a cluster with more pods a node is no fuller."""
    pool, _, cores, gib, taints = random.choices(_POOLS, [each[1] for each in _POOLS])[0]
    labels = {
        "pool": pool,
        "disk": random.choice(("ssd", "hdd")),
        "generation": str(random.randint(4, 7)),
        "kubernetes.io/os": "linux",
    }
    node = testing.node(
        f"node-{number:04}",
        cpu=f"{cores * scale * 1000 - 90}m",
        memory=f"{gib * scale * 1010}Mi",
        zone=random.choice(ZONES),
        labels=labels,
        taints=taints,
        allocatable={"ephemeral-storage": "95491281146"} | ({GPU: 4 * scale} if pool == "gpu" else {}),
    )
    node["status"]["images"] = [{"names": [name], "sizeBytes": IMAGES[name]} for name in random.sample([*IMAGES], 3)]
    return node


def drift(node: Manifest, random: Random) -> None:
    """What happens to a few nodes after their pods were placed: a taint, a cordon or a new label."""
    chance = random.random()
    if chance < 0.04:
        node["spec"].setdefault("taints", []).append({"key": "maintenance", "effect": "NoSchedule"})
    elif chance < 0.07:
        node["spec"]["unschedulable"] = True
    elif chance < 0.13:
        node["metadata"]["labels"].update(pool="highmem", disk="hdd")
