"""Plays one cycle and prints what it cost: `python -P one_cycle.py SRC DUMP POLICY [FLAG...]`.

It uses only the documented library, so SRC may be the source of any release.
"""

import gc
import inspect
import json
import sys
import time
from datetime import UTC, datetime


def main(source: str, dump: str, policy: str, *flags: str) -> None:
    sys.path.insert(0, source)
    import trimtab

    if not trimtab.__file__.startswith(source):
        sys.exit(f"{source} holds no package trimtab")
    known = inspect.signature(trimtab.plan).parameters  # a release without `allow_outage` allows outages
    options = {name: json.loads(value) for name, value in (flag.split("=") for flag in flags) if name in known}
    cluster = trimtab.load_dump(dump)
    gc.freeze()
    began = time.process_time()
    plan = trimtab.plan(cluster, policy, now=datetime(2030, 1, 1, tzinfo=UTC), **options)
    seconds = time.process_time() - began
    moves, ends = [*plan.moves, *plan.later], (node.final or node.after for node in plan.nodes)
    excess = sum(max(0, end["cpu"] - 50, end["memory"] - 50) for end in ends)
    print(json.dumps([seconds, len(moves), moves[-1].round if moves else 0, excess]))


if __name__ == "__main__":
    main(*sys.argv[1:])
