"""What models are given: named inputs, built by one piece of code for training and serving."""
