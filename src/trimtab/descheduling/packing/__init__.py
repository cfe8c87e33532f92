"""The cheapest set of nodes that holds every pod: searched for on arrays, then passed through the planner."""
