"""Exact laws on subsets, and the step method that draws from them."""

from .step import ExactSubsetStep

__all__ = ["ExactSubsetStep"]
