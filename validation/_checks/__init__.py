"""The density, posterior and evidence checks, and the one place that makes verdicts."""
