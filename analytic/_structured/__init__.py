"""Priors that are conjugate once a few unknowns, a change point or a subset is given."""
