"""The ten families that are there to be compared. Each loads only when a run names it."""
