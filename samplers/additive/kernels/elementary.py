"""The exponential and the logarithm in plain arithmetic, good to rounding error, so that loops over rows vectorise."""

import math

import numpy as np

from .jit import inlined

# Adding it rounds a number to a whole one, which is then the lowest bits of the sum.
_ROUNDER = 1.5 * 2**52
_LOG2_HIGH, _LOG2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_EXP_TERMS = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_LOG_TERMS = tuple(2 / power for power in range(19, 0, -2))
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD


@inlined
def exp(x: float) -> float:
    """It stays positive and finite, between exp(-700) and exp(700)."""
    x = min(max(x, -700.0), 700.0)
    rounded = x * (1 / math.log(2)) + _ROUNDER
    rest, series = x - (rounded - _ROUNDER) * _LOG2_HIGH - (rounded - _ROUNDER) * _LOG2_LOW, 0.0
    for index in range(len(_EXP_TERMS)):
        series = series * rest + _EXP_TERMS[index]
    return series * np.int64(np.float64(rounded).view(np.int64) + 1023 << 52).view(np.float64)


@inlined
def log(x: float) -> float:
    """For a positive, finite x."""
    bits = np.float64(x).view(np.int64) - _ROOT_HALF_BITS
    mantissa = np.int64((bits & 2**52 - 1) + _ROOT_HALF_BITS).view(np.float64)
    ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
    for index in range(len(_LOG_TERMS)):
        series = series * (ratio * ratio) + _LOG_TERMS[index]
    return series * ratio + np.int32(bits >> 52) * math.log(2)


@inlined
def softplus(x: float) -> tuple[float, float]:
    """log(1 + exp(x)), and its slope."""
    small = exp(-abs(x))
    return max(x, 0.0) + log(1 + small), (1.0 if x > 0 else small) / (1 + small)
