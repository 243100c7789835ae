"""`deepar`"""
