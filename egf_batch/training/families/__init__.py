"""Training the models that are there to be compared."""
