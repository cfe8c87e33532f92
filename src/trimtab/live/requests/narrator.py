"""Tells a person at a terminal of each step of a move, on top of the Events and the warnings."""

from collections.abc import Callable

from trimtab.descheduling.plan import Move, Plan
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
        """By UID, as they were last seen."""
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

    def landed(self, move: Move, replacement: Pod) -> None:
        super().landed(move, replacement)
        self._follow(replacement)

    def missed(self, move: Move, replacement: Pod, why: str) -> None:
        super().missed(move, replacement, why)
        self._follow(replacement)

    def _follow(self, replacement: Pod) -> None:
        self.replacements[replacement.uid] = replacement
        if node := replacement.node_name:
            self.say(f"{replacement.key} is {'Ready' if replacement.ready else 'starting'} on {node}.")

    def _notice(self, _: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(new, Pod) and (old := self.replacements.get(new.uid)):
            self.replacements[new.uid] = new
            if new.ready and not old.ready:
                self.say(f"{new.key} is Ready on {new.node_name}.")
