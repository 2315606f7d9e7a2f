"""Hamiltonian updates of the coefficients under a likelihood that is not Gaussian.

The working posterior's part of the motion is a rotation, done exactly. Only the remainder's gradient is applied in
steps (split Hamiltonian Monte Carlo), so a nearly Gaussian posterior needs one or two.
"""

import math

import numpy as np

from .correction import draw_ellipse, remainder
from .factor import dimension, solve_coefficients, solve_transposed
from .jit import Floats, deferred, inner
from .loss import Loss
from .losses import log_fit
from .projection import compute_values, pull_back
from .vectors import add_multiple, copy_into
from .workspace import PRECISION, REMAINDER, Workspace

# A quarter turn would make a Gaussian posterior's draws independent.
FULL_ANGLE = 0.5 * math.pi
_MOST_STEPS = 12


@inner
def step_count(stride: float) -> int:
    return min(math.ceil(FULL_ANGLE / stride), _MOST_STEPS)


@inner
def _kick(work: Workspace, loss: Loss, momentum: Floats, duration: float) -> None:
    """Push along the remainder's gradient. The ball's part is left out, which only the acceptance rate feels."""
    active, slopes, gradient = work.active, work.fit.slopes, work.candidate.cross[:1]
    solve_coefficients(active, active.whitened, work.coefficients)
    compute_values(work)
    log_fit(loss, work.values, work.fit, True)
    for output in range(len(slopes)):
        add_multiple(slopes[output], -work.scalars[PRECISION], work.pulls[output])
    pull_back(work, slopes, gradient[0])
    solve_transposed(active, 0, gradient)
    add_multiple(momentum, duration, gradient[0])


@inner
def _turn(whitened: Floats, mean: Floats, momentum: Floats, angle: float) -> float:
    """Rotate about the working posterior's mean, and return the energy under it."""
    cosine, sine, squares = math.cos(angle), math.sin(angle), 0.0
    for index in range(len(whitened)):
        offset = whitened[index] - mean[index]
        squares += offset**2 + momentum[index] ** 2
        whitened[index] = mean[index] + cosine * offset + sine * momentum[index]
        momentum[index] = cosine * momentum[index] - sine * offset
    return 0.5 * squares


@deferred
def follow_trajectory(work: Workspace, loss: Loss, stride: float, rng: np.random.Generator) -> bool:
    """Propose the end of a trajectory whose steps turn by at most `stride`, and say whether it was accepted."""
    size = dimension(work.active)
    mean, whitened = work.active.mean[:size], work.active.whitened[:size]
    start, momentum = work.before_move.whitened[:size], work.before_move.mean[:size]
    draw_ellipse(work, rng)
    steps, angle = step_count(stride), stride * (1 - 0.5 * rng.random())
    first_energy = last_energy = _turn(whitened, mean, momentum, 0.0)
    for _ in range(steps):
        _turn(whitened, mean, momentum, angle / 2)
        _kick(work, loss, momentum, angle)
        last_energy = _turn(whitened, mean, momentum, angle / 2)
    value = remainder(work, loss, True)
    if value - work.scalars[REMAINDER] + first_energy - last_energy + rng.standard_exponential() > 0:
        work.scalars[REMAINDER] = value
        return True
    copy_into(whitened, start)
    return False
