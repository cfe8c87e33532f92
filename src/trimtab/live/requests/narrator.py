"""Tells a person at a terminal of each step of a move, on top of the Events and the warnings."""

from collections.abc import Callable

from trimtab.descheduling.cycle.attempts import Attempt
from trimtab.descheduling.cycle.flight import Flight
from trimtab.descheduling.plan import Move, Plan
from trimtab.descheduling.wording import duration
from trimtab.live.events import EventWriter
from trimtab.live.mirror import Mirror
from trimtab.live.moves.metrics import Metrics
from trimtab.live.moves.reporter import Reporter
from trimtab.objects.kinds import KubeObject
from trimtab.objects.pod import Pod


class Narrator(Reporter):
    def __init__(self, events: EventWriter, mirror: Mirror, say: Callable[[str], None]) -> None:
        super().__init__(Metrics(), events)
        self.say = say
        self.expected = 0
        self.moves: list[Move] = []
        """Those whose pod has been evicted."""
        self.replacements: dict[str, Pod] = {}
        """By UID, as they were last seen. One that is deleted is taken out."""
        self._cluster = mirror.cluster
        mirror.listeners.append(self._notice)

    def first_plan(self, plan: Plan) -> None:
        """The check has shown its notes and warnings."""

    def released(self, move: Move) -> None:
        super().released(move)
        self.say(f"Starting a replacement beside {move.pod}.")

    def evicted(self, move: Move) -> None:
        super().evicted(move)
        self.moves.append(move)
        done = len(self.moves)
        self.say(f"Evicted {move.pod} from {move.source} ({done:,} of {max(done, self.expected):,}).")

    def left(self, move: Move) -> None:
        self.moves.append(move)
        self.say(f"Another program has evicted {move.pod} from {move.source}.")

    def proving(self, flight: Flight) -> None:
        if new := flight.replacement:
            self.say(f"Waiting {duration(flight.proof)} to see that {new.key} stays Ready.")

    def waiting_for(self, claim: Attempt) -> None:
        self.say(f"Waiting for another run, which is moving {claim.pod}.")

    def landed(self, move: Move, replacement: Pod) -> None:
        super().landed(move, replacement)
        self._follow(replacement)

    def missed(self, move: Move, replacement: Pod, why: str) -> None:
        super().missed(move, replacement, why)
        self._follow(replacement)

    def ended(self, flight: Flight) -> None:
        """A replacement that was deleted may have been replaced in turn."""
        super().ended(flight)
        if flight.retired and (new := flight.replacement) and new.node_name and new.uid not in self.replacements:
            self._follow(new)

    def _follow(self, replacement: Pod) -> None:
        new = self._cluster.pods.get(replacement.key)
        if new is None or new.uid != replacement.uid or new.terminating:
            return
        self.replacements[new.uid] = new
        if node := new.node_name:
            self.say(f"{new.key} is {'Ready' if new.ready else 'starting'} on {node}.")

    def _notice(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if not (isinstance(old, Pod) and old.uid in self.replacements):
            return
        if not isinstance(new, Pod) or new.uid != old.uid or new.terminating:
            del self.replacements[old.uid]
            self.say(f"{old.key} was deleted.")
            return
        self.replacements[new.uid] = new
        if new.ready and not old.ready:
            self.say(f"{new.key} is Ready on {new.node_name}.")
