"""Weather forecasts, and the weather as it turned out."""
