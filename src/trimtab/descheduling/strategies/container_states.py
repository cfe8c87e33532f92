"""What the strategies that restart pods read from their containers' statuses."""

from collections.abc import Iterable

from trimtab.objects.pod import ContainerStatus


def state_reasons(containers: Iterable[ContainerStatus]) -> set[str]:
    """Why containers are waiting, or have ended."""
    states = (each.state for each in containers if each.state)
    return {
        detail.reason for state in states for detail in (state.waiting, state.terminated) if detail and detail.reason
    }


def exit_codes(containers: Iterable[ContainerStatus]) -> set[int]:
    return {each.state.terminated.exit_code for each in containers if each.state and each.state.terminated}
