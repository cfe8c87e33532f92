"""The binding cycle: reserve and assume at once, then permit, preBind, bind and postBind, for many pods at a time."""

import asyncio
from dataclasses import dataclass, field

import msgspec

from trimtab.errors import TrimtabError
from trimtab.kube.errors import ApiError, KubeError
from trimtab.kube.pacing import backoff
from trimtab.kube.resources import PODS
from trimtab.live.logs import Log
from trimtab.live.scheduler.assumptions import Reserved
from trimtab.live.scheduler.devices.writer import Reservation
from trimtab.live.scheduler.hooks import PluginApi, pre_bind_of, run_hook
from trimtab.live.scheduler.lanes import CONNECTIONS, Lanes
from trimtab.live.scheduler.parts import Parts
from trimtab.objects.device_claims import ResourceClaim
from trimtab.objects.pod import Pod
from trimtab.scheduling.contract import FAULTS
from trimtab.scheduling.framework import Unschedulable
from trimtab.scheduling.profile import Profile
from trimtab.scheduling.queue import Entry

_MOST_READY = 160  # Deciding further ahead would only make a later, more important pod wait behind these.
_PERMIT_SECONDS = 900  # kube-scheduler's limit
_LATE_WRITE_SECONDS = 2
_log = Log(__name__)


@dataclass(slots=True, eq=False)
class _Binding:
    entry: Entry
    pod: Pod
    node: str
    profile: Profile
    started: float
    reserved: list[Reserved] = field(default_factory=list)
    claims: list[Reservation] = field(default_factory=list)
    task: "asyncio.Task[None] | None" = None
    sent: bool = False  # from here on it cannot be called off


class Binder:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._api = PluginApi(parts.client)
        self._bindings: dict[str, _Binding] = {}  # by UID
        self._ready: set[_Binding] = set()  # those that wait for nothing but the API server, in a lane that moves
        self._tasks: set[asyncio.Task[None]] = set()
        self._lanes = Lanes(parts.client.held_back)
        self._room = asyncio.Event()

    def __len__(self) -> int:
        return len(self._bindings)

    @property
    def busy(self) -> bool:
        return bool(self._ready)

    @property
    def full(self) -> bool:
        return len(self._ready) >= _MOST_READY

    async def until_room(self) -> None:
        while self.full:
            self._room.clear()
            await self._room.wait()

    def start(self, entry: Entry, pod: Pod, node: str, profile: Profile, started: float) -> None:
        binding, parts = _Binding(entry, pod, node, profile, started), self._parts
        try:
            changed = profile.reserve(pod, node, parts.cluster)
            binding.claims = parts.claims.begin([each for each in changed if isinstance(each, ResourceClaim)])
            binding.reserved = parts.assumptions.reserve(
                each for each in changed if not isinstance(each, ResourceClaim)
            )
            parts.assumptions.assume(pod, node)
        except FAULTS as error:
            self._undo(binding, error)
            return
        self._bindings[pod.uid] = binding
        self._ready.add(binding)
        binding.task = asyncio.create_task(self._run(binding))
        self._tasks.add(binding.task)
        binding.task.add_done_callback(self._tasks.discard)

    def call_off(self, pod: Pod, cause: Exception) -> bool:
        """Frees the pod's room and sends it back to the queue, unless its binding has been sent."""
        binding = self._bindings.get(pod.uid)
        if binding is None or binding.sent or binding.task is None:
            return False
        binding.task.cancel()
        self._undo(binding, cause)
        return True

    async def stop(self, patience: float) -> None:
        """Gives the bindings that have been sent some time to be answered, so that they get their Events."""
        for binding in list(self._bindings.values()):
            if binding.task and not binding.sent:
                binding.task.cancel()
                self._unreserve(binding)
        try:
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=patience)
        finally:
            for task in self._tasks:
                task.cancel()

    async def _run(self, binding: _Binding) -> None:
        try:
            self._set_aside(binding)
            await self._prepare(binding)
            self._ready.add(binding)
            await self._bind(binding)
        except FAULTS as error:
            if self._bindings.get(binding.pod.uid) is binding:  # else it was called off, and a plugin hid that
                self._undo(binding, error)
            return
        self._end(binding)
        self._parts.reporter.bound(binding.entry, binding.node, binding.started)
        for plugin in binding.profile.at["postBind"]:
            try:
                await run_hook("PostBind", plugin, plugin.post_bind, *self._arguments(binding), self._api)
            except FAULTS as error:
                _log.error("A plugin failed after the pod was bound", pod=binding.pod.key, error=error)

    async def _prepare(self, binding: _Binding) -> None:
        arguments = self._arguments(binding)
        for plugin in binding.profile.at["permit"]:
            try:
                async with asyncio.timeout(_PERMIT_SECONDS):
                    await run_hook("Permit", plugin, plugin.permit, *arguments)
            except TimeoutError:
                raise Unschedulable(f"rejected due to timeout after waiting 15m0s at plugin {plugin.name}") from None
        for plugin in binding.profile.at["preBind"]:
            await run_hook("PreBind", plugin, pre_bind_of(plugin), *arguments, self._api)
        if self._bindings.get(binding.pod.uid) is not binding:
            raise TrimtabError("the binding was called off")

    async def _bind(self, binding: _Binding) -> None:
        try:
            async with self._lanes.turn(binding.pod, lambda: self._set_aside(binding)):
                await self._parts.claims.write(binding.pod, binding.claims)
                self._parts.client.before_write()  # an extender or a plugin may bind by other means
                binding.sent = True
                await self._send(binding)
        except TrimtabError as error:
            self._set_aside(binding)
            if not binding.sent or _was_refused(error) or not await self._has_landed(binding):
                raise

    async def _send(self, binding: _Binding) -> None:
        if self._parts.extenders.binds and await self._parts.extenders.bind(binding.pod, binding.node):
            return
        for plugin in binding.profile.at["bind"]:
            if await run_hook("Bind", plugin, plugin.bind, *self._arguments(binding), self._api):
                return
        raise Unschedulable("no bind plugin took the pod")

    async def _has_landed(self, binding: _Binding) -> bool:
        """The room stays held until the server says. It is asked twice, as the write may still be on its way."""
        if await self._node_on_server(binding.pod) == binding.node:
            return True
        await asyncio.sleep(_LATE_WRITE_SECONDS)
        return await self._node_on_server(binding.pod) == binding.node

    async def _node_on_server(self, pod: Pod) -> str | None:
        failures = 0
        while True:
            try:
                found = msgspec.json.decode(await self._parts.client.request("GET", PODS.path(pod.key)))
                return found["spec"].get("nodeName") if found["metadata"]["uid"] == pod.uid else None
            except KubeError as error:
                if isinstance(error, ApiError) and error.status in (403, 404):
                    return None
            await asyncio.sleep(backoff(failures := failures + 1))

    def _undo(self, binding: _Binding, error: BaseException) -> None:
        self._end(binding)
        self._unreserve(binding)
        self._parts.assumptions.release(binding.reserved)
        self._parts.assumptions.forget(binding.pod)
        self._parts.retry(binding.entry, error, binding.started)

    def _unreserve(self, binding: _Binding) -> None:
        for plugin in reversed(binding.profile.at["reserve"]):
            try:
                plugin.unreserve(binding.pod, binding.node, self._parts.cluster)
            except FAULTS as error:
                _log.error("A plugin failed to unreserve", plugin=plugin.name, pod=binding.pod.key, error=repr(error))

    def _end(self, binding: _Binding) -> None:
        self._bindings.pop(binding.pod.uid, None)
        self._parts.claims.end(binding.claims)
        self._set_aside(binding)

    def _set_aside(self, binding: _Binding) -> None:
        self._ready.discard(binding)
        if len(self._ready) <= _MOST_READY - CONNECTIONS:  # room for a whole slice of decisions
            self._room.set()

    def _arguments(self, binding: _Binding) -> tuple[object, ...]:
        return binding.pod, binding.node, self._parts.cluster


def _was_refused(error: TrimtabError) -> bool:
    """After a timeout, a 5xx or a failure inside a plugin or extender, the pod may be bound all the same."""
    return isinstance(error.__cause__, KubeError) and error.__cause__.definite
