"""The vote in the engine alone. Its pods and votes exist only inside trials, so the cluster stays as it is."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, nullcontext

import msgspec

from trimtab.objects.decoder import Decoder
from trimtab.objects.meta import FrozenMap
from trimtab.objects.pod import Pod
from trimtab.scheduling.config import parse_scheduler_config
from trimtab.scheduling.engine import Engine
from trimtab.scheduling.registry import PLUGINS
from trimtab.web.scene import Scene
from trimtab.web.vote.ballot import Ballot
from trimtab.web.vote.deployer import CONTAINER, NO_VOTES, Landing, favourites
from trimtab.web.vote.plugin import VOTES, AudienceVote

_PROFILE = {"plugins": {"score": {"enabled": [{"name": AudienceVote.name, "weight": 100}]}}}


class Rehearsal:
    real = False

    def __init__(self, scene: Scene) -> None:
        config = parse_scheduler_config({"profiles": [_PROFILE]}, {**PLUGINS, AudienceVote.name: AudienceVote})
        self._engine = Engine(config, scene.engine.version)
        self._cluster = scene.cluster
        self._bound: list[Pod] = []
        self._landings: list[Landing] = []

    def running(self, ballot: Ballot) -> AbstractAsyncContextManager[None]:
        return nullcontext()

    async def deploy(self, tally: Mapping[str, int]) -> None:
        self.land(tally)

    def land(self, tally: Mapping[str, int]) -> Landing:
        pod, cluster, chosen = self._next_pod(), self._cluster, favourites(tally, self.obstacles())
        with cluster.trial():
            self._seat_earlier_pods()
            for name, votes in tally.items():
                annotations = FrozenMap({VOTES: str(votes)})
                cluster.put(msgspec.structs.replace(cluster.nodes[name], annotations=annotations))
            decision = self._engine.decide(pod, cluster, preempt=False)
        if decision.node:
            self._bound.append(pod.changed(node_name=decision.node, phase="Running", ready=True))
        self._landings.append(Landing(pod.key, decision.node, decision.message or (None if chosen else NO_VOTES)))
        return self._landings[-1]

    def landings(self) -> list[Landing]:
        return self._landings

    def guests(self) -> list[Pod]:
        return self._bound

    def obstacles(self) -> dict[str, str]:
        with self._cluster.trial():
            self._seat_earlier_pods()
            decision = self._engine.decide(self._next_pod(), self._cluster, preempt=False)
        return {name: verdict.reasons[0] for name in self._cluster.nodes if (verdict := decision.verdict(name))}

    def _seat_earlier_pods(self) -> None:
        for pod in self._bound:
            self._cluster.put(pod)

    def _next_pod(self) -> Pod:
        name = f"audience-{len(self._landings) + 1}"
        metadata = {"name": name, "namespace": "default", "uid": name}
        manifest = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [CONTAINER]}}
        pod = Decoder().convert(manifest)
        assert isinstance(pod, Pod)
        return pod
