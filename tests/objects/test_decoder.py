import pytest

from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder
from trimtab.objects.kinds import Kind
from trimtab.testing import node, pod, workload

MIB = 2**20


def requesting(name="main", restart=None, **requests):
    return {"name": name, "resources": {"requests": requests}, "restartPolicy": restart}


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        pytest.param({"containers": [requesting(cpu="1"), requesting("b", cpu="250m")]}, 1250, id="containers add up"),
        pytest.param({"cpu": 1, "initContainers": [requesting("i", cpu="3")]}, 3000, id="a larger init container wins"),
        pytest.param(
            {"cpu": 1, "initContainers": [requesting("s", "Always", cpu="1"), requesting("i", cpu="3")]},
            4000,
            id="an init container runs beside earlier sidecars",
        ),
        pytest.param(
            {"cpu": 1, "initContainers": [requesting("i", cpu="3"), requesting("s", "Always", cpu="1")]},
            3000,
            id="but not beside later ones",
        ),
        pytest.param({"cpu": 1, "overhead": {"cpu": "100m"}}, 1100, id="overhead is added"),
        pytest.param({"cpu": 1, "resources": {"requests": {"cpu": "2"}}}, 2000, id="the pod level replaces the sum"),
        pytest.param(
            {"containers": [{"resources": {"limits": {"cpu": 2}}}]}, 2000, id="a request defaults to its limit"
        ),
    ],
)
def test_requests(spec, cpu):
    assert Decoder().convert(pod("p", **spec)).requests.wanted["cpu"] == cpu


def test_scoring_assumes_requests_only_where_none_are_written():
    requests = Decoder().convert(pod("p", cpu=0)).requests
    assert requests.held == {"pods": 1, "cpu": 0}
    assert requests.held_for_scoring == {"pods": 1, "cpu": 0, "memory": 200 * MIB}


@pytest.mark.parametrize(("reason", "held"), [("Deferred", 3000), ("Infeasible", 2000)])
def test_a_resize_holds_the_larger_amount_unless_it_is_infeasible(reason, held):
    manifest = pod("p", on="a", cpu=3)
    manifest["status"]["conditions"].append({"type": "PodResizePending", "status": "True", "reason": reason})
    manifest["status"]["containerStatuses"] = [requesting(cpu="2")]
    decoded = Decoder().convert(manifest)
    assert decoded.requests.held["cpu"] == held
    assert decoded.renewed("q", "q", None).requests.held["cpu"] == 3000


def test_replicas_share_their_parts():
    first, second = map(Decoder().convert, workload("web", ["a", "b"], cpu=1, nodeSelector={"disk": "ssd"})[1:])
    assert first.labels is second.labels
    assert first.containers is second.containers
    assert first.node_rules is second.node_rules


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (
            pod("p", cpu="1 core"),
            "Pod default/p: spec.containers[0].resources.requests.cpu: '1 core' is not a quantity",
        ),
        (pod("p", cpu=-1), "spec.containers[0].resources.requests.cpu: '-1' is negative"),
        (pod("p", containers=[{"resources": []}]), "Pod default/p: spec.containers[0].resources: Expected `object"),
        (pod("p", tolerations="all"), "Pod default/p: spec.tolerations: Expected `array"),
        (pod("p", priority="high"), "Pod default/p: spec.priority: Expected `int"),
        (node("a", memory="16GB"), "Node a: status.allocatable.memory: '16GB' is not a quantity"),
        ({"kind": "Node", "metadata": {}}, "Node with no name: metadata: Object missing required field `name`"),
    ],
)
def test_errors_name_the_object_the_field_and_the_cause(manifest, message):
    with pytest.raises(InputError) as raised:
        Decoder().convert(manifest)
    assert message in str(raised.value)


def test_a_built_in_name_in_another_group_is_another_kind():
    longhorn = {
        "apiVersion": "longhorn.io/v1beta2",
        "kind": "Node",
        "metadata": {"name": "a"},
        "status": {"conditions": 1},
    }
    assert Decoder().convert(longhorn) is None
    wanted = Decoder([Kind("Node", "longhorn.io/v1beta2", "nodes")]).convert(longhorn)
    assert (wanted.kind, wanted.key, wanted.body["status"]) == ("Node.longhorn.io", "a", {"conditions": 1})


def test_nulls_mean_absent():
    nulls = dict.fromkeys(["affinity", "tolerations", "volumes", "nodeSelector", "initContainers", "priority"])
    assert Decoder().convert(pod("p", **nulls)) == Decoder().convert(pod("p"))
