"""How it is drawn: PyMC step methods and their numba kernels."""

from .additive import *  # noqa: F403
from .ewa import *  # noqa: F403
