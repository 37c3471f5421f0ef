"""A net for other frontends: ONNX, a torch program, plain weights, or a web site."""
