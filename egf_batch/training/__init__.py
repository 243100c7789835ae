"""What the models share in training: samples, the loop and the export to ONNX. Needs the `train` extra."""
