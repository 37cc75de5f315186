"""Sources of truth: cases, their families, groups of cases, and bounds on their rounding."""
