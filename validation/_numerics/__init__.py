"""Rounding, slopes, the search for modes and the lattice: one of each."""
