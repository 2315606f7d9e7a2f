"""Plots of exponentially weighted aggregates and denoised signals."""

from .estimate_plots import plot_estimate
from .weight_plots import plot_temperature_path, plot_weights

__all__ = ["plot_estimate", "plot_temperature_path", "plot_weights"]
