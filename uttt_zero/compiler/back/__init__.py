"""The back end: kernels that are written once, and the machines that turn them into code."""
