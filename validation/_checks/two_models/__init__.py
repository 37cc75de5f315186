"""The density check between two models: they agree if their log densities differ by a constant."""
