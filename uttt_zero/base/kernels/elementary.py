"""An exponential and a logarithm for kernels, in plain arithmetic.

A C library's versions would have to be imported into WebAssembly, and might round otherwise. These
work in float64, so their float32 results are nearly always the correctly rounded ones.
"""

import math

import numpy as np

from uttt_zero.base.kernels.jit import inline

_LN_2 = math.log(2)
_FRACTION_BITS, _STEP_BITS = 52, 5
_STEPS = 2**_STEP_BITS  # in each halving
_STEP = _LN_2 / _STEPS
_BITS_AT_STEP = np.array([math.exp(-step * _STEP) for step in range(_STEPS)]).view(np.int64)
# The coefficients of two Taylor series, the highest first.
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(4, -1, -1))
_ATANH_SERIES = tuple(1 / power for power in range(19, 0, -2))


@inline
def exp(x: np.float32) -> np.float32:
    """Return e^x, for x from -700 to 0."""
    steps = np.int64(0.5 - x * (1 / _STEP))
    rest, total = x + steps * _STEP, 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    # Lowering a float's exponent halves it.
    bits = _BITS_AT_STEP[steps & _STEPS - 1] - (steps >> _STEP_BITS << _FRACTION_BITS)
    return np.float32(total * np.int64(bits).view(np.float64))


@inline
def log1p(x: np.float32) -> np.float32:
    """Return the logarithm of 1 + x, for x from 0 up."""
    mantissa, doublings = 1.0 + float(x), 0
    while mantissa > 2:
        mantissa, doublings = mantissa / 2, doublings + 1
    ratio, total = (mantissa - 1) / (mantissa + 1), 0.0
    for coefficient in _ATANH_SERIES:
        total = total * ratio * ratio + coefficient
    return np.float32(doublings * _LN_2 + 2 * ratio * total)
