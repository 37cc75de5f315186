"""Which variable is which, and the change of variables between two models."""
