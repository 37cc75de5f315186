"""A model's density against simulated sets of parameters and data."""
