"""What both schedulers are asked, and the form in which they answer."""

from dataclasses import dataclass, field
from typing import NamedTuple

from lab.controlplane import Object

CONFIGURATION = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}


class Case(NamedTuple):
    """Each probe is a Pending pod that is offered alone: none sees another."""

    profiles: list[Object]
    objects: list[Object]
    probes: list[Object]

    @property
    def config(self) -> Object:
        return CONFIGURATION | {"profiles": self.profiles}


@dataclass
class Answer:
    node: str | None = None  # chosen, or nominated by preemption
    feasible: set[str] = field(default_factory=set)
    scores: dict[str, dict[str, int]] = field(default_factory=dict)  # by node, then plugin; weighted
    message: str | None = None  # when nothing fits
    victims: dict[str, set[str]] = field(default_factory=dict)  # on every node where preemption would work
    error: str | None = None  # kube-scheduler could not judge the pod at all
