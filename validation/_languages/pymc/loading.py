"""Import PyMC ahead of its first use."""


def load_pymc() -> None:
    """PyTensor raises the recursion limit as it loads, and Hypothesis objects to that mid-test."""
    import pymc  # noqa: F401
