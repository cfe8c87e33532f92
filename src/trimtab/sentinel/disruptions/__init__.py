"""Who took which pod, and what went down for it. `tracker` sees it happen; `traces` reads what is left afterwards."""
