"""Sparse additive regression."""

from ..slabs import SlabClass
from .classifier import SparseAdditiveClassifier
from .dictionaries import Dictionary, Splines, Trigonometric
from .priors import GaussianSlab, UniformBall
from .pymc_models import SparseAdditive, set_data, sparse_additive_model
from .regressor import SparseAdditiveRegressor
from .survival import SparseAdditiveSurvival
from .theory import complexity_term, practical_temperature, theorem_temperature

__all__ = [
    "Dictionary",
    "GaussianSlab",
    "SlabClass",
    "SparseAdditive",
    "SparseAdditiveClassifier",
    "SparseAdditiveRegressor",
    "SparseAdditiveSurvival",
    "Splines",
    "Trigonometric",
    "UniformBall",
    "complexity_term",
    "practical_temperature",
    "set_data",
    "sparse_additive_model",
    "theorem_temperature",
]
