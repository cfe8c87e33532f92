"""Picks the Events of evictions out of a dump or a live list, in either Event API."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime

import msgspec

from trimtab.errors import InputError
from trimtab.objects.decoder import Decoder, Json
from trimtab.objects.kinds import Kind, KubeObject
from trimtab.objects.meta import Time, Wire
from trimtab.objects.node import Node
from trimtab.objects.pod import Condition, Pod
from trimtab.sentinel.disruptions.actors import Statement
from trimtab.sentinel.observations import BrakeEvent, BrakeView, EvictionEvent, Outcome
from trimtab.sentinel.sources import statements

EVENT = Kind("Event", "v1", "events")
Held = Callable[[str], Pod | None]
"""By key, a pod that the process has in memory already."""
BRAKE_SET = "BrakeSet"
OF_DISRUPTIONS = "involvedObject.kind=Pod", f"reportingComponent={statements.INTERCEPTOR}"
_ACTION = "Descheduled"
_NODE = re.compile(r"\bfrom (\S+) node\b")
# Before it had an action, upstream's Event had this reason and named the strategy in its message.
_OLD_STRATEGY = re.compile(r"descheduler \((\w+)")


class _Reference(Wire, frozen=True):
    name: str = ""
    namespace: str | None = None
    uid: str | None = None
    kind: str | None = None


class _Series(Wire, frozen=True):
    count: int = 1
    last_observed_time: Time | None = None


class _Metadata(_Reference, frozen=True):
    creation_timestamp: Time | None = None
    annotations: dict[str, str] | None = None


class _Gist(Wire, frozen=True):
    action: str | None = None
    reason: str | None = None
    reporting_component: str | None = None
    reporting_controller: str | None = None

    @property
    def is_deschedulers(self) -> bool:
        return _ACTION in (self.action, self.reason)

    @property
    def may_be_statement(self) -> bool:
        return self.reason in statements.REASONS or statements.INTERCEPTOR in (
            self.reporting_component,
            self.reporting_controller,
        )


class _Source(Wire, frozen=True):
    component: str | None = None
    host: str | None = None


class _Event(_Gist, frozen=True):
    metadata: _Metadata = _Metadata()
    type: str | None = None
    involved_object: _Reference | None = None
    regarding: _Reference | None = None
    message: str | None = None
    note: str | None = None
    event_time: Time | None = None
    first_timestamp: Time | None = None
    last_timestamp: Time | None = None
    count: int | None = None
    series: _Series | None = None
    source: _Source | None = None
    deprecated_source: _Source | None = None
    deprecated_last_timestamp: Time | None = None


class _NodeStatus(Wire, frozen=True):
    conditions: tuple[Condition, ...] | None = None


class _Node(Wire, frozen=True):
    metadata: _Metadata = _Metadata()
    status: _NodeStatus | None = None


class EventDecoder(Decoder):
    """Decodes a cluster as usual, and keeps aside the Events of evictions and of the brake, and when nodes joined."""

    def __init__(self, extra_kinds: Iterable[Kind], held: Held | None = None) -> None:
        super().__init__([EVENT, *extra_kinds])
        self._held = held
        self.saw_events = False
        self.evictions: dict[str, EvictionEvent] = {}
        self.statements: set[Statement] = set()
        self.brake: BrakeEvent | None = None
        self.joined: dict[str, datetime] = {}

    def decode(self, kind: str, data: Json) -> KubeObject | None:
        if kind not in (EVENT.name, EVENT.id):
            found = super().decode(kind, data)
            if isinstance(found, Pod) and self._held and (same := self._held(found.key)) == found:
                return same
            if isinstance(found, Node) and (time := _joined(data)):
                self.joined[found.name] = time
            return found
        self.saw_events = True
        try:
            gist = msgspec.json.decode(data, type=_Gist)
            if statement := _statement(gist, data):
                self.statements.add(statement)
            if gist.is_deschedulers:
                event = _read(msgspec.json.decode(data, type=_Event))
                self.evictions[event.uid] = event
            elif gist.reason == BRAKE_SET and (told := _read_brake(msgspec.json.decode(data, type=_Event))):
                self.brake = max(self.brake or told, told, key=lambda each: each.time)
        except msgspec.ValidationError as error:
            raise InputError(f"an Event cannot be read: {error}") from None
        return None


def statement_in(data: Json) -> Statement | None:
    """None too for an Event that cannot be read, of which the audits tell."""
    try:
        return _statement(msgspec.json.decode(data, type=_Gist), data)
    except (msgspec.ValidationError, InputError):
        return None


def _statement(gist: _Gist, data: Json) -> Statement | None:
    if not (gist.is_deschedulers or gist.may_be_statement):
        return None
    event = msgspec.json.decode(data, type=_Event)
    if (told := _told(event)) is None:
        return None
    if not gist.is_deschedulers:
        return statements.of_others(told)
    eviction = _read(event)
    return statements.of_descheduler(told, eviction) if eviction.outcome == "evicted" else None


def _told(event: _Event) -> statements.Told | None:
    meta, about = event.metadata, event.involved_object or event.regarding
    source = event.source or event.deprecated_source or _Source()
    last = (event.series and event.series.last_observed_time) or event.last_timestamp or event.deprecated_last_timestamp
    time = last or event.event_time or event.first_timestamp or meta.creation_timestamp
    if about is None or time is None:
        return None
    return statements.Told(
        author=event.reporting_component or event.reporting_controller or source.component or "",
        reason=event.reason or "",
        text=event.message or event.note or "",
        time=time,
        about=f"{about.namespace or meta.namespace or 'default'}/{about.name}",
        kind=about.kind or "",
        uid=about.uid or meta.uid or f"{meta.namespace}/{meta.name}",
        host=source.host or "",
        facts=meta.annotations or {},
    )


def _joined(data: Json) -> datetime | None:
    """A node that is Ready again after an outage is as empty as a new one."""
    try:
        node = msgspec.json.decode(data, type=_Node)
    except msgspec.ValidationError:
        return None
    conditions = (node.status and node.status.conditions) or ()
    times = [each.last_transition_time for each in conditions if each.type == "Ready"]
    return max(filter(None, [node.metadata.creation_timestamp, *times]), default=None)


def _read(event: _Event) -> EvictionEvent:
    meta, series = event.metadata, event.series or _Series(event.count or 1, event.last_timestamp)
    pod = event.involved_object or event.regarding
    first = event.event_time or event.first_timestamp or event.last_timestamp or meta.creation_timestamp
    if pod is None or first is None:
        raise InputError(f"Event {meta.namespace}/{meta.name} tells of an eviction but lacks its pod or its time")
    text = event.message or event.note or ""
    node = _NODE.search(text)
    outcome = _outcome(event, text)
    return EvictionEvent(
        uid=meta.uid or f"{meta.namespace}/{meta.name}",
        pod=f"{pod.namespace or meta.namespace or 'default'}/{pod.name}",
        time=series.last_observed_time or first,
        strategy=_strategy(event, text) if outcome == "evicted" else "NotSet",
        outcome=outcome,
        node=node[1] if node else None,
        count=max(series.count, 1),
        first_time=first,
    )


def _read_brake(event: _Event) -> BrakeEvent | None:
    facts, time = event.metadata.annotations or {}, event.event_time or event.metadata.creation_timestamp
    if not (time and (reason := facts.get("trimtab.io/reason"))):
        return None
    workloads, nodes = (
        [*filter(None, facts.get(f"trimtab.io/{key}", "").split(","))] for key in ("workloads", "nodes")
    )
    return BrakeEvent(time, BrakeView(reason, workloads, nodes))


def _outcome(event: _Event, text: str) -> Outcome:
    if event.type != "Warning" and event.reason != "EvictionFailed":
        return "evicted"
    return "refusals" if "eviction limit exceeded" in text else "errors"


def _strategy(event: _Event, text: str) -> str:
    if event.reason and event.reason != _ACTION:
        return event.reason
    named = _OLD_STRATEGY.search(text)
    return named[1] if named else "NotSet"
