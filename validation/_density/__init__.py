"""Compare two densities, and explain a difference."""
