"""Orders the queue by priority."""

from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import Plugin


class PrioritySort(Plugin):
    """Tries pods of higher priority first."""

    def queue_key(self, pod: Pod) -> tuple[int]:
        return (-pod.priority,)
