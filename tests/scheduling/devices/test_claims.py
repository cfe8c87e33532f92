"""What becomes of claims as pods come and go, and what the engine says about them."""

import pytest

from tests.scheduling.devices.manifests import (
    DRIVER,
    FROM_TEMPLATE,
    OWN,
    allocated,
    ask,
    claim,
    device,
    device_class,
    gpus,
    holder,
    replicas,
    taken,
    template,
    using,
)
from trimtab.errors import InputError
from trimtab.objects.kinds import Kind
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.devices import cel
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.versions import Version
from trimtab.testing import cluster, node, pod

BASE = [node("a"), device_class(), template()]
SERVED = device_class(extendedResourceName="example.com/gpu")


def placed(state, engine=None):
    return {each.pod.name: each.node for each in (engine or Engine()).place(state)}


def engine_with(**profile):
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return Engine(parse_scheduler_config(header | {"profiles": [profile]}), Version(36))


def test_each_pod_gets_its_own_claim_from_the_template_until_the_devices_run_out():
    state = cluster(BASE, gpus("a", 2), [pod(name, resourceClaims=FROM_TEMPLATE) for name in "xyz"])
    assert placed(state) == {"x": "a", "y": "a", "z": None}
    assert taken(state) == ["a/gpu-0", "a/gpu-1"]


def test_pods_that_share_a_claim_follow_the_first_and_the_last_one_frees_it():
    pods = [pod(name, cpu=1, **using("c")) for name in "xy"]
    state = cluster(BASE, node("b"), gpus("a", 2), gpus("b", 2), claim("c"), pods)
    (home,) = set(placed(state).values())
    state.remove("Pod", "default/x")
    assert taken(state) == [f"{home}/gpu-0"]
    state.remove("Pod", "default/y")
    assert taken(state) == []


def test_a_pod_holds_its_devices_while_it_terminates():
    state = cluster(BASE, gpus("a", 1), replicas("web", ("a", 0)))
    old = state.pods["default/web-0"]
    state.remove("Pod", old.key)
    assert (taken(state), list(state.resource_claims)) == ([], [])
    state.put(old.changed(deleted=old.created))
    assert taken(state) == ["a/gpu-0"]


def test_a_pod_that_a_watch_reports_gone_frees_nothing_until_its_claim_says_so():
    state = cluster(BASE, gpus("a", 1), replicas("web", ("a", 0)), pod("new", resourceClaims=FROM_TEMPLATE))
    state.discard("Pod", "default/web-0")
    assert placed(state) == {"new": None}


@pytest.mark.parametrize(("cpu", "lands", "holds"), [(4, "b", "b/gpu-0"), (1, None, "a/gpu-0")])
def test_an_unused_allocation_that_pins_a_pod_is_given_up_if_that_helps(cpu, lands, holds):
    nodes = node("a", cpu=1), node("b", cpu=cpu), gpus("a", 1), gpus("b", 1)
    state = cluster(nodes, device_class(), allocated(claim("c"), "a", 0), pod("new", cpu=2, **using("c")))
    assert (placed(state), taken(state)) == ({"new": lands}, [holds])


def test_explain_names_the_request_that_found_no_device():
    nodes = [
        [node(name), gpus(name, count, model=model)]
        for name, count, model in zip("abcd", (4, 1, 3, 3), "yxxx", strict=True)
    ]
    wanted = claim("c", ask(), ask(f'{OWN}.model == "x"', count=2))
    state = cluster(nodes, node("e"), device_class(), holder("old", "c", 1, 2), wanted, pod("new", **using("c")))
    document = Engine().explain(state.pods["default/new"], state).to_document()
    assert {name: each.get("details") for name, each in document["nodes"].items()} == {
        "a": ["claim c, request r1: no usable device of class gpu matches"],
        "b": ["claim c, request r1: it needs 2 devices of class gpu, and fewer usable ones match"],
        "c": ["claim c, request r1: it needs 2 devices of class gpu, and too many of those that match are taken"],
        "d": None,
        "e": ["claim c, request r0: no usable device of class gpu matches"],
    }


def test_a_running_pod_is_explained_with_its_own_devices_free():
    state = cluster(BASE, gpus("a", 1), replicas("web", ("a", 0)))
    assert Engine().explain(state.pods["default/web-0"], state).node == "a"
    assert taken(state) == ["a/gpu-0"]


@pytest.mark.parametrize(("tolerations", "lands"), [([], None), ([{"key": "hot", "operator": "Exists"}], "a")])
def test_a_tainted_device_needs_a_toleration(tolerations, lands):
    hot = device("gpu-0") | {"taints": [{"key": "hot", "effect": "NoSchedule"}, {"key": "noted", "effect": "None"}]}
    state = cluster(BASE, gpus("a", [hot]), claim("c", ask(tolerations=tolerations)), pod("new", **using("c")))
    assert placed(state) == {"new": lands}


PARTITION = device("gpu-0") | {"consumesCounters": [{"counterSet": "memory"}]}
KNOWN = [device_class(), gpus("a", 1)]


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([template()], "no devices are known"),
        ([*KNOWN], "its ResourceClaimTemplate gpu is not known"),
        ([device_class(), gpus("a", [PARTITION]), template()], "selects devices with consumesCounters"),
        ([device_class(), gpus("a", 1, where={"nodeName": ""}), template()], "no nodeName, nodeSelector or allNodes"),
        ([*KNOWN, template("gpu", ask(capacity={"requests": {"memory": "1Gi"}}))], "its claim uses capacity"),
        ([*KNOWN, template(constraints=[{"distinctAttribute": f"{DRIVER}/numa"}])], "other than matchAttribute"),
        ([*KNOWN, template() | {"apiVersion": "resource.k8s.io/v1beta1"}], "uses resource.k8s.io/v1beta1"),
        ([*KNOWN, template("gpu", ask('isURL("x")'))], "cannot be run"),
        ([*KNOWN, template("gpu", ask("!device.allowMultipleAllocations"))], "model device.allowMultipleAllocations"),
    ],
)
def test_what_is_not_known_or_not_modelled_is_doubted_and_never_allocated(objects, words):
    state = cluster(node("a"), objects, pod("new", resourceClaims=FROM_TEMPLATE))
    assert words in Engine().doubt(state.pods["default/new"], state)
    assert placed(state) == {"new": None}


def test_all_devices_in_a_later_option_is_doubted():
    state = cluster(
        KNOWN, template("gpu", [ask(), ask(allocationMode="All")]), pod("new", resourceClaims=FROM_TEMPLATE)
    )
    assert "mixes up with the first" in Engine().doubt(state.pods["default/new"], state)


def test_a_running_pod_is_doubted_only_where_something_is_missing():
    state = cluster(BASE, gpus("a", 1), replicas("web", ("a", 0)))
    running = state.pods["default/web-0"]
    assert Engine().doubt(running, state) is None
    assert "only from Kubernetes 1.34" in Engine(version=Version(33)).doubt(running, state)
    without = engine_with(plugins={"multiPoint": {"disabled": [{"name": "DynamicResources"}]}})
    assert "does not run DynamicResources" in without.doubt(running, state)
    state.remove("ResourceClaim", "default/web-0")
    assert "its ResourceClaim web-0 is not known" in Engine().doubt(running, state)


def test_without_the_cel_runtime_the_pod_is_told_what_to_install(monkeypatch):
    monkeypatch.setattr(cel, "has_runtime", lambda: False)
    unseen = device_class(selectors=[{"cel": {"expression": '"never" != "compiled"'}}])
    state = cluster(node("a"), unseen, template(), gpus("a", 1), pod("new", resourceClaims=FROM_TEMPLATE))
    assert "install trimtab[devices]" in Engine().doubt(state.pods["default/new"], state)
    assert "install trimtab[devices]" in Engine().decide(state.pods["default/new"], state).message


def extended(*more):
    nodes = node("own", allocatable={"example.com/gpu": 2}), node("a"), gpus("a", 3), node("none")
    return cluster(nodes, SERVED, [pod(name, requests={"example.com/gpu": 2}) for name in "xyz"], *more)


def test_from_1_36_devices_stand_in_for_an_extended_resource():
    state = extended()
    assert sorted(map(str, placed(state, Engine(version=Version(36))).values())) == ["None", "a", "own"]
    assert taken(state) == ["a/gpu-0", "a/gpu-1"]
    state.remove("Pod", next(iter(state.pods_on("a"))).key)
    assert taken(state) == []


@pytest.mark.parametrize(
    "engine",
    [Engine(version=Version(35)), engine_with(plugins={"multiPoint": {"disabled": [{"name": "DynamicResources"}]}})],
    ids=["1.35", "no DynamicResources"],
)
def test_otherwise_only_a_nodes_own_amount_counts(engine):
    assert placed(extended(), engine) == {"x": "own", "y": None, "z": None}


def test_a_score_that_would_count_served_devices_is_doubted():
    scoring = {"type": "MostAllocated", "resources": [{"name": "example.com/gpu", "weight": 1}]}
    engine, state = (
        engine_with(pluginConfig=[{"name": "NodeResourcesFit", "args": {"scoringStrategy": scoring}}]),
        extended(),
    )
    assert "scores example.com/gpu" in engine.doubt(state.pods["default/x"], state)


def test_a_plugin_that_asks_for_slices_gets_them_as_plain_data():
    slices = Kind("ResourceSlice", "resource.k8s.io/v1", "resourceslices", namespaced=False)
    assert cluster(gpus("a", 1), kinds=[slices]).get(slices.id, "a-1-0").body["spec"]["driver"] == DRIVER


def test_a_capacity_that_is_no_quantity_is_named():
    with pytest.raises(InputError, match=r"ResourceSlice a-1-0: spec.devices\[0\].capacity.memory: '40GB' is not"):
        cluster(gpus("a", [device("gpu-0") | {"capacity": {"memory": {"value": "40GB"}}}]))
