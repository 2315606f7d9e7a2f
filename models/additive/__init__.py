"""Sparse additive regression."""

from ..slabs import SlabClass
from .dictionaries import Dictionary, Splines, Trigonometric
from .estimators import SparseAdditiveClassifier, SparseAdditiveRegressor
from .priors import GaussianSlab, UniformBall
from .pymc_models import SparseAdditive, set_data, sparse_additive_model
from .theory import complexity_term, practical_temperature, theorem_temperature

__all__ = [
    "Dictionary",
    "GaussianSlab",
    "SlabClass",
    "SparseAdditive",
    "SparseAdditiveClassifier",
    "SparseAdditiveRegressor",
    "Splines",
    "Trigonometric",
    "UniformBall",
    "complexity_term",
    "practical_temperature",
    "set_data",
    "sparse_additive_model",
    "theorem_temperature",
]
