"""The aggregate of an explicit list of projections."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ...samplers.ewa.laws import SingletonLaw, SubsetLaw
from .aggregate import Aggregate
from .inputs import as_floats, as_log_masses, as_signal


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
    _columns: pd.Index | None = None
    _sets: list[list]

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
        fitted = [(str(name), *_least_squares(self._values.ravel(), name, design)) for name, design in members]
        if not fitted:
            raise ValueError("designs is empty: give at least one.")
        names, fits, ranks, self._slopes = zip(*fitted, strict=True)
        self._names, self.fits, self._rank = pd.Index(names, name=self._part), np.array(fits), np.array(ranks)
        self._log_masses = as_log_masses(np.ones(len(names)) if prior is None else prior, "prior")
        if self._log_masses.size != len(names):
            raise ValueError(f"prior has {self._log_masses.size} masses for {len(names)} designs.")
        self._energy = np.sum((self.fits / self.sigma) ** 2, axis=1)
        self._weigh()

    @classmethod
    def from_columns(
        cls, y: ArrayLike, X: Any, column_sets: Iterable[Iterable], sigma: float | None = None, **kwargs: Any
    ) -> Self:
        """Aggregate the regressions on sets of columns of X. The result has `coefficients`, and can `predict`.

        Parameters
        ----------
        y : array or Series of n observations
        X : DataFrame or array of shape (n, p)
            No intercept is added: give X a column of ones for that.
        column_sets : sequence of sequences
            Each member's columns: names for a DataFrame, else positions.
        sigma : float, optional
            By default √(RSS/(n − rank)) of the member of highest rank, which should leave out no column that matters.
        **kwargs
            ``temperature``, ``penalty`` and ``prior``.
        """
        table, sets = _as_table(X), [list(columns) for columns in column_sets]
        designs = {" + ".join(map(str, columns)) or "(none)": _numbers(table, columns) for columns in sets}
        if len(designs) < len(sets):
            raise ValueError("column_sets has a set twice. Give each once, and use prior= to weight it.")
        if (
            isinstance(y, pd.Series)
            and isinstance(X, pd.DataFrame)
            and not y.index.equals(X.index)
            and set(y.index) == set(X.index)
        ):
            raise ValueError("y and X have the same row labels in another order. Align them, as with y.loc[X.index].")
        aggregate = cls(y, designs, _residual_sigma(as_signal(y), designs) if sigma is None else sigma, **kwargs)
        aggregate._columns, aggregate._sets = table.columns, sets
        return aggregate

    @property
    def coefficients(self) -> pd.Series:
        """Σ_j ρ_j β_j, by column of X, where β_j is 0 outside member j's columns. Only after `from_columns`.

        Columns that depend on one another share their effect: β_j is the shortest solution for columns of length 1.
        """
        if self._columns is None:
            raise ValueError("Only an aggregate made by ListEWA.from_columns has coefficients and can predict.")
        total = np.zeros(len(self._columns))
        for weight, columns, slopes in zip(self._law.inclusion, self._sets, self._slopes, strict=True):
            np.add.at(total, self._columns.get_indexer_for(columns), weight * slopes)
        return pd.Series(total, self._columns, name="coefficient")

    def predict(self, X: Any) -> Any:
        """Return X @ `coefficients`, of shape (rows,): a Series for a DataFrame. Only after `from_columns`.

        Named columns are found by name, and only those that some member uses are needed.
        """
        coefficients, table = self.coefficients, _as_table(X)
        if not hasattr(X, "columns"):
            if table.shape[1] != coefficients.size:
                raise ValueError(f"X must have shape (rows, {coefficients.size}), not {np.shape(X)}.")
            table.columns = coefficients.index
        used = list(dict.fromkeys(column for columns in self._sets for column in columns))
        predictions = _numbers(table, used) @ coefficients.loc[used].to_numpy()
        return (
            pd.Series(predictions, X.index, name=getattr(self.y, "name", None))
            if isinstance(X, pd.DataFrame)
            else predictions
        )

    @property
    def weights(self) -> pd.Series:
        """ρ_j, by member."""
        return pd.Series(self._law.inclusion, self._names, name="weight", copy=True)

    @property
    def stein_risks(self) -> pd.Series:
        """r_j, the unbiased estimate of each member's risk."""
        residuals = np.mean((self.fits - self._values.ravel()) ** 2, axis=1)
        return pd.Series(residuals + 2 * self._rank * self._unit - self.sigma**2, self._names, name="stein_risk")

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


class _Fit(NamedTuple):
    values: np.ndarray
    rank: int
    slopes: np.ndarray


def _least_squares(y: np.ndarray, name: Any, design: ArrayLike) -> _Fit:
    columns = np.asarray(design, dtype=float)
    if columns.ndim not in (1, 2) or len(columns) != y.size or not np.isfinite(columns).all():
        raise ValueError(f"Design {name!r} must be a finite matrix with {y.size} rows; its shape is {columns.shape}.")
    columns = columns.reshape(y.size, -1)
    # Scaled so that the rank does not depend on the columns' units; columns of mere rounding noise are left out.
    lengths = np.linalg.norm(columns, axis=0)
    kept = lengths > 10 * np.finfo(float).eps * lengths.max(initial=0)
    left, sizes, right = np.linalg.svd(columns[:, kept] / lengths[kept], full_matrices=False)
    rank = np.count_nonzero(sizes > 1e-11 * sizes.max(initial=0))
    scores, slopes = y @ left[:, :rank], np.zeros(kept.size)
    slopes[kept] = scores / sizes[:rank] @ right[:rank] / lengths[kept]
    return _Fit(left[:, :rank] @ scores, int(rank), slopes)


def _residual_sigma(y: np.ndarray, designs: Mapping[str, np.ndarray]) -> float:
    """Among members of the highest rank, the best fit has the least signal left in its residual."""
    if not designs:
        raise ValueError("column_sets is empty: give at least one.")
    fits = [_least_squares(y.ravel(), name, design) for name, design in designs.items()]
    rank = max(fit.rank for fit in fits)
    residual = min(np.linalg.norm(y.ravel() - fit.values) for fit in fits if fit.rank == rank)
    if rank >= y.size or residual == 0:
        raise ValueError(f"The largest member, of rank {rank}, fits all {y.size} values exactly. Pass sigma=.")
    return float(residual / np.sqrt(y.size - rank))


def _as_table(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame) or not hasattr(X, "columns"):
        return pd.DataFrame(X)
    return pd.DataFrame({name: np.asarray(X[name]) for name in X.columns})


def _numbers(table: pd.DataFrame, columns: list) -> np.ndarray:
    """Return these columns as a matrix, or say which of them cannot be used."""
    matrix = np.empty((len(table), len(columns)))
    for index, column in enumerate(columns):
        if (count := np.count_nonzero(table.columns == column)) != 1:
            raise ValueError(f"X must have one column {column!r}, but has {count}.")
        matrix[:, index] = as_floats(table[column], f"Column {column!r} of X")
        if not np.isfinite(matrix[:, index]).all():
            raise ValueError(f"Column {column!r} of X has missing or infinite values.")
    return matrix
