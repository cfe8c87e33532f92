"""What happened in a run, and what was wrong with it."""

import sys
import threading
import time
from collections import Counter


class Tally:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.violations: list[tuple[str, str]] = []
        """Each as the rule that was broken, and how."""
        self._lock = threading.Lock()

    def count(self, what: str, times: int = 1) -> None:
        with self._lock:
            self.counts[what] += times

    def violate(self, rule: str, detail: str) -> None:
        with self._lock:
            if (rule, detail) not in self.violations:
                self.violations.append((rule, detail))
                say(f"VIOLATION of '{rule}': {detail}")


def say(text: str) -> None:
    print(time.strftime("%H:%M:%S", time.gmtime()), text, file=sys.stderr, flush=True)
