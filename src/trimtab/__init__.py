"""A Kubernetes scheduler, descheduler and eviction sentinel on one placement engine.

These names and `trimtab.testing` are the public API; docs/library.md lists the attributes that are promised. Each is
imported on first use, so that a command which needs no engine does not load it.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from trimtab.version import VERSION as __version__

if TYPE_CHECKING:
    from trimtab.cluster.arrays import Mask, Rows
    from trimtab.cluster.state import Cluster
    from trimtab.descheduling.goals import Goal, Guard, Onto, Rank, Restart
    from trimtab.descheduling.plan import Plan
    from trimtab.descheduling.planner.handle import Planner
    from trimtab.descheduling.planner.strategy import Strategy
    from trimtab.descheduling.plugin import EvictionContext, EvictionFilter
    from trimtab.errors import InputError, PluginError, TrimtabError
    from trimtab.formats.spec import Spec
    from trimtab.library import explain, load_dump, plan
    from trimtab.objects.kinds import Kind
    from trimtab.objects.node import Node
    from trimtab.objects.pod import Pod
    from trimtab.scheduling.decision import Decision
    from trimtab.scheduling.framework import Api, Filtering, Filters, Preemption, Rejection, Scores, Unschedulable
    from trimtab.scheduling.framework import Plugin as SchedulerPlugin

__all__ = [
    "Api",
    "Cluster",
    "Decision",
    "EvictionContext",
    "EvictionFilter",
    "Filtering",
    "Filters",
    "Goal",
    "Guard",
    "InputError",
    "Kind",
    "Mask",
    "Node",
    "Onto",
    "Plan",
    "Planner",
    "PluginError",
    "Pod",
    "Preemption",
    "Rank",
    "Rejection",
    "Restart",
    "Rows",
    "SchedulerPlugin",
    "Scores",
    "Spec",
    "Strategy",
    "TrimtabError",
    "Unschedulable",
    "__version__",
    "explain",
    "load_dump",
    "plan",
]

_HOMES = {
    "cluster.arrays": "Mask Rows",
    "cluster.state": "Cluster",
    "descheduling.goals": "Goal Guard Onto Rank Restart",
    "descheduling.plan": "Plan",
    "descheduling.planner.handle": "Planner",
    "descheduling.planner.strategy": "Strategy",
    "descheduling.plugin": "EvictionContext EvictionFilter",
    "errors": "InputError PluginError TrimtabError",
    "formats.spec": "Spec",
    "library": "explain load_dump plan",
    "objects.kinds": "Kind",
    "objects.node": "Node",
    "objects.pod": "Pod",
    "scheduling.decision": "Decision",
    "scheduling.framework": "Api Filtering Filters Preemption Rejection Scores Unschedulable",
}

if not TYPE_CHECKING:  # so that type checkers still catch a misspelt name

    def __getattr__(name):
        if name == "SchedulerPlugin":
            return import_module("trimtab.scheduling.framework").Plugin
        for module, names in _HOMES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(f"trimtab.{module}"), name))
        raise AttributeError(f"module 'trimtab' has no attribute {name!r}")

    def __dir__():
        return sorted(__all__)
