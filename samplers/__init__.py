"""How it is drawn: PyMC step methods and their numba kernels."""

from . import workers as workers
from .additive import *  # noqa: F403
from .additive import state_checks as state_checks
from .ewa import *  # noqa: F403
