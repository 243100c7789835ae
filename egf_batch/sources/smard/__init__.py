"""SMARD, the market data of the Bundesnetzagentur."""
