"""PodLifeTime: restarts pods that are too old, or that are in a given state."""

from trimtab.descheduling.arguments import Names, Problems, ScopedArgs, not_negative, one_of
from trimtab.descheduling.plugin import Plugin
from trimtab.formats.spec import Spec

_STATES = (
    *("Running", "Pending", "Succeeded", "Failed", "Unknown"),
    *("NodeAffinity", "NodeLost", "Shutdown", "UnexpectedAdmissionError"),
    *("PodInitializing", "ContainerCreating", "ImagePullBackOff", "CrashLoopBackOff", "ErrImagePull"),
    *("CreateContainerConfigError", "CreateContainerError", "InvalidImageName"),
    *("OOMKilled", "Error", "Completed", "DeadlineExceeded", "Evicted", "ContainerCannotRun", "StartError"),
)


class ConditionFilter(Spec, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    min_time_since_last_transition_seconds: int | None = None

    def problems(self) -> Problems:
        if self == ConditionFilter():
            yield "type", "set at least one of type, status, reason and minTimeSinceLastTransitionSeconds"
        yield from not_negative("minTimeSinceLastTransitionSeconds", self.min_time_since_last_transition_seconds)


class Args(ScopedArgs, frozen=True):
    owner_kinds: Names = Names()
    max_pod_life_time_seconds: int | None = None
    states: tuple[str, ...] = ()
    conditions: tuple[ConditionFilter, ...] = ()
    exit_codes: tuple[int, ...] = ()
    including_init_containers: bool = False
    including_ephemeral_containers: bool = False

    def problems(self) -> Problems:
        if self.max_pod_life_time_seconds is None and not (self.states or self.conditions or self.exit_codes):
            yield "maxPodLifeTimeSeconds", "set at least one of maxPodLifeTimeSeconds, states, conditions and exitCodes"
        yield from not_negative("maxPodLifeTimeSeconds", self.max_pod_life_time_seconds)
        yield from one_of("states", self.states, _STATES)


# LOGIC
class PodLifeTime(Plugin):
    name = "PodLifeTime"
    Args = Args
    points = frozenset({"deschedule"})
