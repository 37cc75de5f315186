"""A user's own PyMC model: which part of it is the case, whether it is right, and why not."""
