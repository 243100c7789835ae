"""`lstm`: small networks shared by all series."""
