"""The contracts, the results, and the one function that decides a verdict."""
