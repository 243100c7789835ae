"""`lstm-step` and `lstm-block`"""
