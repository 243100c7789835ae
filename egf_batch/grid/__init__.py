"""Zones, series, local days and table schemas. Imports nothing of ours."""
