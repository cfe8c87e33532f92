"""May this pod go? Protections, owners, budgets and volumes."""
