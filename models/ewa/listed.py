"""The aggregate of an explicit list of projections."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.linalg import orth

from ...samplers.ewa.laws import SingletonLaw, SubsetLaw
from .aggregate import Aggregate
from .inputs import as_log_masses


class ListEWA(Aggregate):
    """Exponentially weighted aggregation of least-squares fits, each on its own design.

    Member j has the weight ρ_j ∝ π_j exp(−[r_j + penalty·rank_j]/λ), where r_j is Stein's risk estimate for its fit.
    Theorem 1 is not proved for projections that do not commute, so no bound is offered.

    Parameters
    ----------
    y : array, Series or DataArray of n observations
    designs : sequence or dict of arrays of shape (n, k_j)
        Member j projects on the span of its columns, which need not be independent; a projection matrix is its own
        design. The keys of a dict name the members.
    sigma, temperature, penalty : float
        As for `ProjectionEWA`.
    prior : array of shape (members,), optional
        Prior masses up to a constant, equal by default.

    Attributes
    ----------
    fits : ndarray of shape (members, n)
    """

    _part = "member"

    def __init__(
        self,
        y: ArrayLike,
        designs: Iterable[ArrayLike] | Mapping[Any, ArrayLike],
        sigma: float,
        *,
        temperature: float | None = None,
        penalty: float | None = None,
        prior: ArrayLike | None = None,
    ):
        super().__init__(y, sigma, temperature, penalty)
        members = designs.items() if isinstance(designs, Mapping) else enumerate(designs)
        fitted = [(str(name), *self._fit(name, design)) for name, design in members]
        if not fitted:
            raise ValueError("designs is empty: give at least one.")
        names, fits, ranks = zip(*fitted, strict=True)
        self._names, self.fits, self._rank = pd.Index(names, name=self._part), np.array(fits), np.array(ranks)
        self._log_masses = as_log_masses(np.ones(len(names)) if prior is None else prior, "prior")
        if self._log_masses.size != len(names):
            raise ValueError(f"prior has {self._log_masses.size} masses for {len(names)} designs.")
        self._energy = np.sum((self.fits / self.sigma) ** 2, axis=1)
        self._weigh()

    @classmethod
    def from_columns(cls, y: ArrayLike, X: Any, column_sets: Iterable[Iterable], sigma: float, **kwargs: Any) -> Self:
        """Aggregate the fits on sets of columns of X: names for a DataFrame, else positions. No intercept is added."""
        table = pd.DataFrame(X)
        sets = [list(columns) for columns in column_sets]
        designs = {" + ".join(map(str, columns)) or "(none)": table[columns] for columns in sets}
        if len(designs) < len(sets):
            raise ValueError("column_sets has a set twice. Give each once, and use prior= to weight it.")
        return cls(y, designs, sigma, **kwargs)

    @property
    def weights(self) -> pd.Series:
        """ρ_j, by member."""
        return pd.Series(self._law.inclusion, self._names, name="weight", copy=True)

    @property
    def stein_risks(self) -> pd.Series:
        """r_j, the unbiased estimate of each member's risk."""
        residuals = np.mean((self.fits - self._values.ravel()) ** 2, axis=1)
        return pd.Series(residuals + 2 * self._rank * self._unit - self.sigma**2, self._names, name="stein_risk")

    def _fit(self, name: Any, design: ArrayLike) -> tuple[np.ndarray, int]:
        columns = np.asarray(design, dtype=float)
        if columns.ndim not in (1, 2) or len(columns) != self.n or not np.isfinite(columns).all():
            raise ValueError(
                f"Design {name!r} must be a finite matrix with {self.n} rows; its shape is {columns.shape}."
            )
        columns = columns.reshape(self.n, -1)
        # Scaled so that the rank does not depend on the columns' units; columns of mere rounding noise are left out.
        lengths = np.linalg.norm(columns, axis=0)
        kept = lengths > 10 * np.finfo(float).eps * lengths.max(initial=0)
        span = orth(columns[:, kept] / lengths[kept], rcond=1e-11)
        return span @ (self._values.ravel() @ span), span.shape[1]

    def _tilt(self, evidence: np.ndarray) -> SubsetLaw:
        return SingletonLaw(evidence, self._log_masses)

    def _project(self, weights: np.ndarray) -> np.ndarray:
        return (weights @ self.fits).reshape(self._values.shape)

    def _residual(self) -> float:
        return float(np.sum(((self._values - self._project(self._law.inclusion)) / self.sigma) ** 2))

    def _spread(self) -> float:
        weights = self._law.inclusion
        return float(weights @ np.sum(((self.fits - weights @ self.fits) / self.sigma) ** 2, axis=1))

    def _labelled_parts(self) -> dict[str, xr.DataArray]:
        index = {self._part: self._names.to_numpy(str)}
        columns = {"weight": self.weights, "stein_risk": self.stein_risks, "rank": self._rank}
        return {name: xr.DataArray(np.asarray(values), index) for name, values in columns.items()}

    def _facts(self) -> dict[str, str]:
        heaviest = ", ".join(f"{name} ({weight:.2f})" for name, weight in self.weights.nlargest(3).items())
        return {"members": str(len(self.fits)), "heaviest": heaviest} | super()._facts()
