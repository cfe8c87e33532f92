"""RemovePodsHavingTooManyRestarts: pods whose containers keep failing get a new start."""

from trimtab.descheduling.arguments import Problems, ScopedArgs, one_of
from trimtab.descheduling.goals import Restart
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.planner.strategy import Strategy
from trimtab.descheduling.strategies.container_states import state_reasons
from trimtab.descheduling.wording import count
from trimtab.objects.pod import ContainerStatus, Pod


class Args(ScopedArgs, frozen=True):
    pod_restart_threshold: int = 0
    including_init_containers: bool = False
    states: tuple[str, ...] = ()

    def problems(self) -> Problems:
        if self.pod_restart_threshold < 1:
            yield "podRestartThreshold", "must be at least 1"
        yield from one_of("states", self.states, ("Running", "CrashLoopBackOff"))


class RemovePodsHavingTooManyRestarts(Strategy):
    args: Args
    Args = Args

    def deschedule(self, planner: Planner) -> None:
        in_scope, threshold = self.args.scope(), self.args.pod_restart_threshold
        pods = [pod for pod in planner.pods(finished=True) if in_scope(pod) and self._restarts(pod) >= threshold]
        pods.sort(key=lambda pod: (pod.node_name, -self._restarts(pod)))
        for pod in planner.by_availability(filter(self._in_state, pods)):
            reason = f"{count(self._restarts(pod), 'restart')}, and the threshold is {threshold}"
            planner.try_move(pod, Restart(reason, self._in_state))

    def _containers(self, pod: Pod) -> tuple[ContainerStatus, ...]:
        status = pod.status
        return status.containers + status.init_containers if self.args.including_init_containers else status.containers

    def _restarts(self, pod: Pod) -> int:
        return sum(each.restart_count for each in self._containers(pod))

    def _in_state(self, pod: Pod) -> bool:
        return not self.args.states or not {pod.phase, *state_reasons(self._containers(pod))}.isdisjoint(
            self.args.states
        )
