"""`trimtab pause`, `resume` and `cleanup`. By default, the first two act on every release of the chart."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from trimtab.cli.flags import options, state_flags
from trimtab.cli.render.output import print_warnings, safe
from trimtab.errors import TrimtabError

if TYPE_CHECKING:
    from trimtab.descheduling.cycle.brake import Brake
    from trimtab.kube.client import Client

T = TypeVar("T")
Interceptor = Annotated[bool, typer.Option("--interceptor", help="The interceptor, and not the descheduler.")]


def pause(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Shown wherever the brake is reported.")] = "",
    interceptor: Interceptor = False,
    state_configmap: state_flags.FoundConfigMap = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Set the descheduler's brake. It evicts nothing more, across restarts too, until `trimtab resume`."""
    from trimtab.live.descheduler import controls

    who, effect = ("interceptor", "holds no eviction") if interceptor else ("descheduler", "evicts nothing")
    work = partial(controls.pause, reason=reason[:200], interceptor=interceptor)
    for name, existed in _on_each(kubeconfig, context, state_configmap, work):
        undo = "trimtab resume --interceptor" if interceptor else "trimtab resume"
        print(f"Paused. The {who} that keeps its state in {name} {effect} until `{undo}`.")
        if not existed and (state_configmap or name == state_flags.DEFAULT):
            print_warnings([f"{name} did not exist. If the {who} has another --state-configmap, it is not paused."])


def resume(
    back_offs: Annotated[bool, typer.Option("--back-offs", help="End the back-offs along with the brake.")] = False,
    interceptor: Interceptor = False,
    state_configmap: state_flags.FoundConfigMap = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Release the descheduler's brake, and clear its suspect nodes. If the brake is not set, end the back-offs."""
    from trimtab.descheduling.wording import some
    from trimtab.live.descheduler import controls

    work = partial(controls.resume_interceptor if interceptor else controls.resume, back_offs=back_offs)
    for name, (before, backing_off, ended) in _on_each(kubeconfig, context, state_configmap, work):
        if not interceptor:
            _print_released(name, before)
        elif before.interceptor_paused:
            print("Resumed. The interceptor holds evictions again.")
        else:
            print(f"The interceptor that keeps its state in {name} was not paused.")
        if backing_off:
            names = safe(some(backing_off, 10))
            print(
                f"Ended the back-offs of {names}." if ended else f"Still backing off, until you resume again: {names}."
            )


def _print_released(name: str, before: "Brake") -> None:
    print("Resumed. The next cycle may evict again." if before.halt() else f"The brake in {name} was not set.")
    for workload, failure in before.failures.items():
        print(safe(f"Forgave {workload}: {failure.reason}"))
    if before.suspects:
        print(safe(f"No longer suspect: {', '.join(sorted(before.suspects))}."))


def cleanup(
    state_configmap: state_flags.FoundConfigMap = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Undo what a run that was killed has left: scheduling gates, released pods, holds and closed nodes."""
    from trimtab.live.descheduler.controls import clean_up
    from trimtab.live.logs import configure_logging
    from trimtab.live.state.installations import find_state

    async def run(client: "Client") -> list[tuple[str, str]]:
        return await clean_up(client, await find_state(client, state_configmap))

    configure_logging()
    state_flags.checked(state_configmap)
    tainted = state_flags.with_client(kubeconfig, context, run)
    advice = "unless another run still needs it, remove it with kubectl taint node"
    print_warnings([f"{node} keeps the taint {key}; {advice} {node} {key}-" for node, key in tainted])
    print(f"No pod is gated or released{'' if tainted else ', and no node is held or closed'}.")


def _on_each(
    kubeconfig: str | None, context: str | None, given: str | None, work: "Callable[[Client, str], Awaitable[T]]"
) -> Iterator[tuple[str, T]]:
    """One that fails does not keep the others from being done, and is raised after their results."""
    from trimtab.live.state.installations import find_states

    results: dict[str, T] = {}
    problems: list[str] = []

    async def run(client: "Client") -> None:
        names, is_certain = await find_states(client, given)
        for name in names:
            try:
                results[name] = await work(client, name)
            except TrimtabError as error:
                problems.append(str(error))
        if not is_certain:
            problems.append(
                f"without the right to list deployments and cronjobs, only {names[0]} is known; "
                "name the descheduler's ConfigMap with --state-configmap"
            )

    state_flags.checked(given)
    state_flags.with_client(kubeconfig, context, run)
    yield from results.items()
    if problems:
        raise TrimtabError("; ".join(problems))
