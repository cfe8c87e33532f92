"""What the scheduling cycle, the binding cycle and preemption share."""

from dataclasses import dataclass

from trimtab.cluster.state import Cluster
from trimtab.kube.client import Client
from trimtab.live.scheduler.assumptions import Assumptions
from trimtab.live.scheduler.devices.writer import ClaimWriter
from trimtab.live.scheduler.extenders import Extenders
from trimtab.live.scheduler.metrics import Metrics
from trimtab.live.scheduler.reporter import Reporter
from trimtab.live.scheduler.waiting import Waiting
from trimtab.objects.pod import Pod
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.framework import Unschedulable
from trimtab.scheduling.queue import Entry, Place


@dataclass(frozen=True, slots=True)
class Parts:
    engine: Engine
    cluster: Cluster
    client: Client
    extenders: Extenders
    metrics: Metrics
    reporter: Reporter
    waiting: Waiting
    assumptions: Assumptions
    claims: ClaimWriter

    def current(self, pod: Pod) -> Pod | None:
        """The pod as it is now, after an await; None if it is gone."""
        latest = self.cluster.pods.get(pod.key)
        return latest if latest and latest.uid == pod.uid else None

    def retry(self, entry: Entry, error: BaseException, started: float) -> None:
        """Ends an attempt that failed or was refused. A pod that no longer waits needs no word of that."""
        if entry.place is not Place.TAKEN or not (pod := self.current(entry.pod)):
            return
        self.assumptions.nominate(pod, "")
        if isinstance(error, Unschedulable):
            self.reporter.unschedulable(pod, str(error), started)
        else:
            self.reporter.failed(pod, error, started)
        self.waiting.back_off(entry)
