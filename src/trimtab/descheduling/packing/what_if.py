"""What other arguments would save, by plain best-fit, which is quick and a little short of the search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trimtab.descheduling.packing.end_state import Brief, saving_of, survey, with_reserve
from trimtab.descheduling.packing.problem import Problem
from trimtab.descheduling.packing.search import search
from trimtab.descheduling.planner.handle import Planner
from trimtab.descheduling.wording import money

_MOST_FULLER = 200  # nodes above the thresholds that are looked at, since a live cycle pays for this too


def forgone(brief: Brief, fuller: Sequence[str], saved: float, planner: Planner) -> Iterator[str]:
    """`fuller` are the nodes above the thresholds, the least used first. `saved` is what the plan is known to save."""
    arguments = [name for name, is_set in (("survive", brief.reserve), ("minNodesIn", brief.bounds.floors)) if is_set]
    if not (fuller or arguments):
        return
    wide, _ = survey(brief._replace(underused=[*brief.underused, *fuller[:_MOST_FULLER]]), planner)
    narrow = replace(wide, optional=wide.optional & ~np.isin(wide.nodes, fuller))

    def saving(problem: Problem, brief: Brief) -> float:
        return round(saving_of(with_reserve(search(problem, best_fit=True), brief, planner), brief, planner), 6)

    saved = max(round(saved, 6), saving(narrow, brief))
    if fuller and (more := saving(wide, brief) - saved) > 0:
        how = "" if planner.options.steer else ", with --steer"
        yield f"thresholds of 100 would save about {money(more)} more{how}"
    if arguments:
        cost = max(0, saving(replace(narrow, floors=[]), brief._replace(reserve=None)) - saved)
        yield f"the nodes that stay for {' and '.join(arguments)} cost {f'about {money(cost)}' if cost else 'nothing'}"
