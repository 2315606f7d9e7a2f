"""Sparse additive regression."""

from .step import SubspaceCarlinChib

__all__ = ["SubspaceCarlinChib"]
