"""What several strategies read from a pod when they pick."""

from collections.abc import Iterable

from trimtab.objects.pod import ContainerStatus, Pod

EVICT = "descheduler.alpha.kubernetes.io/evict"
PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
_QOS = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}


def prefers_to_stay(pod: Pod) -> bool:
    return PREFER_NO_EVICTION in pod.annotations


def eviction_order(pod: Pod) -> tuple[int, int, bool]:
    """The least important pod sorts first."""
    return pod.priority, _QOS.get(pod.qos, 1), prefers_to_stay(pod)


def state_reasons(containers: Iterable[ContainerStatus]) -> set[str]:
    """Why containers are waiting, or have ended."""
    states = (each.state for each in containers if each.state)
    return {
        detail.reason for state in states for detail in (state.waiting, state.terminated) if detail and detail.reason
    }


def exit_codes(containers: Iterable[ContainerStatus]) -> set[int]:
    return {each.state.terminated.exit_code for each in containers if each.state and each.state.terminated}


def largest_first(pod: Pod) -> tuple[int, str]:
    """The order in which to empty a node."""
    return -pod.requests.wanted.get("cpu", 0), pod.key
