"""The functions of curves whose shape is known.

A periodic curve is a sum of harmonics. A monotone one is an amplitude times a *blend* of ramps, whose weights are
positive and sum to 1, so it is monotone in every draw. Most weights are tiny, which leaves room for flat stretches.
"""

import math

import numpy as np

from .jit import Floats, inner

# After the straight line, the range is cut into these numbers of pieces, with a ramp around each cut and each end.
_PIECES = (1, 2, 4, 8, 16)
# The blend's Dirichlet concentrations: of the line, and of each ramp at each scale.
BLEND = np.repeat([0.15, 0.05, 0.05, 0.04, 0.025, 0.015], [1, *(pieces + 1 for pieces in _PIECES)])
RAMPS, _CONCENTRATION = len(BLEND), float(BLEND.sum())
# Smaller weights would underflow. The prior gives them a chance below 1e-4.
LEAST_SHARE = 1e-285


@inner
def fill_waves(phase: float, curves: Floats, row: int) -> None:
    """The sine and the cosine of each harmonic in turn, at unit variance."""
    step_sine, step_cosine = math.sin(2 * math.pi * phase), math.cos(2 * math.pi * phase)
    sine, cosine = 0.0, math.sqrt(2)
    for function in range(len(curves)):
        if function % 2 == 0:
            sine, cosine = sine * step_cosine + cosine * step_sine, cosine * step_cosine - sine * step_sine
        curves[function, row] = cosine if function % 2 else sine


@inner
def _rise(distance: float) -> float:
    """The integral of a triangle from -1 to 1."""
    inside = min(max(distance, -1.0), 1.0)
    return 0.5 + inside * (1 - 0.5 * abs(inside))


@inner
def fill_ramps(position: float, curves: Floats, row: int) -> None:
    """The line, then quadratic I-splines at each scale. Each rises from 0 to 1 over the range."""
    function = 0
    if len(curves):
        curves[0, row] = position
    for pieces in _PIECES:
        for cut in range(pieces + 1):
            function += 1
            if function < len(curves):
                start, end = _rise(float(-cut)), _rise(float(pieces - cut))
                curves[function, row] = (_rise(position * pieces - cut) - start) / (end - start)


@inner
def draw_blend(blend: Floats, rng: np.random.Generator) -> None:
    weight = 0.0
    for ramp in range(RAMPS):
        blend[ramp] = max(rng.standard_gamma(BLEND[ramp]), LEAST_SHARE)
        weight += blend[ramp]
    for ramp in range(RAMPS):
        blend[ramp] /= weight


@inner
def log_blend_density(coefficients: Floats) -> float:
    """The density of the ramps' coefficients, given their sum."""
    amplitude, density = 0.0, math.lgamma(_CONCENTRATION)
    for ramp in range(RAMPS):
        if not coefficients[ramp] > 0:
            return -np.inf
        amplitude += coefficients[ramp]
        density += (BLEND[ramp] - 1) * math.log(coefficients[ramp]) - math.lgamma(BLEND[ramp])
    return density + (1 - _CONCENTRATION) * math.log(amplitude)
