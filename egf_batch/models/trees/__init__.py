"""`trees`: gradient-boosted trees on the same features."""
