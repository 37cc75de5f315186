"""The checks that run a sampler: on a user's model, and on a case's twin."""
