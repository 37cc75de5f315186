"""Sequence logos and conserved sites."""
