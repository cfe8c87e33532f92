"""Writes a generated cluster as a dump: `python -m lab.generate 1000 dump.json`."""

import argparse
from pathlib import Path

from lab.generate import generate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("nodes", type=int)
parser.add_argument("file", type=Path)
parser.add_argument("--pods-per-node", type=float, default=29)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--deployments", action="store_true", help="put one over each ReplicaSet")
parser.add_argument("--full", action="store_true", help="smaller nodes, and a budget for every workload")
arguments = parser.parse_args()
generated = generate(
    arguments.nodes, arguments.pods_per_node, arguments.seed, deployments=arguments.deployments, full=arguments.full
)
generated.write(arguments.file)
