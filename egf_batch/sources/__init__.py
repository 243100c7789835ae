"""Where data comes from. Every source gives the same table of readings."""
