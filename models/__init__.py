"""What is estimated: priors, dictionaries, bases, PyMC models and estimators."""

from .additive import *  # noqa: F403
from .denoising import *  # noqa: F403
from .ewa import *  # noqa: F403
from .format.files import load_trace as load_trace
from .format.files import save_trace as save_trace
