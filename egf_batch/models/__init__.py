"""What forecasts. Never imports a training library."""
