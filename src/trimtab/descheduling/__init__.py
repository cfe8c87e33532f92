"""Which pods should move: the policy, its strategies, and the planner that verifies each landing."""
