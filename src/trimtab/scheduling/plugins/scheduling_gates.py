"""Keeps gated pods out of the queue."""

from trimtab.objects.pod import Pod
from trimtab.scheduling.framework import Plugin


class SchedulingGates(Plugin):
    """Holds a pod back until its scheduling gates are removed."""

    def pre_enqueue(self, pod: Pod) -> str | None:
        return f"waiting for scheduling gates: [{' '.join(pod.gates)}]" if pod.gates else None
