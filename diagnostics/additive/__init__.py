"""Summaries and plots of sparse additive posteriors."""

from .component_plots import plot_components
from .curves import curve
from .draws import coefficients, orders
from .effects import effects
from .pair_plots import plot_interaction
from .predictions import contributions, predict, predict_draws
from .predictive import predictive_trace
from .readable import to_arviz
from .selection import credible_sets, inclusion, interactions, median_model, select, top_models
from .selection_plots import plot_draws, plot_inclusion
from .separation import separation
from .survival_plots import plot_survival

__all__ = [
    "coefficients",
    "contributions",
    "credible_sets",
    "curve",
    "effects",
    "inclusion",
    "interactions",
    "median_model",
    "orders",
    "plot_components",
    "plot_draws",
    "plot_inclusion",
    "plot_interaction",
    "plot_survival",
    "predict",
    "predict_draws",
    "predictive_trace",
    "select",
    "separation",
    "to_arviz",
    "top_models",
]
