"""What a lost node or zone would take down, what blocks an upgrade, and what is wasted."""
