"""Deposes leaders, kills the API server and revokes the token, in shuffled rounds so that each comes up."""

import itertools
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random

from lab.controlplane import ControlPlane
from lab.soak.record import Record
from lab.soak.replicas import DESCHEDULER, SCHEDULER, Replica, Token
from lab.soak.tally import Tally, say
from lab.soak.witness import Witness


class Blows:
    def __init__(self, plane: ControlPlane, witness: Witness, record: Record, tally: Tally, seed: int) -> None:
        self.token = Token(plane)
        self.replicas: Sequence[Replica] = ()
        self._plane, self._witness, self._record, self._tally = plane, witness, record, tally
        self._random = Random(f"blows {seed}")
        self._blows = self._deal()

    def strike_until(self, ends: float) -> None:
        while True:
            self.pass_time(min(self._random.uniform(8, 20), ends - time.monotonic()))
            if time.monotonic() >= ends:
                break
            if blow := next(self._blows)():
                self._tally.count(blow)
                say(f"{blow}: {self._tally.counts[blow]}")

    def pass_time(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))
        for replica in self.replicas:
            replica.supervise(self._tally)

    def _deal(self) -> Iterator[Callable[[], str | None]]:
        deposals = [partial(self._depose, program) for program in (SCHEDULER, DESCHEDULER)]
        blows: list[Callable[[], str | None]] = [*deposals, *deposals, self._kill_api_server, self._rotate_token]
        return itertools.chain.from_iterable(self._random.sample(blows, len(blows)) for _ in itertools.count())

    def _depose(self, program: str) -> str | None:
        """A lasting leader is paused until the other has taken over, and wakes with its old work in hand."""
        if not (leader := self.leader(program)):
            return None
        if not leader.lasting:
            leader.process.kill()
            leader.restart()
            return f"{program} leaders killed"
        leader.process.send(signal.SIGSTOP)
        gives_up = time.monotonic() + 40
        while self.leader(program) is leader and time.monotonic() < gives_up:
            self.pass_time(0.5)
        self.pass_time(self._random.uniform(0, 3))
        leader.process.send(signal.SIGCONT)
        return f"{program} leaders paused"

    def leader(self, program: str) -> Replica | None:
        with self._witness.lock:
            holders = [term.holder for term in self._record.terms[program][-1:] if term.holder]
        return next((replica for replica in self.replicas if replica.caller.identity in holders), None)

    def _kill_api_server(self) -> str:
        self._plane.restart_apiserver()
        return "API servers killed"

    def _rotate_token(self) -> str:
        self.token.rotate()
        return "tokens rotated"
