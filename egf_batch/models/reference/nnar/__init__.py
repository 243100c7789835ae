"""`nnar`"""
