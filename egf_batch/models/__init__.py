"""A folder for each model: `predict.py`, and `train.py` if it learns. Only the second imports a training library."""
