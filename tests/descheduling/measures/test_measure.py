"""A measure's change for a move is the difference that the move makes to its value."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.descheduling.plans import pod_rule, prefers, requires, spread
from trimtab.descheduling.measures.duplicates import Duplicates
from trimtab.descheduling.measures.excess import Deviation, Excess
from trimtab.descheduling.measures.spread import Skew, SpreadRule
from trimtab.descheduling.measures.thresholds import Targets
from trimtab.descheduling.strategies.anti_affinity import NearRivals
from trimtab.descheduling.strategies.node_affinity import Unaccepted, Unpreferred
from trimtab.descheduling.strategies.node_taints import Args, Untolerated
from trimtab.testing import cluster, node, workload

MEASURES = {
    "taints": lambda pod: Untolerated(Args(), "NoSchedule"),
    "required": lambda pod: Unaccepted(),
    "preferred": lambda pod: Unpreferred(),
    "anti-affinity": lambda pod: NearRivals(),
    "duplicates": lambda pod: Duplicates(lambda _: True),
    "excess": lambda pod: Excess(Targets({"cpu": 30})),
    "deviation": lambda pod: Deviation({"cpu": 5}, ["abc", "de"]),
    "spread": lambda pod: Skew(SpreadRule.of(pod.spread[0], pod, None)),
}


@pytest.mark.parametrize("name", MEASURES)
@settings(max_examples=10)
@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=7))
def test_change_agrees_with_value(name, places):
    nodes = [
        node("a", zone="1", taints=["x:NoSchedule"], labels={"disk": "ssd"}),
        node("b", zone="1", cpu=8, labels={"disk": "ssd", "new": "yes"}),
        node("c", zone="2", labels={"disk": "hdd" if name == "required" else "ssd"}),
        node("d", zone="3", cpu=2, labels={"disk": "ssd"}),
    ]
    rules = requires("disk", "ssd")["nodeAffinity"] | prefers("new", "yes")["nodeAffinity"]
    affinity = {"nodeAffinity": rules} | pod_rule("podAntiAffinity", "web")
    state = cluster(nodes, workload("web", places, cpu=1, affinity=affinity, topologySpreadConstraints=[spread("web")]))
    pod = state.pods["default/web-0"]
    measure = MEASURES[name](pod)
    before, change = measure.value(pod, state), measure.change(pod, state)
    for to in sorted(set("abcd") - {pod.node_name}):
        with state.trial():
            state.put(moved := pod.changed(node_name=to))
            difference = measure.value(moved, state) - before
        promised = change[state.columns.row_of[to]]
        if name == "spread":
            assert np.sign(promised) == np.sign(difference)
        else:
            assert promised == pytest.approx(difference, abs=1e-9)
