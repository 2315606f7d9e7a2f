"""Summaries and plots of sparse additive posteriors."""

from .component_plots import plot_components
from .draws import coefficients, orders
from .predictions import contributions, predict, predict_draws
from .predictive import predictive_trace
from .selection import inclusion, median_model, select, top_models
from .selection_plots import plot_draws, plot_inclusion

__all__ = [
    "coefficients",
    "contributions",
    "inclusion",
    "median_model",
    "orders",
    "plot_components",
    "plot_draws",
    "plot_inclusion",
    "predict",
    "predict_draws",
    "predictive_trace",
    "select",
    "top_models",
]
