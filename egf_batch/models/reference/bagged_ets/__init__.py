"""`bagged-ets`"""
