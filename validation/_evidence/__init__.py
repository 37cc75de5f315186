"""The evidence check."""
