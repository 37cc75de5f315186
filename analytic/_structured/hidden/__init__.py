"""Mixture models and hidden Markov models: a sum over the observations' hidden labels."""
