"""The pattern net on a CPU in the Fourier basis of its symmetries.

There a matrix that commutes with the 8 symmetries is block-diagonal, and takes about a fifth of
the products. Only ReLU and the gates need the units themselves, which are a few sums away.
"""
