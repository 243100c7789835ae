"""`seq2seq`, `cnn-lstm` and `transformer`"""
