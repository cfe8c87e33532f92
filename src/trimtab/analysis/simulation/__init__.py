"""A policy run for several cycles in the engine alone, verified and as upstream would."""
