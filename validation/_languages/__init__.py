"""Each modelling language as a `NamedModel`."""
