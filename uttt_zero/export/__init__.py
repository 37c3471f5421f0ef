"""Export a net for other frontends: as ONNX, a torch program, plain weights, or a web site."""
