"""Partial residuals: a covariate's function plus what the whole fit leaves unexplained."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_regression
from ...samplers.additive.kernels.jit import Floats
from .components import Component


@dataclass(frozen=True, eq=False)
class Residuals:
    """y less its fitted mean, at the training rows.

    Attributes
    ----------
    slope : array
        The mean's derivative in the predictor. Dividing by it puts a residual on the link scale.
    pooled : bool
        Whether single residuals say too little, as for classes and counts.
    """

    raw: Floats
    slope: Floats
    weight: Floats
    pooled: bool

    def partial(self, component: Component, rows: np.ndarray) -> Floats:
        return component.mean_at(component.column[rows]) + self.raw[rows] / self.slope[rows]

    def pool(self, component: Component, groups: list[np.ndarray]) -> Floats:
        """Each group's mean partial residual, weighted by the slope so that no sure row can swamp it."""
        return np.array(
            [np.average(self.partial(component, rows), weights=(self.weight * self.slope)[rows]) for rows in groups]
        )


def read_residuals(fit: Any, posterior: Posterior, residuals: Any) -> Residuals | None:
    """Interpret the `residuals` argument of `plot_components`."""
    ones = np.ones(posterior.term.design.rows)
    if posterior.by_class:
        return None
    if np.ndim(residuals) > 0:
        given = np.asarray(residuals, dtype=float)
        if given.shape != ones.shape or not np.isfinite(given).all():
            raise ValueError(f"`residuals` must be True, False or {len(ones):,} finite numbers, one for each row.")
        return Residuals(given, ones, ones, False)
    if not residuals or posterior.likelihood is None:
        return None
    regression = read_regression(fit, posterior)
    family, (y, weight, *_) = regression.family, regression.observed
    raw, slope = family.working_residual(
        y, posterior.mean_predictor(posterior.training), *posterior.typical_noise(posterior.training)
    )
    return Residuals(raw, np.maximum(slope, 1e-12), weight, family.is_discrete or family.has_ties)
