"""The order in which pods are offered."""

from trimtab.objects.pod import Pod

EVICT = "descheduler.alpha.kubernetes.io/evict"
PREFER_NO_EVICTION = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
_QOS = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}
_YES = ("", "true", "t", "yes", "y", "on", "1", "always", "enabled")
_NO = ("false", "f", "no", "n", "off", "0", "never", "disabled")


def says_no(value: str) -> bool:
    return value.strip().lower() in _NO


def is_opted_in(pod: Pod) -> bool:
    """It lifts protections, so it takes a plain yes: "keep" or a misspelt "false" is none."""
    return pod.annotations.get(EVICT, "no").strip().lower() in _YES


def prefers_to_stay(pod: Pod) -> bool:
    return PREFER_NO_EVICTION in pod.annotations


def eviction_order(pod: Pod) -> tuple[int, int, bool]:
    """The least important pod sorts first."""
    return pod.priority, _QOS.get(pod.qos, 1), prefers_to_stay(pod)


def largest_first(pod: Pod) -> tuple[int, str]:
    """The order in which to empty a node."""
    return -pod.requests.wanted.get("cpu", 0), pod.key
