"""The check of a model's wiring: the slips that can be seen with no reference."""
