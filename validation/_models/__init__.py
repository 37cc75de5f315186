"""Each modelling language as a `Model`, and the diagnosis of a model that is wrong."""
