"""Exponentially weighted aggregation of projections, as Montuelle & Le Pennec (2014) have it."""

from .bases import wavelet_tree
from .listed import ListEWA
from .priors import BetaBinomial, Complexity, Independent, MarkovTree, Nested, SizePrior
from .projection import ProjectionEWA
from .theory import OracleInequality, lowest_temperature

__all__ = [
    "BetaBinomial",
    "Complexity",
    "Independent",
    "ListEWA",
    "MarkovTree",
    "Nested",
    "OracleInequality",
    "ProjectionEWA",
    "SizePrior",
    "lowest_temperature",
    "wavelet_tree",
]
