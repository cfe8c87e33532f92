import pytest

from lab.churn.ledger import Ledger


def pod(uid, node=None, evicted=False):
    conditions = [{"type": "DisruptionTarget", "reason": "EvictionByEvictionAPI"}] * evicted
    metadata = {"uid": uid, "namespace": "shop", "name": uid, "ownerReferences": [{"uid": "web"}]}
    return {"metadata": metadata, "spec": {"nodeName": node}, "status": {"conditions": conditions}}


def counts(*steps):
    ledger = Ledger()
    for each in (pod("1", "a"), pod("2", "b"), pod("always pending")):
        ledger.notice("ADDED", each)
    ledger.begin()
    for each in steps:
        ledger.notice("MODIFIED", each)
    ledger.close_cycle()
    return ledger.evicted, ledger.returned, ledger.stranded


def test_pods_that_are_away_together_can_take_each_others_place():
    assert counts(pod("1", "a", True), pod("2", "b", True), pod("3", "c"), pod("4", "a")) == (2, 1, 0)


def test_a_later_move_to_a_node_that_was_left_earlier_is_no_return():
    assert counts(pod("1", "a", True), pod("3", "c"), pod("2", "b", True), pod("4", "a")) == (2, 0, 0)


def test_only_new_pending_pods_are_stranded():
    assert counts(pod("1", "a", True), pod("1", "a", True), pod("3")) == (1, 0, 1)


def replica(uid, node="a", ready=True, **metadata):
    made = pod(uid, node)
    made["metadata"] |= {"labels": {"pod-template-hash": "5f"}, "ownerReferences": [{"uid": "rs", "name": "web-5f"}]}
    made["metadata"] |= metadata
    made["status"]["conditions"] = [{"type": "Ready", "status": str(ready)}]
    return made


def released(evicted=False):
    owner = {"uid": "deployment", "name": "web"}
    made = replica("1", labels={}, annotations={"trimtab.io/released": "{}"}, ownerReferences=[owner])
    made["metadata"]["deletionTimestamp"] = "now" if evicted else None
    made["status"]["conditions"] += pod("1", evicted=evicted)["status"]["conditions"]
    return made


@pytest.mark.parametrize(("ready", "dark"), [(True, set()), (False, {"shop/web"})])
def test_a_surge_is_one_move_and_is_dark_only_if_the_old_pod_goes_early(ready, dark):
    ledger = Ledger()
    for each in replica("1"), released(), replica("2", "b", ready), released(evicted=True), replica("2", "b"):
        ledger.notice("MODIFIED", each)
    assert (ledger.close_cycle(), ledger.evicted, ledger.returned) == ({"shop/1": ["b"]}, 1, 0)
    assert ledger.outages.dark == dark
