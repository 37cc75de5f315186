"""Say where two densities differ, and name the slip if a known one accounts for all of it."""
