"""Compile kernels with Numba, and keep them on disk."""
