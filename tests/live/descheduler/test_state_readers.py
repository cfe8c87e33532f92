"""`plan`, the page and the sentinel beside a descheduler whose brake is set."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from typer.testing import CliRunner

from tests.sentinel.commands import audit, firing
from trimtab.cli.app import app
from trimtab.descheduling.cycle.backoff import Backoff
from trimtab.descheduling.cycle.brake import Brake, Failure, Suspect
from trimtab.descheduling.cycle.recovery import Strength
from trimtab.descheduling.cycle.state import State
from trimtab.descheduling.options import PlanOptions
from trimtab.descheduling.policy.reading import load_policy
from trimtab.kube.credentials import load_credentials
from trimtab.live.state.store import encoded
from trimtab.objects.kinds import KINDS
from trimtab.scheduling.engine import Engine
from trimtab.testing import cluster, node, workload
from trimtab.web.addresses import Listening
from trimtab.web.following import follow
from trimtab.web.scene import Scene
from trimtab.web.serving import serve_page

STATE = "default/state"
FAILED = ["default/ReplicaSet/cart", "default/ReplicaSet/shop"]
POLICY = {
    "apiVersion": "descheduler/v1alpha2",
    "kind": "DeschedulerPolicy",
    "profiles": [{"name": "one", "plugins": {"deschedule": {"enabled": ["RemovePodsViolatingNodeTaints"]}}}],
}


@pytest.fixture
def policy(plane):
    """The moves of `cart` and `shop` have failed on `bad`. Only `free` may move, since `tied` could only go there."""
    tied = workload("tied", ["old"], nodeSelector={"disk": "ssd"})
    free = workload("free", ["old"], nodeSelector={"disk": "hdd"})
    nodes = node("bad", labels={"disk": "ssd"}), node("good", labels={"disk": "hdd"})
    objects = [node("old", taints=["retired:NoSchedule"]), *nodes, *tied, *free, *workload("cart", ["old"])]
    now, backoff, model = datetime.now(UTC), Backoff(), cluster(*objects)
    strength = Strength.of(model.pods["default/cart-0"], model)
    failures = {name: Failure(strength, "bad", "not Ready", backoff.add(name, "not Ready", now)) for name in FAILED}
    closed = {"bad": Suspect("default/shop-1", "gone", now + timedelta(hours=1), confirmed=True)}
    data = encoded(State(backoff, Brake(engaged=True, failures=failures, suspects=closed)))
    metadata = {"name": "state", "namespace": "default"}
    plane.load([*objects, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}])
    return plane.write("policy", POLICY)


def run(command, kubeconfig, *flags, state=STATE):
    words = [command, f"--kubeconfig={kubeconfig}", f"--state-configmap={state}", *map(str, flags)]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def lister(plane):
    """A kubeconfig with the rights that `plan` and the sentinel need, and none on ConfigMaps."""
    rbac, named = "rbac.authorization.k8s.io", {"metadata": {"name": "lister"}}
    rule = {"apiGroups": ["*"], "resources": ["events", *(kind.plural for kind in KINDS.values())], "verbs": ["list"]}
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "lister"},
        "subjects": [{"kind": "ServiceAccount", "name": "lister", "namespace": "default"}],
    }
    plane.api.create({"apiVersion": f"{rbac}/v1", "kind": "ClusterRole", "rules": [rule]} | named)
    plane.api.create({"apiVersion": f"{rbac}/v1", "kind": "ClusterRoleBinding"} | named | binding)
    return plane.kubeconfig_for("default/lister")


def assert_held_back(plan):
    assert (plan["brake"]["workloads"], plan["brake"]["nodes"]) == (FAILED, ["bad"])
    assert [move["pod"] for move in plan["moves"]] == ["default/free-0"]
    stays = {skip["pod"]: skip["detail"] for skip in plan["skipped"]}
    assert "backing off" in stays["default/cart-0"] and "takes no landings" in stays["default/tied-0"]


def test_plan_says_so_first_and_plans_as_the_next_cycle_would(plane, policy):
    def plan(kubeconfig, output, **options):
        return run("plan", kubeconfig, "--policy-config-file", policy, "--allow-outage", "-o", output, **options)

    assert_held_back(json.loads(plan(plane.kubeconfig, "json")))
    for output in ("table", "markdown"):
        assert plan(plane.kubeconfig, output).lstrip("*").startswith("The brake is set")
    assert '"brake":"The brake is set' in plan(plane.kubeconfig, "html")

    blind = json.loads(plan(lister(plane), "json"))
    assert "brake" not in blind and len(blind["moves"]) == 3
    assert blind["warnings"][0].startswith("Could not look")
    assert blind["warnings"][0].endswith(f"get the ConfigMap {STATE}")
    assert "no ConfigMap default/typo" in json.loads(plan(plane.kubeconfig, "json", state="default/typo"))["notes"][0]


async def test_the_page_follows_the_brake(plane, policy):
    async with follow(load_credentials(plane.kubeconfig), state=STATE) as following:
        scene = Scene("live", following.mirror.cluster, Engine(), policy=load_policy(str(policy)), following=following)
        scene = replace(scene, options=PlanOptions(allow_outage=True))
        async with serve_page([scene], Listening()) as links, aiohttp.ClientSession() as http:

            async def ask(question, method="GET", **body):
                return await (await http.request(method, f"{links.page}api/scenes/0/{question}", **body)).json()

            assert_held_back(await ask("plan", "POST", json={}))
            assert f"{FAILED[0]} on bad" in (await ask("status"))["brake"]
            plane.api.delete("ConfigMap", STATE)
            await following.look_at_the_brake(None)
            assert len((await ask("plan", "POST", json={}))["moves"]) == 3
            assert (await ask("status"))["brake"] is None


def test_the_sentinel_hears_of_it_from_events_or_from_the_configmap(plane, policy):
    flags = f"--kubeconfig={plane.kubeconfig}", f"--state-configmap={STATE}"
    modest, causes = f"--kubeconfig={lister(plane)}", f"workloads: {', '.join(FAILED)}; nodes: bad"
    assert causes in firing(audit(*flags))["brake"]
    assert f"get the ConfigMap {STATE}" in firing(audit(modest, flags[1]))["blind"]

    assert plane.trimtab("descheduler", *flags, "--secure-port=0", f"--policy-config-file={policy}").wait() == 1
    assert causes in firing(audit(modest))["brake"]
    run("resume", plane.kubeconfig)
    assert firing(audit(*flags)) == {}
