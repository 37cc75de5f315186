"""PyMC models as `Model`s. All handling of PyTensor's graphs lives here."""
