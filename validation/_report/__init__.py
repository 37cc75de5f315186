"""A report, in each form that it takes."""
