"""From the models' outputs to one forecast: hindcasts, the blend, calibration, bounds and the explanation."""
