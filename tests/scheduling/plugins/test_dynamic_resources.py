from tests.scheduling.devices.manifests import (
    DRIVER,
    OWN,
    allocated,
    ask,
    claim,
    device,
    device_class,
    gpus,
    holder,
    using,
)
from tests.scheduling.plugins.rows import HOSTNAME, ZONE, Row, expression, new, table
from trimtab.testing import node, pod

NODES = [node("a")]


@table(
    Row(
        "it remarks on every pod that fits nowhere",
        NODES,
        new(cpu=5),
        says="cpu. no new claims to deallocate, preemption: 0/1",
    ),
    Row("not on 1.33", NODES, new(cpu=5), says="cpu. preemption: 0/1", version="1.33.4"),
    Row(
        "after an earlier pre-filter's refusal it ends the message",
        NODES,
        new(claims=["data"]),
        says='"data" not found. not found',
    ),
    Row(
        "without it, preemption has its say",
        NODES,
        new(claims=["data"]),
        plugins={"multiPoint": {"disabled": [{"name": "DynamicResources"}]}},
        says='"data" not found. preemption: 0/1',
    ),
)
def test_dynamic_resources(check, row):
    check("DynamicResources", row)


TWO = [node("a"), node("b"), device_class()]
MODELS = [*TWO, gpus("a", 2, model="a100"), gpus("b", 1, model="t4")]
A100, T4 = f'{OWN}.model == "a100"', f'{OWN}.model == "t4"'
NUMA = [device(f"gpu-{n}", numa=n % 2) for n in range(3)]
SAME_NUMA = [{"matchAttribute": f"{DRIVER}/numa"}]
ALL = ask(allocationMode="All")
NEW = new(**using("c"))
HALF_PUBLISHED = [*TWO, gpus("a", 1, slices=2), gpus("b", 1), claim("c")]
LISTED_TWICE = [node("a"), device_class(), gpus("a", 1, slices=2), gpus("a", 1, slices=2, part=1), claim("c")]
PRIORITIZED = [*MODELS, claim("c", [ask(T4, count=2), ask(A100), ask()])]
IN_ZONE = {"nodeSelector": {"nodeSelectorTerms": [{"matchExpressions": [expression(ZONE, "In", "x")]}]}}
BY_CLASS = "deviceclass.resource.kubernetes.io/gpu"


@table(
    Row("a selector picks the node", [*MODELS, claim("c", ask(T4))], NEW, fits="b"),
    Row("a count needs so many on one node", [*MODELS, claim("c", ask(count=2))], NEW, fits="a"),
    Row(
        "with too few the pod is still not schedulable",
        [*MODELS, claim("c", ask(count=3))],
        NEW,
        says="2 cannot allocate all claims. still not schedulable, preemption: 0/2",
    ),
    Row("two claims do not share a device", [*MODELS, claim("c"), claim("d")], new(**using("c", "d")), fits="a"),
    Row("a taken device is not given again", [*MODELS, holder("old", "b", 0), claim("c")], NEW, fits="a"),
    Row(
        "nobody is preempted for a device",
        [*MODELS, holder("old", "b", 0), claim("c", ask(T4))],
        new(priority=100, **using("c")),
        says="2 Preemption is not helpful",
    ),
    Row(
        "nor does a victim's device count as free",
        [*MODELS, holder("old", "b", 0, cpu=4), claim("c", ask(T4))],
        new(cpu=1, priority=100, **using("c")),
        says="preemption: 0/2 nodes are available: 1 Preemption is not helpful for scheduling, 1 cannot allocate",
    ),
    Row(
        "a pod with a claim preempts for CPU",
        [*MODELS, pod("old", on="b", cpu=4), claim("c", ask(T4))],
        new(cpu=1, priority=100, **using("c")),
        preempts="b: old",
    ),
    Row("All needs every match to be free", [*MODELS, holder("old", "a", 0), claim("c", ALL)], NEW, fits="b"),
    Row(
        "All under a constraint is an error if any choice of earlier devices leaves the first one free",
        [*TWO, gpus("a", 2), claim("c", ask(), ALL, constraints=[SAME_NUMA[0] | {"requests": ["r1"]}])],
        NEW,
        says="cannot add device gpu.example.com/a/gpu-0 because a claim constraint would not be satisfied",
    ),
    Row("All needs at least one", [*TWO, gpus("a", 1), claim("c", ALL)], NEW, fits="a"),
    Row(
        "a constraint wants equal attributes",
        [*TWO, gpus("a", NUMA), gpus("b", NUMA[:2]), claim("c", ask(), ask(), constraints=SAME_NUMA)],
        NEW,
        fits="a",
    ),
    Row(
        "only a pool's newest generation counts",
        [*MODELS, gpus("a", 1, generation=2), claim("c", ask(count=2))],
        NEW,
        fits="",
    ),
    Row(
        "a slice reaches the nodes of its selector",
        [node("a", zone="x"), node("b"), device_class(), gpus("rack", 1, where=IN_ZONE), claim("c")],
        NEW,
        fits="a",
    ),
    Row("a shared claim draws the pod to its devices", [*MODELS, holder("c", "b", 0)], NEW, fits="b"),
    Row(
        "a claim that nobody uses is freed when it keeps the pod from every node",
        [*MODELS, allocated(claim("c"), "b", 0)],
        new(nodeSelector={HOSTNAME: "a"}, **using("c")),
        says="1 resourceclaim not available on the node. deallocation of ResourceClaim completed",
    ),
    Row(
        "one that another pod uses is not",
        [*MODELS, holder("c", "b", 0)],
        new(nodeSelector={HOSTNAME: "a"}, **using("c")),
        says="1 resourceclaim not available on the node. still not schedulable",
    ),
    Row(
        "a class must exist",
        [*MODELS, claim("c", ask(deviceClassName="tpu"))],
        NEW,
        says="request r0: device class tpu does not exist. no new claims to deallocate",
    ),
    Row(
        "an expression that fails on one node fails the pod on all",
        [*TWO, gpus("a", 1, model="a100"), gpus("b", 1), claim("c", ask(A100))],
        NEW,
        says="claim default/c: selector #0: CEL runtime error: no such key: model.",
    ),
    Row(
        "but not on a node that an earlier filter removed",
        [*TWO, gpus("a", 1, model="a100"), gpus("b", 1), claim("c", ask(A100))],
        new(nodeSelector={HOSTNAME: "a"}, **using("c")),
        fits="a",
    ),
    Row(
        "a claim has at most 32 devices",
        [*MODELS, claim("c", ask(count=33))],
        NEW,
        says="exceeds the claim limit of 32",
    ),
    Row("a pool that lacks slices is used", HALF_PUBLISHED, NEW, fits="a b"),
    Row("not on 1.35", HALF_PUBLISHED, NEW, fits="b", version="1.35.4"),
    Row("nor for All", [*HALF_PUBLISHED[:-1], claim("c", ALL)], NEW, says="is currently being updated"),
    Row("a device listed twice is an error", LISTED_TWICE, NEW, says="pool a is invalid: duplicate device name gpu-0"),
    Row(
        "on 1.35, only the node's",
        LISTED_TWICE,
        NEW,
        says="1 invalid resource pools were encountered",
        version="1.35.4",
    ),
    Row("any option of a prioritized list will do", PRIORITIZED, NEW, fits="a b", scores={}),
    Row("1.35 prefers the earlier option", PRIORITIZED, NEW, scores={"a": 200, "b": 170}, version="1.35.4"),
    Row("and scores 0 for other pods", MODELS, new(), scores={"a": 0, "b": 0}, version="1.35.4"),
    Row("a class is no extended resource on 1.35", MODELS, new(requests={BY_CLASS: 2}), fits="", version="1.35.4"),
    Row("it is on 1.36", MODELS, new(requests={BY_CLASS: 2}), fits="a", version="1.36.2"),
    Row(
        "a node's own amount comes first",
        [*MODELS, node("c", allocatable={BY_CLASS: 1}), gpus("c", 4)],
        new(requests={BY_CLASS: 3}),
        says=f"1 Insufficient {BY_CLASS}, 2 cannot allocate all claims. still not schedulable",
        version="1.36.2",
    ),
)
def test_claims(check, row):
    check("DynamicResources", row)
