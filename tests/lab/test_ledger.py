from lab.churn.ledger import Ledger


def pod(uid, node=None, evicted=False):
    conditions = [{"type": "DisruptionTarget", "reason": "EvictionByEvictionAPI"}] * evicted
    metadata = {"uid": uid, "ownerReferences": [{"uid": "web"}]}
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
