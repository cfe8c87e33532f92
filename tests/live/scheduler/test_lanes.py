import threading

from tests.live.scheduler.rig import pod, priority_class
from trimtab.testing import node


def test_bindings_that_hang_hold_up_neither_another_namespace_nor_a_more_important_pod(rig, relay):
    released = threading.Event()

    def hanging():
        return [request for request in relay.requests if "/stuck-" in request and request.endswith("/binding")]

    relay.before = lambda request: "/stuck-" in request and request.endswith("/binding") and released.wait()
    rig.add(priority_class("high", 100), node("a"), node("b"), node("c"), *(pod(f"stuck-{n}") for n in range(200)))
    process = rig.start("--kube-api-qps=-1", kubeconfig=relay.kubeconfig)
    try:
        rig.until(lambda: len(hanging()) >= 32, "the bindings to hang")
        rig.add(pod("elsewhere", namespace="shop"), pod("urgent", priorityClassName="high"))
        # Less than the minute after which a binding is given up.
        process.wait_until(lambda: len(rig.api.list("Pod", fields="spec.nodeName!=")) == 2, "the two others", 45)
        assert len(hanging()) == 32
    finally:
        released.set()
    rig.until(lambda: not rig.api.list("Pod", fields="spec.nodeName="), "all to be bound")
    assert len(hanging()) == 200
