"""What a controller does with one manifest. New pods are left Pending, but a rollout is played."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from hashlib import blake2b
from itertools import count as numbers
from math import ceil, floor

import msgspec
from msgspec.structs import replace

from trimtab.analysis.manifests.applied import Applied, scaled
from trimtab.analysis.manifests.pods import Maker, Strategy
from trimtab.analysis.manifests.reading import Manifest
from trimtab.analysis.simulation.controllers import replace_pod
from trimtab.analysis.simulation.record import PendingPods
from trimtab.cluster.state import Cluster
from trimtab.descheduling.harm.quotas import bill, quota_room, refund
from trimtab.descheduling.measures.nodes import names_in, suitable
from trimtab.descheduling.wording import count
from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder
from trimtab.objects.meta import Owner
from trimtab.objects.pod import Pod
from trimtab.objects.workloads import Workload
from trimtab.scheduling.engine import Engine, Placement

_MOST_REPLICAS = 10_000


class Rollout:
    def __init__(
        self,
        manifest: Manifest,
        maker: Maker,
        old: list[Pod],
        applied: Applied,
        world: tuple[Cluster, Engine, datetime],
    ) -> None:
        self._manifest, self._maker, self._applied = manifest, maker, applied
        self._cluster, self._engine, self._now = world
        # The last is the first to go.
        self._old = sorted(
            old, key=lambda pod: (manifest.kind != "StatefulSet" and not pod.ready, len(pod.key), pod.key)
        )
        self._name, self._refusal = manifest.key.partition("/")[2], maker.refusal()

    def run(self) -> None:
        cluster, old, kind = self._cluster, self._old, self._manifest.kind
        for pod in old:
            self._applied.budgets.update(each.key for each in cluster.budgets_for(pod))
        before = cluster.workload_of(old[0]) if old else None
        nodes = names_in(suitable(self._maker.model(), cluster), cluster) if kind == "DaemonSet" else []
        wanted, had = len(nodes) if kind == "DaemonSet" else self._replicas(), len(old)
        same = bool(old) and self._is_unchanged(before)
        injected = before and before.template and self._maker.add_injected(old[0], before.template.requests.wanted)
        self._put_controllers(wanted, before if same else None)
        strategy = self._maker.spec.strategy or self._maker.spec.update_strategy or Strategy()
        if kind == "DaemonSet":
            stuck = self._on_each(nodes, keep=same or strategy.type == "OnDelete")
        elif same or not old or (kind != "Deployment" and (kind != "StatefulSet" or strategy.type == "OnDelete")):
            stuck = self._scale(wanted)
        else:
            stuck = self._in_turn(wanted, strategy) if kind == "StatefulSet" else self._roll(wanted, strategy)
        if not had:
            said = f"is new, with {count(wanted, 'pod')}"
        elif same:
            said = (
                f"is scaled from {had:,} to {wanted:,}" if had != wanted else "changes nothing that bears on placement"
            )
        else:
            said = f"is rolled out, from {had:,} to {count(wanted, 'pod')}" + (", and gets stuck" if stuck else "")
            said += ". Its strategy, Recreate, stops all its pods first" if strategy.type == "Recreate" else ""
        sidecars = " Its new pods are taken to get the running ones' sidecars." if injected and not same else ""
        self._applied.notes.append(f"{self._manifest.subject} {said}.{sidecars}")

    def _replicas(self) -> int:
        spec = self._maker.spec
        if self._manifest.kind == "Job":
            wanted = (
                0
                if spec.suspend
                else min(each for each in (spec.parallelism or 1, spec.completions) if each is not None)
            )
        else:
            wanted = (len(self._old) or 1) if spec.replicas is None else spec.replicas
        if not 0 <= wanted <= _MOST_REPLICAS:
            raise InputError(f"the number of pods must be from 0 to {_MOST_REPLICAS:,}, not {wanted:,}")
        for each in self._cluster.all("HorizontalPodAutoscaler").values():
            if each.target == self._manifest.subject and wanted:
                return int(min(max(wanted, each.min_replicas), each.max_replicas, _MOST_REPLICAS))
        return wanted

    def _is_unchanged(self, before: Workload | None) -> bool:
        """A snapshot has no environment or command, so only the images and what bears on placement are compared."""
        model, pod = self._maker.model(), self._old[0]
        if not (
            set(model.containers.images) <= set(pod.containers.images) and model.labels.items() <= pod.labels.items()
        ):
            return False
        if before is None or before.template is None:
            return model.requests.wanted == pod.containers.fresh_requests.wanted
        new = Decoder().convert(self._manifest.body | {"kind": "ReplicaSet", "apiVersion": "apps/v1"})
        return isinstance(new, Workload) and new.template in (before.template, None)

    def _put_controllers(self, wanted: int, kept: Workload | None) -> None:
        cluster, manifest, decoder = self._cluster, self._manifest, Decoder()
        kind, key, body = manifest.kind, manifest.key, dict(manifest.body)
        body.pop("status", None)
        below = cluster.workload_of(self._old[0]) if self._old else None
        top = (below and below.controller) or (self._old[0].controller if self._old else None)
        self._uid = uid = top.uid if top else f"{kind}/{key}"
        self._owner = Owner(kind, self._name, uid, str(body.get("apiVersion") or ""), controller=True)
        self._labels: dict[str, str] = {}
        body["metadata"] = body["metadata"] | {"uid": uid}
        body["spec"] = body["spec"] | {"replicas": wanted}
        if new := decoder.convert(body):
            cluster.put(new)
        if kind != "Deployment":
            return
        if kept:
            cluster.put(replace(kept, replicas=wanted))
            revision = self._old[0].labels.get("pod-template-hash", "")
            name, set_uid = kept.name, kept.uid
        else:
            revision = blake2b(msgspec.json.encode(body["spec"]["template"]), digest_size=5).hexdigest()
            name, set_uid = f"{self._name}-{revision}", f"{uid}/{revision}"
            owners = [msgspec.to_builtins(self._owner)]
            metadata = body["metadata"] | {"name": name, "uid": set_uid, "ownerReferences": owners}
            made = decoder.convert(body | {"kind": "ReplicaSet", "metadata": metadata})
            assert isinstance(made, Workload)
            own = made.selector.of({"pod-template-hash": revision}, made.selector.requirements)
            cluster.put(replace(made, selector=own))
        self._owner = Owner("ReplicaSet", name, set_uid, "apps/v1", controller=True)
        self._labels = {"pod-template-hash": revision} if revision else {}

    def _names(self) -> Iterator[str]:
        namespace = self._manifest.key.partition("/")[0]
        names = (f"{self._owner.name}-{number}" for number in numbers())
        return (name for name in names if f"{namespace}/{name}" not in self._cluster.pods)

    def _create(self, name: str, node: str = "") -> Pod | None:
        """None if admission refuses it."""
        cluster, labels = self._cluster, self._labels
        if self._manifest.kind == "StatefulSet":
            labels = {
                "statefulset.kubernetes.io/pod-name": name,
                "apps.kubernetes.io/pod-index": name.rpartition("-")[2],
            }
        pod = self._maker.pod(name, self._owner, labels, node)
        room = quota_room(pod, cluster)
        self._why_not = self._refusal or (room.reason if room and not room.pods else "")
        if self._why_not:
            return None
        cluster.put(pod)
        bill(pod, cluster)
        self._applied.pods.append(pod.key)
        self._applied.budgets.update(each.key for each in cluster.budgets_for(pod))
        return pod

    def _refuse(self, pods: int) -> bool:
        if pods > 0:
            self._applied.refused.append(PendingPods(self._manifest.subject, pods, self._why_not))
        return pods > 0

    def _delete(self, pod: Pod) -> None:
        if pod.key in self._cluster.pods:  # unless it was preempted
            self._cluster.remove("Pod", pod.key)
            refund(pod, self._cluster)

    def _start(self, pod: Pod) -> bool:
        cluster = self._cluster
        placement = self._engine.place_one(pod, cluster) if not pod.node_name else Placement(pod, pod.node_name)
        if placement.node:
            self._applied.placements.append(placement)
            cluster.put(cluster.pods[pod.key].changed(phase="Running", ready=True, started=self._now))
            for victim in placement.victims:
                replace_pod(victim, cluster, self._now)
        return placement.node is not None

    def _scale(self, wanted: int) -> bool:
        while len(self._old) > wanted:
            self._delete(self._old.pop())
        for have, name in zip(range(len(self._old), wanted), self._names(), strict=False):
            if not self._create(name):
                return self._refuse(wanted - have)
        return False

    def _on_each(self, nodes: Sequence[str], *, keep: bool) -> bool:
        staying = {pod.node_name for pod in self._old if keep and pod.node_name in nodes}
        for pod in (pod for pod in self._old if pod.node_name not in staying):
            self._delete(pod)
        made = [self._create(f"{self._name}-{node}", node) for node in nodes if node not in staying]
        return self._refuse(made.count(None))

    def _in_turn(self, wanted: int, strategy: Strategy) -> bool:
        """A StatefulSet scales first, and then replaces its members from the last."""
        stuck = self._scale(wanted)
        for old in reversed(self._old[strategy.rolling.partition :]):
            self._delete(old)
            if not (new := self._create(old.name)):
                return self._refuse(1)
            if not self._start(new):
                return True
        return stuck

    def _roll(self, wanted: int, strategy: Strategy) -> bool:
        old, rolling, names = self._old, strategy.rolling, self._names()
        surge = ceil(scaled("25%" if rolling.max_surge is None else rolling.max_surge, wanted))
        spare = floor(scaled("25%" if rolling.max_unavailable is None else rolling.max_unavailable, wanted))
        surge, spare = (0, wanted) if strategy.type == "Recreate" else (surge, spare or int(not surge))
        made, waiting, state = 0, list[Pod](), None
        self._why_not = ""
        while state != (state := (made, len(waiting), len(old))):
            while old and (not old[-1].ready or len(old) + made - len(waiting) > wanted - spare):
                self._delete(old.pop())
            while made < wanted and len(old) + made < wanted + surge and (new := self._create(next(names))):
                made, waiting = made + 1, [*waiting, new]
            waiting = [pod for pod in waiting if not self._start(pod)]
        for own in list(self._cluster.relations.workloads_of(self._uid)):
            if own.uid != self._owner.uid:
                self._cluster.put(replace(own, replicas=len(self._cluster.pods_of(own.uid))))
        if self._why_not:
            self._refuse(wanted - made)
        return bool(old or waiting or made < wanted)
