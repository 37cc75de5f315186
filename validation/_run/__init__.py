"""Taking cases through the checks."""
