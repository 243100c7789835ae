"""What fits and exports. Needs the `train` extra."""
