"""`tbats`"""
