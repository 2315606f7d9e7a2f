"""What a user reads afterwards: summaries, checks, plots and bounds."""

from .additive import *  # noqa: F403
from .ewa import *  # noqa: F403
