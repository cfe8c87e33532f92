"""The replacement has what either the template or the running pod asks for."""

from tests.descheduling.plans import LOW, NOW, TAINTS, moves, plan, pod_rule, requires, retiring, spread
from trimtab.descheduling.landing.replacement import renew
from trimtab.testing import cluster, node, pod, workload


def drifted(template, running):
    return [workload("web", ["a"], **template)[0], workload("web", ["a"], **running)[1]]


def replacement(template, running):
    state = cluster(node("a"), drifted(template, running))
    return renew(state.pods["default/web-0"], state, NOW)


def test_the_larger_of_each_request():
    new = replacement({"cpu": 3, "memory": 100}, {"cpu": 1, "memory": 200})
    assert new.requests.wanted == new.requests.held == {"cpu": 3000, "memory": 200, "pods": 1}


def test_the_node_rules_of_both():
    template = {"nodeSelector": {"w": "1"}, "affinity": requires("x", "1")}
    running = {"nodeSelector": {"y": "1"}, "affinity": requires("z", "1")}
    lacking = [node(key, cpu=64, labels={each: "1" for each in "wxyz" if each != key}) for key in "wxyz"]
    state = cluster(retiring("a"), lacking, node("b", labels=dict.fromkeys("wxyz", "1")), drifted(template, running))
    assert plan(state, TAINTS).moves[0].among == {"b"}


def test_the_pod_rules_of_both():
    template = {"affinity": pod_rule("podAntiAffinity", "db"), "topologySpreadConstraints": [spread("web")]}
    running = {"affinity": pod_rule("podAntiAffinity", "web"), "topologySpreadConstraints": [spread("web", skew=3)]}
    new = replacement(template, running)
    assert (len(new.affinity.forbidden), [each.max_skew for each in new.spread]) == (2, [1])


def test_a_term_that_the_api_server_has_narrowed_is_not_widened_again():
    narrowed = pod_rule("podAntiAffinity", "web")
    (term,) = narrowed["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    term["labelSelector"]["matchExpressions"] = [{"key": "pod-template-hash", "operator": "In", "values": ["1"]}]
    new = replacement({"affinity": pod_rule("podAntiAffinity", "web")}, {"affinity": narrowed})
    assert [len(each.selector.requirements) for each in new.affinity.forbidden] == [2]


def test_a_pod_that_would_grow_back_does_not_move_the_overload_elsewhere():
    others = node("a"), node("b"), pod("filler", on="a", cpu=2)
    assert moves(plan(cluster(others, drifted({"cpu": 1}, {"cpu": 0.5})), LOW)) == [("web-0", "b")]
    assert not plan(cluster(others, drifted({"cpu": 3.5}, {"cpu": 0.5})), LOW).moves


def test_a_template_that_cannot_be_read_leaves_the_running_pod_as_the_model():
    assert replacement({"cpu": "lots"}, {"cpu": 1}).requests.wanted["cpu"] == 1000
