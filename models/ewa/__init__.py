"""Exponentially weighted aggregation of projections, and a denoiser built on it."""

from .bases import wavelet_tree
from .denoising import Denoised, denoise
from .listed import ListEWA
from .noise import NoiseLevelWarning, estimate_sigma
from .priors import BetaBinomial, Complexity, Independent, MarkovTree, Nested, SizePrior
from .projection import ProjectionEWA
from .theory import OracleInequality, lowest_temperature

__all__ = [
    "BetaBinomial",
    "Complexity",
    "Denoised",
    "Independent",
    "ListEWA",
    "MarkovTree",
    "Nested",
    "NoiseLevelWarning",
    "OracleInequality",
    "ProjectionEWA",
    "SizePrior",
    "denoise",
    "estimate_sigma",
    "lowest_temperature",
    "wavelet_tree",
]
