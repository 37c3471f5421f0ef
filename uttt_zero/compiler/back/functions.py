"""The element-wise functions, as formulas for any machine. Each is accurate to about 2e-7."""

import math
from collections.abc import Callable, Sequence

from uttt_zero.compiler.back.machine import Machine, Vector
from uttt_zero.compiler.graph import Kind

_LARGEST_POWER = 87.0  # the largest power of e that fits a float32, with room to spare
_LOG_2 = (0.693359375, -2.12194440e-4)  # in two parts, of which the first multiplies exactly
# Abramowitz and Stegun, "Handbook of Mathematical Functions", 26.2.17.
_TAIL_SCALE, _TAIL = 0.2316419, (0.319381530, -0.356563782, 1.781477937, -1.821255978, 1.330274429)


def _polynomial(m: Machine, x: Vector, coefficients: Sequence[float]) -> Vector:
    total = m.vector("copy", coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = m.vector("madd", total, x, coefficient)
    return total


def _exp(m: Machine, x: Vector) -> Vector:
    """Split off a power of two, and take the Taylor series of the rest."""
    clamped = m.vector("select", x > _LARGEST_POWER, _LARGEST_POWER, x)
    power = m.vector("floor", m.vector("madd", clamped, 1 / math.log(2), 0.5))
    rest = clamped - power * _LOG_2[0] - power * _LOG_2[1]
    series = _polynomial(m, rest, [1 / math.factorial(n) for n in range(7)])
    return m.vector("select", x < -_LARGEST_POWER, 0.0, series * m.vector("exp2", power))


def _log(m: Machine, x: Vector) -> Vector:
    """Split off a power of two, and take the series of artanh for the rest."""
    power = m.vector("logb", x * math.sqrt(2))
    rest = x * m.vector("exp2", 0.0 - power)
    ratio = (rest - 1.0) / (rest + 1.0)
    series = ratio * _polynomial(m, ratio * ratio, [2 / n for n in (1, 3, 5, 7, 9)])
    outside = m.vector("select", x.equals(0.0), -math.inf, math.nan)
    return m.vector("select", x > 0.0, series + power * math.log(2), outside)


def _normal_cdf(m: Machine, x: Vector) -> Vector:
    t = 1.0 / (1.0 + _TAIL_SCALE * m.vector("max", x, 0.0 - x))
    tail = _exp(m, -0.5 * x * x) * t * _polynomial(m, t, [c / math.sqrt(math.tau) for c in _TAIL])
    return m.vector("select", x < 0.0, tail, 1.0 - tail)


FUNCTIONS: dict[Kind, Callable[..., Vector]] = {
    Kind.WHERE: lambda m, test, a, b: m.vector("select", test > 0.0, a, b),
    Kind.DIVIDE: lambda m, a, b: a / b,
    Kind.MAXIMUM: lambda m, a, b: m.vector("max", a, b),
    Kind.GREATER: lambda m, a, b: m.vector("select", a > b, 1.0, 0.0),
    Kind.EQUAL: lambda m, a, b: m.vector("select", a.equals(b), 1.0, 0.0),
    Kind.RELU: lambda m, x: m.vector("max", x, 0.0),  # a NaN passes through, so that it is noticed
    Kind.FLOOR: lambda m, x: m.vector("floor", x),
    Kind.SQRT: lambda m, x: m.vector("sqrt", x),
    Kind.EXP: _exp,
    Kind.LOG: _log,
    Kind.SIGMOID: lambda m, x: 1.0 / (1.0 + _exp(m, 0.0 - x)),
    Kind.NORMAL_CDF: _normal_cdf,
    Kind.DETACH: lambda m, x: x,
}


def arity_of(kind: Kind) -> int:
    return FUNCTIONS[kind].__code__.co_argcount - 1
