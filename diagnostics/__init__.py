"""What a user reads afterwards: summaries, checks, plots and bounds."""

from .ewa import *  # noqa: F403
