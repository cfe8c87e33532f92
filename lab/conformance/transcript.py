"""Reads kube-scheduler's decisions from its log."""

import json
import re
import time
from collections.abc import Iterator
from typing import TextIO

from lab.conformance.case import Answer
from lab.controlplane import Process

# The source files whose lines are read, each with the verbosity that they need.
VERBOSITY = "schedule_one=10,default_preemption=5,preemption=2,default_binder=3,binder=4"

_PHRASE = re.compile(r'\] "([^"]+)"')
_FIELD = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*"|\S+)')
_REFUSED_WRITE = "forbidden"
_PATIENCE = 120


class Transcript:
    def __init__(self, scheduler: Process, log: TextIO) -> None:
        self._scheduler, self._log = scheduler, log

    def answer(self, pod: str) -> Answer:
        """Waits for the end of the pod's attempt. By then kube-scheduler has given back all that it reserved."""
        answer = Answer()
        for phrase, fields in self._entries():
            if phrase == "Pod is a potential preemption victim on node":
                answer.victims.setdefault(fields["node"], set()).add(fields["pod"])
            elif phrase == "Error updating pod" and fields["pod"] == pod:
                break
            elif fields.get("pod") == pod:
                _note(answer, phrase, fields)
        return answer

    def _entries(self) -> Iterator[tuple[str, dict[str, str]]]:
        line, deadline = "", time.monotonic() + _PATIENCE
        while True:
            line += self._log.readline()
            if line.endswith("\n"):
                if phrase := _PHRASE.search(line):
                    pairs = _FIELD.findall(line, phrase.end())
                    yield phrase[1], {name: _unquoted(value) for name, value in pairs}
                line = ""
            elif self._scheduler.running and time.monotonic() < deadline:
                time.sleep(0.002)
            else:
                raise TimeoutError(f"kube-scheduler gave no answer:\n{self._scheduler.log()[-3000:]}")


def _unquoted(value: str) -> str:
    return str(json.loads(value)) if "\\" in value else value.strip('"')


def _note(answer: Answer, phrase: str, fields: dict[str, str]) -> None:
    match phrase:
        case "Plugin scored node for pod":
            answer.scores.setdefault(fields["node"], {})[fields["plugin"]] = int(fields["score"])
        case "Calculated node's final score for pod":
            answer.feasible.add(fields["node"])
        case "AssumePodVolumes" | "Attempting to bind pod to node":
            answer.node = fields["node"]
            answer.feasible.add(fields["node"])
        case "Plugin failed" if _REFUSED_WRITE in fields["err"] and "node" in fields:  # as it wrote a pod's claims
            answer.node = fields["node"]
            answer.feasible.add(fields["node"])
        case "the target node for the preemption is determined":
            answer.node = fields["node"]
        case "Unable to schedule pod; no fit; waiting":
            answer.message = fields["err"]
        case "Error scheduling pod; retrying" if _REFUSED_WRITE not in fields["err"]:
            answer.error = fields["err"]
