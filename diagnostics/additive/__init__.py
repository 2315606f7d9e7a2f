"""Summaries and plots of sparse additive posteriors."""

from .draws import coefficients, orders
from .selection import inclusion, median_model, select, top_models

__all__ = ["coefficients", "inclusion", "median_model", "orders", "select", "top_models"]
