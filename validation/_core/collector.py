"""Settings of Python's garbage collector, for the processes that are ours alone."""

import gc

_OBJECTS_PER_COLLECTION = 50_000  # Graphs and compilers make many, and most of them last.


def collect_seldom() -> None:
    """What is imported so far is never walked again. For PyMC, one walk takes half a second."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    gc.freeze()
