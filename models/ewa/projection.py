"""The aggregate of the projections on all 2ⁿ subsets of an orthonormal basis."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ...samplers.ewa.laws import SubsetLaw
from .aggregate import Aggregate
from .bases import as_basis
from .inputs import as_log_masses, as_truth, check_level
from .priors import BetaBinomial, SubsetPrior
from .theory import OracleInequality


class ProjectionEWA(Aggregate):
    """Exponentially weighted aggregation of projections, computed exactly (Montuelle & Le Pennec, 2014).

    For y = f + noise, with independent N(0, σ²) noise, P_J y keeps the coefficients of y in the subset J. Its weight is

        ρ(J) ∝ π(J) exp(−[r_J + pen(J)]/λ),    r_J = ‖y − P_J y‖ₙ² + 2|J|σ²/n − σ²,

    with ‖g‖ₙ² = mean(g²). The aggregate E_ρ[P_J y] shrinks coefficient i by its inclusion probability ρ(i in J).

    Parameters
    ----------
    y : array, Series, DataFrame or DataArray, 1-D or 2-D
        The n observations.
    sigma : float
        The noise's standard deviation. `estimate_sigma` gives one.
    temperature : float, default 12σ²/n
        λ. At 0 the aggregate is model selection.
    penalty : float, default σ²/n
        pen(J)/|J|. Theorem 1 covers the default temperature and penalty together.
    prior : default BetaBinomial(1, 1)
        `Independent`, `BetaBinomial`, `Complexity`, `SizePrior`, `Nested` or `MarkovTree`.
    basis : str, pywt.Wavelet or array of shape (n, n), default "identity"
        "identity", "dct", an orthogonal wavelet such as "sym8", or a matrix with orthonormal columns.

    Attributes
    ----------
    coefficients : ndarray, shaped like y
        y in the basis.
    """

    _part = "coefficient"
    _rank = 1

    def __init__(
        self,
        y: ArrayLike,
        sigma: float,
        *,
        temperature: float | None = None,
        penalty: float | None = None,
        prior: SubsetPrior | None = None,
        basis: Any = "identity",
    ):
        super().__init__(y, sigma, temperature, penalty)
        self.prior = BetaBinomial() if prior is None else prior
        if not isinstance(self.prior, SubsetPrior):
            raise TypeError(f"prior must be a prior on subsets, such as Independent(0.1), not {prior!r}.")
        self.basis = as_basis(basis, self._values.shape)
        self.coefficients = self.basis.analyze(self._values)
        self._energy = (self.coefficients.ravel() / self.sigma) ** 2
        self._weigh()

    @property
    def inclusion(self) -> np.ndarray:
        """ρ(i in J) for each coefficient, shaped like y."""
        return self._law.inclusion.reshape(self._values.shape).copy()

    @property
    def size_probabilities(self) -> np.ndarray:
        """ρ(|J| = k) for k = 0, …, n."""
        return self._law.size_probabilities().copy()

    @property
    def most_probable_subset(self) -> np.ndarray:
        """The mode of ρ, as a boolean mask shaped like y."""
        return self._law.mode().reshape(self._values.shape).astype(bool)

    def draw(self, draws: int = 1, *, random_state: int | np.random.Generator | None = None) -> np.ndarray:
        """Return independent exact draws of J, as boolean masks of shape (draws, *y.shape)."""
        rng = np.random.default_rng(random_state)
        subsets = np.empty((draws, self.n), bool)
        for subset in subsets:
            subset[:] = self._law.draw(rng)
        return subsets.reshape(draws, *self._values.shape)

    def project(self, subset: ArrayLike) -> np.ndarray:
        """Return P_J y, for J given as a mask shaped like y."""
        return self._project(self._as_subset(subset))

    def stein_risk(self, subset: ArrayLike) -> float:
        """Return r_J, the unbiased estimate of E‖f − P_J y‖ₙ², for J given as a mask shaped like y."""
        return float(self._unit * (np.where(self._as_subset(subset), 2.0, self._energy).sum() - self.n))

    def oracle_bound(
        self,
        truth: ArrayLike,
        *,
        eta: float = 0.05,
        rho: ProjectionEWA | ArrayLike | None = None,
        weights: ArrayLike | None = None,
        inequality: OracleInequality | None = None,
    ) -> float:
        """Return Theorem 1's bound on ‖truth − aggregate‖ₙ², which holds with probability at least 1 − η.

        The theorem assumes that σ is known, and that the basis, prior, temperature and penalty were not chosen from y.

        Parameters
        ----------
        truth : array shaped like y
            The noiseless signal f.
        eta : float, default 0.05
        rho : ProjectionEWA, mask or stack of masks, optional
            The law at which to evaluate the bound: the weights of an aggregate with the same prior, one subset, or
            several. By default the infimum over all laws.
        weights : array, optional
            The masses of a stack of masks, equal by default.
        inequality : OracleInequality, optional
            Chooses p and δ. By default the sharpest one that covers this temperature and penalty.

        Raises
        ------
        ValueError
            If the theorem does not cover the temperature or the penalty. The message gives the range.
        """
        check_level(eta, "eta")
        signal = self.basis.analyze(as_truth(truth, self._values.shape)).ravel()
        theorem = self._covering(inequality, float(np.abs(signal).max()))

        # Each coefficient's share of ‖f − P_J y‖ₙ², and of the terms under E_ρ, when dropped and when kept.
        loss_out, loss_in = signal**2 / self.n, (self.coefficients.ravel() - signal) ** 2 / self.n
        cost_out = theorem.leading_constant * loss_out
        cost_in = theorem.leading_constant * loss_in + theorem.size_coefficient
        if rho is None:
            best = self._tilt((cost_out - cost_in) / theorem.kl_coefficient)
            inclusion, kl = best.inclusion, best.kl_to_prior()
        else:
            inclusion, kl = self._inclusion_and_kl(rho, weights)

        oracle = np.abs(signal) > self.sigma
        return float(
            inclusion @ cost_in
            + (1 - inclusion) @ cost_out
            + theorem.epsilon * np.where(oracle, loss_in, loss_out).sum()
            + theorem.size_coefficient * oracle.sum()
            + theorem.kl_coefficient * (kl + np.log(2 / eta))
        )

    def _covering(self, inequality: OracleInequality | None, sup_norm: float) -> OracleInequality:
        if inequality is None:
            return OracleInequality.sharpest(self.n, self.sigma, self.temperature, self.penalty, sup_norm=sup_norm)
        for name, value in super()._settings().items():
            if not np.isclose(getattr(inequality, name), value, rtol=1e-9, atol=0):
                raise ValueError(f"The inequality has {name} {getattr(inequality, name):g}, the aggregate {value:g}.")
        if inequality.slack < 1 and sup_norm > (inequality.sup_norm or 0.0) * (1 + 1e-9):
            raise ValueError(f"The inequality's sup_norm is below the truth's largest coefficient, {sup_norm:g}.")
        return inequality

    def _inclusion_and_kl(self, rho: ProjectionEWA | ArrayLike, weights: ArrayLike | None) -> tuple[np.ndarray, float]:
        """Return all that the bound needs to know of a law on subsets."""
        if isinstance(rho, ProjectionEWA):
            if rho.prior is not self.prior or rho.n != self.n:
                raise ValueError("rho must have the same size and prior as this aggregate: build it with its .prior.")
            return rho._law.inclusion, rho.kl_to_prior
        stack = np.asarray(rho) if np.ndim(rho) > self._values.ndim else [rho]
        subsets, which = np.unique([self._as_subset(subset) for subset in stack], axis=0, return_inverse=True)
        masses = np.ones(len(stack)) if weights is None else weights
        masses = np.bincount(which, np.exp(as_log_masses(masses, "weights")))
        log_ratios = [np.log(mass) - self._law.log_prior(J) for J, mass in zip(subsets, masses, strict=True) if mass]
        return masses @ subsets, float(masses[masses > 0] @ log_ratios)

    def _as_subset(self, subset: ArrayLike) -> np.ndarray:
        mask = np.asarray(subset)
        if mask.size != self.n or not np.isin(mask, (0, 1)).all():
            raise ValueError(f"A subset must be a mask of {self.n} booleans, one per coefficient.")
        return mask.ravel().astype(np.int8)

    def _tilt(self, evidence: np.ndarray) -> SubsetLaw:
        return self.prior.tilt(evidence)

    def _project(self, weights: np.ndarray) -> np.ndarray:
        return self.basis.synthesize(weights.reshape(self._values.shape) * self.coefficients)

    def _residual(self) -> float:
        return float(self._energy @ (1 - self._law.inclusion) ** 2)

    def _spread(self) -> float:
        return float(self._energy @ (self._law.inclusion * (1 - self._law.inclusion)))

    def _labelled_parts(self) -> dict[str, xr.DataArray]:
        index = {self._part: np.arange(self.n)}
        return {
            "observed_coefficient": xr.DataArray(self.coefficients.ravel(), index),
            "inclusion": xr.DataArray(self.inclusion.ravel(), index),
            "most_probable_subset": xr.DataArray(self._law.mode().copy(), index),
            "size_probability": xr.DataArray(self.size_probabilities, {"size": np.arange(self.n + 1)}),
        }

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"basis": self.basis.name, "prior": repr(self.prior)}

    def _facts(self) -> dict[str, str]:
        return {"basis": self.basis.name, "prior": repr(self.prior)} | super()._facts()
