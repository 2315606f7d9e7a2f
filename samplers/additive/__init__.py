"""Sparse additive regression."""
