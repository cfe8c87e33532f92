"""Example plugins that put pods on cheap nodes, and keep delicate pods off spot nodes."""

from trimtab_costs.avoid_spot import AvoidSpot
from trimtab_costs.move_to_cheaper import MoveToCheaper
from trimtab_costs.prefer_cheap import PreferCheap

__all__ = ["AvoidSpot", "MoveToCheaper", "PreferCheap"]
