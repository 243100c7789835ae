"""Model versions in the store, and which of them serve."""
