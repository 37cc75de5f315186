"""The one driver of the checks, and the public functions that call it."""
