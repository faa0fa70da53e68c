"""A first eval.yaml, from a look at a dataset and at the application beside it."""
