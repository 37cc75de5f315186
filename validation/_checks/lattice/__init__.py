"""The checks that need no reference: a model against simulated sets, and draws against a model."""
