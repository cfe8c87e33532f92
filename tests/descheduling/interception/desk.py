"""The interceptor's rules on a cluster in memory, with a clock that the test moves."""

from datetime import UTC, datetime, timedelta

from trimtab.descheduling.cycle.brake import Brake
from trimtab.descheduling.interception.judge import MARGIN, Judge
from trimtab.descheduling.interception.upkeep import chores, keep_up
from trimtab.descheduling.interception.verdicts import Terms
from trimtab.descheduling.methods.surge import released
from trimtab.descheduling.release import AUTOSCALER_MARKS, Release
from trimtab.descheduling.workloads import RELEASED
from trimtab.objects.meta import FrozenMap
from trimtab.testing import cluster, node

START = datetime(2026, 6, 1, tzinfo=UTC)


def service(name, **selector):
    metadata = {"name": name, "namespace": "default"}
    return {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"selector": selector}}


class Desk:
    def __init__(self, *manifests, **terms):
        self.cluster, self.brake, self.now = cluster(node("a"), *manifests), Brake(), START
        self.terms, self._originals = Terms("us", **terms), dict(self.cluster.pods)

    @property
    def ledger(self):
        return self.brake.intercepted

    def judge(self, unstored=None, brake=None):
        return Judge(self.cluster, brake or self.brake, self.terms, self.now, unstored)

    def pod(self, name):
        return self.cluster.pods[f"default/{name}"]

    def verdict(self, name):
        return self.judge().decide(self.pod(name))

    def ask(self, *names):
        return " ".join(self.verdict(name).outcome for name in names)

    def released(self):
        return [pod for pod in self.cluster.pods.values() if Release.on(pod)]

    def chores(self):
        return chores(self.judge(), self.released())

    def wait(self, seconds=0, is_fresh=True):
        """Then does what a replica does each time round, and gives what that was."""
        self.now += timedelta(seconds=seconds)
        keep_up(self.judge(), self.released(), is_fresh)
        due = self.chores()
        for pod, claim in due.release:
            self.release(pod.name, "us", claim.until + MARGIN)
        for pod in due.give_back:
            self.cluster.put(self._originals[pod.key])
        return due

    def release(self, name, by, until):
        pod, owner = self.pod(name), self.cluster.workload_of(self.pod(name))
        note = Release(
            "abc", owner.name, owner.uid, owner.controller.uid, by, until, before=dict.fromkeys(AUTOSCALER_MARKS)
        )
        self.cluster.put(released(pod, self.cluster).changed(annotations=FrozenMap({RELEASED: str(note)})))

    def replace(self, name, ready=True, **fields):
        """The owner of that pod makes `name-new`."""
        old = self._originals[f"default/{name}"]
        self.cluster.put(old.changed(key=f"{old.key}-new", uid=f"{old.uid}-new", ready=ready, **fields))

    def remove(self, name):
        self.cluster.remove("Pod", f"default/{name}")
