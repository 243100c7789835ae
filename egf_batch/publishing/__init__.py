"""Runs in the store: their files, manifest and pointers."""
