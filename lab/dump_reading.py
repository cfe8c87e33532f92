"""How long a JSON dump takes to load, against what msgspec needs just to decode the fields that are used.

python -m lab.dump_reading dump.json
"""

import argparse
import gc
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from trimtab.cluster.loading import load_dumps
from trimtab.objects.pod_reader import WirePod


class _List(msgspec.Struct):
    # Every item is decoded as a pod, which spares the baseline finding kinds and most of the work on nodes.
    items: list[WirePod]


def _best_seconds(work: Callable[[], object], runs: int) -> float:
    seconds = []
    for _ in range(runs):
        gc.collect()
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
        del result
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path, help="a List in plain JSON, as kubectl writes it")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    gc.disable()
    data, decode = arguments.dump.read_bytes(), msgspec.json.Decoder(_List).decode
    objects = len(decode(data).items)
    baseline = _best_seconds(lambda: decode(data), arguments.runs)
    ours = _best_seconds(lambda: load_dumps([str(arguments.dump)]), arguments.runs)
    print(f"{objects:,} objects of {len(data) // objects:,} bytes; CPU time, best of {arguments.runs}")
    print(f"msgspec alone, from memory   {baseline / objects * 1e6:6.1f} us an object")
    print(f"file to indexed cluster      {ours / objects * 1e6:6.1f} us an object   {ours / baseline:.2f}x")


if __name__ == "__main__":
    main()
