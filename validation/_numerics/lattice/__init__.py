"""Rank a point among others on a line through it, by the density along that line."""
