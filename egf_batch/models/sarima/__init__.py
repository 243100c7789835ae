"""`sarima`: a regression with seasonal ARIMA errors."""
